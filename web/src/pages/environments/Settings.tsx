import { request, withQuery } from "../../api/client";
import { refreshEverything } from "../../api/live";
import { t } from "../../lib/i18n";
import type { Field, Values } from "../../ui/fields";
import { Form } from "../../ui/Form";
import { Panel } from "../../ui/Page";
import { toast } from "../../ui/Toasts";
import { isFinished } from "../jobs/marks";
import { specOf, valuesFrom } from "../new-job/jobFields";
import { type Environment, targetOf } from "./environment";
import { useSettingsFields } from "./settingsFields";

const whenField = (): Field => ({
  key: "restart",
  label: t("Takes effect"),
  wide: true,
  options: [
    ["needed", t("Now. Anything but CPUs and memory restarts it.")],
    ["always", t("Now, by a restart, on any node that has room")],
    ["later", t("At its next start")],
  ],
});

export function Settings({ environment }: { environment: Environment }) {
  const { spec } = environment;
  const initial = { ...valuesFrom(spec), restart: "needed" };
  const { usual, further } = useSettingsFields(initial);
  const fields = [...usual, ...further];
  /* Those that the form has no field for stay as they are. */
  const others = Object.entries(spec).filter(([key]) => !fields.some((field) => field.key === key));
  const save = async (values: Values) => {
    const target = withQuery(targetOf(environment), {
      replace: "true",
      restart: values.restart ?? "",
    });
    await request("PATCH", target, {
      ...Object.fromEntries(others),
      ...specOf(fields, values, spec),
    });
    toast(t("Saved"));
    refreshEverything();
  };
  return (
    <Panel title={t("Settings")}>
      <Form
        key={JSON.stringify(spec)}
        fields={isFinished(environment) ? fields : [...fields, whenField()]}
        initial={initial}
        submitLabel={t("Save")}
        onSubmit={save}
      />
    </Panel>
  );
}
