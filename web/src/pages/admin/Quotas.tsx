import { request, withQuery } from "../../api/client";
import { useList, useNames } from "../../api/query";
import type { Quota } from "../../api/types";
import { MISSING, number } from "../../lib/format";
import { t } from "../../lib/i18n";
import { asOptions } from "../../ui/Controls";
import { openForm } from "../../ui/Dialog";
import { bodyOf, type Field, valuesOf } from "../../ui/fields";
import { Listing, removeAction, textColumn } from "../../ui/Listing";
import { otherLimits, quotaName } from "../home/MyQuota";

const limitFields = (): Field[] => [
  { key: "guaranteed_gpus", label: t("Guaranteed GPUs"), kind: "number" },
  { key: "guaranteed_cpus", label: t("Guaranteed CPUs"), kind: "number" },
  { key: "guaranteed_memory", label: t("Guaranteed memory") },
  { key: "max_gpus", label: t("Most GPUs"), kind: "number" },
  { key: "max_cpus", label: t("Most CPUs"), kind: "number" },
  { key: "max_memory", label: t("Most memory") },
  { key: "max_job_gpus", label: t("Most GPUs for one job"), kind: "number" },
  { key: "max_job_cpus", label: t("Most CPUs for one job"), kind: "number" },
  { key: "max_job_memory", label: t("Most memory for one job") },
  { key: "max_running", label: t("Most running jobs"), kind: "number" },
  { key: "max_queued", label: t("Most queued jobs"), kind: "number" },
  { key: "max_environments", label: t("Most environments"), kind: "number" },
];

const ownerOf = ({ group, user, pool }: Quota) => ({ group, user, pool });

function open(title: string, fields: readonly Field[], quota?: Quota): void {
  const initial = valuesOf(fields, quota ?? {});
  openForm({
    title,
    text: t("What is left empty is not limited."),
    fields,
    initial,
    submitLabel: t("Save"),
    onSubmit: (values) =>
      request("PATCH", "/quotas", {
        ...(quota && ownerOf(quota)),
        ...bodyOf(fields, values, initial),
      }),
  });
}

export function Quotas() {
  const choice = (key: string, label: string, none: string, names: string[]): Field => ({
    key,
    label,
    options: [["", none], ...asOptions(names)],
  });
  const ownerFields = [
    choice("group", t("Group"), MISSING, useNames("/groups", "accounts")),
    choice("user", t("Or user"), MISSING, useNames("/users", "accounts")),
    choice("pool", t("Pool"), t("All pools together"), useNames("/pools", "policy")),
  ];
  return (
    <Listing<Quota>
      label={t("Quotas")}
      purpose={t("A quota guarantees a group or a user a share, or limits what they can hold.")}
      query={useList<Quota>("/quotas", ["policy", "jobs", "accounts"])}
      nameOf={quotaName}
      columns={[
        textColumn(t("For"), quotaName),
        {
          title: t("GPUs in use"),
          kind: "number",
          cell: (quota) => number(quota.used.gpus),
          sortBy: (quota) => quota.used.gpus,
        },
        {
          title: t("Guaranteed GPUs"),
          kind: "number",
          cell: (quota) => number(quota.guaranteed_gpus),
        },
        { title: t("Most GPUs"), kind: "number", cell: (quota) => number(quota.max_gpus) },
        textColumn(t("Other limits"), (quota) => otherLimits(quota).join(" · "), true),
      ]}
      actions={(quota) => [
        [t("Edit"), () => open(t("Edit {name}", { name: quotaName(quota) }), limitFields(), quota)],
        removeAction(
          quotaName(quota),
          withQuery("/quotas", ownerOf(quota)),
          t("Jobs that it holds back may start at once."),
        ),
      ]}
      add={[t("Add quota"), () => open(t("Add quota"), [...ownerFields, ...limitFields()])]}
    />
  );
}
