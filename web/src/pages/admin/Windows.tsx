import { path } from "../../api/client";
import { useList } from "../../api/query";
import type { MaintenanceWindow } from "../../api/types";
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
import { Moment } from "../../ui/Marks";

const fields = (): Field[] => [
  { key: "start", label: t("From"), kind: "time", required: true },
  { key: "end", label: t("Until"), kind: "time", required: true },
  { key: "nodes", label: t("Nodes"), kind: "list", wide: true, placeholder: t("All") },
];

export function Windows() {
  return (
    <Listing<MaintenanceWindow>
      label={t("Maintenance")}
      purpose={t("Jobs that could run into a maintenance window wait until it ends.")}
      query={useList<MaintenanceWindow>("/windows", ["policy"])}
      nameOf={(each) => each.name}
      columns={[
        textColumn(t("Name"), (each) => each.name),
        {
          title: t("From"),
          cell: (each) => <Moment time={each.start} />,
          sortBy: (each) => each.start,
        },
        { title: t("Until"), cell: (each) => <Moment time={each.end} /> },
        textColumn(t("Nodes"), ({ nodes = [] }) => nodes.join(", ") || t("All")),
      ]}
      actions={(each) => [
        editAction(each.name, path`/windows/${each.name}`, fields(), each),
        removeAction(
          each.name,
          path`/windows/${each.name}`,
          t("Jobs that it holds back may start at once."),
        ),
      ]}
      add={addAction(t("Add window"), "/windows", [{ ...nameField(), wide: true }, ...fields()])}
    />
  );
}
