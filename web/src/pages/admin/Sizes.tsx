import { path } from "../../api/client";
import { useList } from "../../api/query";
import type { Size } from "../../api/types";
import { MISSING } from "../../lib/format";
import { t } from "../../lib/i18n";
import type { Field } from "../../ui/fields";
import {
  addAction,
  editAction,
  Listing,
  nameField,
  removeAction,
  textColumn,
} from "../../ui/Listing";

const fields = (): (Field & { key: keyof Size })[] => [
  { key: "gpus", label: t("GPUs"), kind: "number" },
  { key: "gpu_memory", label: t("GPU memory") },
  { key: "gpu_model", label: t("GPU model") },
  { key: "cpus", label: t("CPUs"), kind: "number" },
  { key: "memory", label: t("Memory") },
  { key: "disk", label: t("Scratch disk") },
];

export function Sizes() {
  return (
    <Listing<Size>
      label={t("Sizes")}
      purpose={t("A size is a name for amounts that jobs often ask for.")}
      query={useList<Size>("/sizes", ["policy"])}
      nameOf={(size) => size.name}
      columns={[
        textColumn(t("Name"), (size) => size.name),
        ...fields().map(({ key, label }) =>
          textColumn(label, (size: Size) => String(size[key] ?? MISSING)),
        ),
      ]}
      actions={(size) => [
        editAction(size.name, path`/sizes/${size.name}`, fields(), size),
        removeAction(
          size.name,
          path`/sizes/${size.name}`,
          t("Jobs that already use it are not affected."),
        ),
      ]}
      add={addAction(t("Add size"), "/sizes", [nameField(), ...fields()])}
    />
  );
}
