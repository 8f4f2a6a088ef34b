import { path, request } from "../../api/client";
import { useList } from "../../api/query";
import { useMe } from "../../api/session";
import type { Group } from "../../api/types";
import { t } from "../../lib/i18n";
import { asOptions } from "../../ui/Controls";
import { openForm } from "../../ui/Dialog";
import { bodyOf, type Field, valuesOf } from "../../ui/fields";
import { addAction, Listing, nameField, removeAction, textColumn } from "../../ui/Listing";

const peopleFields = (): Field[] => [
  {
    key: "owners",
    label: t("Owners"),
    kind: "list",
    wide: true,
    hint: t("They manage its members, and can raise its jobs' priority"),
  },
  {
    key: "members",
    label: t("Members"),
    kind: "list",
    wide: true,
    hint: t("User names, with commas between them"),
  },
];

const shareFields = (parents: string[]): Field[] => [
  { key: "parent", label: t("Within"), options: [["", t("None")], ...asOptions(parents)] },
  { key: "weight", label: t("Fair-share weight"), kind: "number", placeholder: "1" },
];

/** The form shows whole lists, and the API takes what to add and what to remove. */
function edit(group: Group, others: readonly Field[]): void {
  const fields = [...peopleFields(), ...others];
  const initial = valuesOf(fields, group);
  openForm({
    title: t("Edit {name}", { name: group.name }),
    fields,
    initial,
    submitLabel: t("Save"),
    onSubmit: (values) => {
      const people = bodyOf(peopleFields(), values) as Partial<Record<string, string[] | null>>;
      const [owners, members] = [people.owners ?? [], people.members ?? []];
      return request("PATCH", path`/groups/${group.name}`, {
        ...bodyOf(others, values, initial),
        owners: owners.filter((name) => !group.owners.includes(name)),
        members: members.filter((name) => !group.members.includes(name) && !owners.includes(name)),
        remove: [...group.owners, ...group.members].filter(
          (name) => ![...owners, ...members].includes(name),
        ),
      });
    },
  });
}

/** A group's owners manage its people, and only administrators the rest. */
export function Groups({ onlyMine = false }: { onlyMine?: boolean }) {
  const me = useMe();
  const all = useList<Group>("/groups", ["accounts", "policy"]);
  const isMine = (group: Group) => [...group.owners, ...group.members].includes(me.name);
  const names = all.data?.map((group) => group.name) ?? [];
  const manages = me.isAdministrator && !onlyMine;
  const editable = (group: Group) =>
    manages ? shareFields(names.filter((name) => name !== group.name)) : [];
  return (
    <Listing<Group>
      label={t("Groups")}
      purpose={t("Groups share quotas, pools and jobs.")}
      query={onlyMine ? { ...all, data: all.data?.filter(isMine) } : all}
      nameOf={(group) => group.name}
      alsoSearched={(group) => [...group.owners, ...group.members]}
      columns={[
        textColumn(t("Name"), (group) => group.name),
        textColumn(t("Within"), (group) => group.parent ?? "", true),
        { title: t("Weight"), kind: "number", minor: true, cell: (group) => group.weight },
        textColumn(t("Owners"), (group) => group.owners.join(", ")),
        textColumn(t("Members"), (group) => group.members.join(", ")),
      ]}
      actions={(group) => [
        (manages || group.owners.includes(me.name)) && [
          t("Edit"),
          () => edit(group, editable(group)),
        ],
        manages &&
          removeAction(
            group.name,
            path`/groups/${group.name}`,
            t("Its quotas and what was shared with it go too."),
          ),
      ]}
      add={
        manages &&
        addAction(t("Add group"), "/groups", [
          { ...nameField(), wide: true },
          ...peopleFields(),
          ...shareFields(names),
        ])
      }
    />
  );
}
