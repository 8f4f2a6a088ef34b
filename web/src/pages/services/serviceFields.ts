/** A service's settings: some of a job's, which use the same fields, and its own. */
import { useNames } from "../../api/query";
import type { Info, Spec } from "../../api/types";
import { exactDuration } from "../../lib/format";
import { t } from "../../lib/i18n";
import { type Field, type Values, valuesOf } from "../../ui/fields";
import { useJobFields, valuesFrom } from "../new-job/jobFields";
import type { Service } from "./service";

const RESOURCES = ["image", "size", "gpus", "cpus", "memory"];
const FURTHER = [
  ...["env", "secret", "volume", "dataset", "workdir", "disk", "gpu_model", "gpu_memory"],
  ...["label", "pool", "group", "priority", "preemptible"],
];

/** Those that change without new replicas. */
export const termsFields = (): Field[] => [
  {
    key: "min_replicas",
    label: t("Fewest replicas"),
    kind: "number",
    placeholder: "1",
    hint: t("With 0 it sleeps until a request comes"),
  },
  {
    key: "max_replicas",
    label: t("Most replicas"),
    kind: "number",
    hint: t("Between the two, it scales by load"),
  },
  { key: "concurrency", label: t("Requests at a time in each"), kind: "number", placeholder: "8" },
  { key: "scale_down_after", label: t("Scale down after"), placeholder: "5m" },
  { key: "time", label: t("Stop after"), hint: t("Such as {example}", { example: "8h" }) },
];

export const termsOf = (service: Service): Values =>
  valuesOf(termsFields(), {
    ...service,
    scale_down_after: exactDuration(service.scale_down_after_s),
    time: service.time_s && exactDuration(service.time_s),
  });

export const settingsOf = (spec: Spec, preset: string | null): Values => ({
  ...valuesFrom(spec),
  preset: preset ?? "",
  args: Array.isArray(spec.args) ? spec.args.map(String).join("\n") : "",
});

export function useServiceFields(info: Info | undefined, values: Values) {
  const { all } = useJobFields(info, values);
  const pick = (keys: string[]) => keys.flatMap((key) => all.filter((field) => field.key === key));
  const ofPreset: Field[] = [
    { key: "args", label: t("More arguments"), kind: "lines", hint: t("One on each line") },
  ];
  const ofCommand: Field[] = [
    ...pick(["command"]).map((field) => ({ ...field, placeholder: "python3 serve.py" })),
    {
      key: "port",
      label: t("Port"),
      kind: "number",
      placeholder: "8000",
      hint: t("The command also finds it in $PORT"),
    },
  ];
  const server: Field[] = [
    {
      key: "model",
      label: t("Model version"),
      suggestions: useNames("/models", "artifacts"),
      required: !!values.preset,
      hint: t("NAME, NAME:VERSION or NAME:ALIAS. It is at $BERTH_MODEL_DIR."),
    },
    {
      key: "preset",
      label: t("Server"),
      options: [
        ["onnx", "ONNX Runtime"],
        ["vllm", "vLLM"],
        ["triton", "Triton"],
        ["", t("A command of your own")],
      ],
    },
    ...(values.preset ? ofPreset : ofCommand),
  ];
  const readiness: Field[] = [
    { key: "ready_path", label: t("Ready once this path answers"), placeholder: "/health" },
    { key: "ready_timeout", label: t("Time to get ready"), placeholder: "10m" },
  ];
  return { server, resources: pick(RESOURCES), further: [...readiness, ...pick(FURTHER)] };
}
