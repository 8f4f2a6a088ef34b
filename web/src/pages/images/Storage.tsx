import { request } from "../../api/client";
import { useList } from "../../api/query";
import { useMe } from "../../api/session";
import { bytes } from "../../lib/format";
import { t } from "../../lib/i18n";
import { openForm } from "../../ui/Dialog";
import { bodyOf } from "../../ui/fields";
import { Listing, textColumn } from "../../ui/Listing";
import { Meter } from "../../ui/Marks";

interface Quota {
  user: string | null;
  group: string | null;
  used_bytes: number;
  quota_bytes: number;
}

const nameOf = ({ user, group }: Quota) => user ?? t("Group {name}", { name: group ?? "" });

function edit(quota: Quota): void {
  const fields = [{ key: "size", label: t("Quota"), hint: t("Such as 500G; empty for the usual") }];
  const { user, group } = quota;
  openForm({
    title: t("Edit {name}", { name: nameOf(quota) }),
    fields,
    submitLabel: t("Save"),
    onSubmit: (values) =>
      request("PATCH", "/image-quotas", { user, group, ...bodyOf(fields, values) }),
  });
}

export function Storage() {
  const { isAdministrator } = useMe();
  return (
    <Listing<Quota>
      label={t("Storage")}
      query={useList<Quota>("/image-quotas", ["accounts"])}
      nameOf={nameOf}
      columns={[
        textColumn(t("Who"), nameOf),
        {
          title: t("Stored"),
          cell: ({ used_bytes: used, quota_bytes: quota }) => (
            <Meter value={used} total={quota}>{`${bytes(used)} / ${bytes(quota)}`}</Meter>
          ),
          sortBy: (quota) => quota.used_bytes,
        },
      ]}
      actions={(quota) => [isAdministrator && [t("Edit"), () => edit(quota)]]}
    />
  );
}
