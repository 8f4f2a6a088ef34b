import { request } from "../../api/client";
import { useQuery } from "../../api/query";
import { t } from "../../lib/i18n";
import { bodyOf, type Field, valuesOf } from "../../ui/fields";
import { Form } from "../../ui/Form";
import { Panel } from "../../ui/Page";
import { Loaded } from "../../ui/States";
import { toast } from "../../ui/Toasts";

const fields = (): Field[] => [
  {
    key: "idle_after",
    label: t("Idle after"),
    placeholder: t("Never"),
    hint: t("Such as {example}", { example: "2h" }),
  },
  {
    key: "idle_action",
    label: t("When idle"),
    options: [
      ["warn", t("Only warn")],
      ["stop", t("Warn, and then stop")],
    ],
  },
  { key: "idle_cpus", label: t("CPUs that count as work"), kind: "number" },
  {
    key: "max_age",
    label: t("Maximum age"),
    placeholder: t("None"),
    hint: t("From each start, such as 7d"),
  },
  { key: "notice", label: t("From a warning to the stop") },
  { key: "max_extension", label: t("Longest extension by the owner") },
];

export function EnvironmentPolicy() {
  const query = useQuery<object>("/environment-policy", ["policy"]);
  return (
    <Panel title={t("When environments are stopped")}>
      <p class="muted">
        {t(
          "Idle means no input, no busy kernel, and no work on the CPUs, the GPUs or the network. An open tab alone is idle.",
        )}
      </p>
      <Loaded query={query}>
        {(policy) => (
          <Form
            key={JSON.stringify(policy)}
            fields={fields()}
            initial={valuesOf(fields(), policy)}
            submitLabel={t("Save")}
            onSubmit={async (values) => {
              await request(
                "PATCH",
                "/environment-policy",
                bodyOf(fields(), values, valuesOf(fields(), policy)),
              );
              toast(t("Saved"));
            }}
          />
        )}
      </Loaded>
    </Panel>
  );
}
