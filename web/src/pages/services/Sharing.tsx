import { request } from "../../api/client";
import { useQuery } from "../../api/query";
import { t } from "../../lib/i18n";
import { openDialog } from "../../ui/Dialog";
import type { Action } from "../../ui/Listing";
import { ShareTable } from "../../ui/ShareTable";
import { type Service, targetOf } from "./service";

function Sharing({ target }: { target: string }) {
  const service = useQuery<Service>(target, ["jobs"]).data;
  const options = [
    ["none", t("No access")],
    ["use", t("See and call it")],
  ] as const;
  return (
    <ShareTable
      thing={service}
      options={options}
      everybody={{ access: service?.public ?? "none", options }}
      onChange={(party, access) =>
        request("PUT", `${target}/shares`, { ...(party ?? { public: true }), access })
      }
    />
  );
}

export const share = (service: Service): Action => [
  t("Share"),
  () =>
    openDialog(t("Share {name}", { name: service.name }), <Sharing target={targetOf(service)} />),
];
