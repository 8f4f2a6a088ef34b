import { t } from "../../lib/i18n";
import { Page } from "../../ui/Page";
import { sectionsAt } from "../../ui/Sections";
import { Build } from "./Build";
import { Images } from "./Images";
import { Presets } from "./Presets";
import { Repositories } from "./Repositories";
import { Storage } from "./Storage";

export function ImagesPage({ tab }: { tab: string }) {
  const sections = sectionsAt("/images", tab, [
    { name: "", label: t("Versions"), content: <Images /> },
    { name: "presets", label: t("Presets"), content: <Presets /> },
    { name: "repositories", label: t("Repositories"), content: <Repositories /> },
    { name: "build", label: t("Build"), content: <Build /> },
    { name: "storage", label: t("Storage"), content: <Storage /> },
  ]);
  return <Page title={t("Images")} {...sections} />;
}
