/** What can be done with a volume as a whole. */
import { request } from "../../api/client";
import { useQuery } from "../../api/query";
import { bytes, number } from "../../lib/format";
import { t } from "../../lib/i18n";
import { navigate } from "../../lib/router";
import { openDialog, openForm } from "../../ui/Dialog";
import { bodyOf, type Field } from "../../ui/fields";
import type { Action } from "../../ui/Listing";
import { ShareTable } from "../../ui/ShareTable";
import { pageOf, type Volume } from "./volume";

function Sharing({ name }: { name: string }) {
  const volume = useQuery<Volume>(pageOf(name), ["volumes"]).data;
  const options = [
    ["none", t("Nothing")],
    ["read", t("Read-only")],
    ["write", t("Read and write")],
  ] as const;
  return (
    <ShareTable
      thing={volume}
      options={options}
      everybody={{ access: volume?.public ?? "none", options }}
      onChange={(party, access) =>
        request("PATCH", `${pageOf(name)}/shares`, { ...(party ?? { public: true }), access })
      }
    />
  );
}

export const quotaFields = (volume?: Volume): Field[] => [
  {
    key: "max_size",
    label: t("Quota"),
    placeholder: volume?.max_bytes ? bytes(volume.max_bytes) : undefined,
    hint: t("Such as 500G, or 0 for no limit"),
  },
  {
    key: "max_files",
    label: t("Most files"),
    kind: "number",
    placeholder: volume?.max_files ? number(volume.max_files) : undefined,
  },
];

function editQuota(volume: Volume): void {
  const fields = quotaFields(volume);
  openForm({
    title: t("Edit {name}", { name: volume.name }),
    fields,
    submitLabel: t("Save"),
    onSubmit: (values) => request("PATCH", pageOf(volume.name), bodyOf(fields, values)),
  });
}

function remove({ name, label_projects: projects }: Volume): void {
  const consequences = [
    t("Its files and its copies are deleted. Files at a path of its own or on a claim stay."),
    projects.length > 0 &&
      t("The labelling projects that lose their images: {names}.", { names: projects.join(", ") }),
  ];
  openForm({
    title: t("Remove {name}?", { name }),
    text: consequences.filter(Boolean).join(" "),
    fields: [{ key: "name", label: t("Type its name to confirm"), required: true, wide: true }],
    submitLabel: t("Remove"),
    dangerous: true,
    onSubmit: async (values) => {
      if (values.name?.trim() !== name) {
        throw new Error(`name: ${t("That is not its name.")}`);
      }
      await request("DELETE", `${pageOf(name)}?force=true`);
      navigate(location.pathname === "/volumes" ? location.href : "/volumes", { replace: true });
    },
  });
}

export function volumeActions(volume: Volume, isAdministrator: boolean): Action[] {
  const { name } = volume;
  const owns = volume.access === "own" && volume.kind !== "home";
  return [
    owns && [t("Share"), () => openDialog(t("Share {name}", { name }), <Sharing name={name} />)],
    isAdministrator && [t("Quota"), () => editQuota(volume)],
    owns && [t("Remove"), () => remove(volume)],
  ];
}
