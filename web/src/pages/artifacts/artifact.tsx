/** What models and templates have in common. */
import { path, request, withQuery } from "../../api/client";
import { useQuery } from "../../api/query";
import { type Phrase, sentence, t } from "../../lib/i18n";
import { navigate } from "../../lib/router";
import type { Option } from "../../ui/Controls";
import { openDialog, openForm } from "../../ui/Dialog";
import type { Field } from "../../ui/fields";
import { type Action, editAction, textColumn } from "../../ui/Listing";
import { Moment } from "../../ui/Marks";
import { ShareTable } from "../../ui/ShareTable";
import type { Column } from "../../ui/Table";
import { toast } from "../../ui/Toasts";

type Access = "none" | "use" | "write" | "own";
export type Kind = "models" | "templates";

export interface Artifact {
  name: string;
  owner: string;
  description: string | null;
  access: Access;
  public: Access;
  shares: { user: string | null; group: string | null; access: Access }[];
  /** The latest. */
  version: number;
  updated_at: string;
}

export interface Version {
  name: string;
  version: number;
  notes: string | null;
  created_by: string;
  created_at: string;
}

const ACCESS: Record<Access, Phrase> = {
  none: "No access",
  use: "Use it",
  write: "Use and add versions",
  own: "Owner",
};

/** Its address in the console and in the API alike. */
export const pageOf = (kind: Kind, name: string) => path`/${kind}/${name}`;
export const referenceTo = ({ name, version }: { name: string; version: number }) =>
  `${name}:${version}`;
export const mayWrite = ({ access }: Artifact) => access === "write" || access === "own";

/** `reference` is NAME:VERSION. */
export function VersionLink({ kind, reference }: { kind: Kind; reference: string }) {
  const [name = "", version = ""] = reference.split(":");
  return <a href={`${pageOf(kind, name)}/${version}`}>{reference}</a>;
}

/** Takes more columns for between the first and the last. */
export const artifactColumns = <T extends Artifact>(
  kind: Kind,
  ...own: Column<T>[]
): Column<T>[] => [
  {
    ...textColumn<T>(t("Name"), (each) => each.name),
    cell: ({ name }) => <a href={pageOf(kind, name)}>{name}</a>,
  },
  { title: t("Version"), kind: "number", cell: (each) => each.version },
  ...own,
  textColumn(t("Owner"), (each) => each.owner, true),
  {
    title: t("Updated"),
    minor: true,
    cell: (each) => <Moment time={each.updated_at} />,
    sortBy: (each) => each.updated_at,
  },
];

/** Likewise. */
export const versionColumns = <T extends Version>(kind: Kind, ...own: Column<T>[]): Column<T>[] => [
  {
    title: t("Version"),
    cell: (each) => <VersionLink kind={kind} reference={referenceTo(each)} />,
    sortBy: (each) => each.version,
  },
  ...own,
  textColumn(t("User"), (each) => each.created_by, true),
  { title: t("Created"), minor: true, cell: (each) => <Moment time={each.created_at} /> },
];

function Sharing({ target }: { target: string }) {
  const artifact = useQuery<Artifact>(target, ["artifacts"]).data;
  const options = (["none", "use", "write"] as const).map((level): Option => [
    level,
    t(ACCESS[level]),
  ]);
  return (
    <ShareTable
      thing={artifact && { user: artifact.owner, shares: artifact.shares }}
      options={options}
      everybody={{ access: artifact?.public ?? "none", options }}
      onChange={async (party, access) => {
        const body = { ...(party ?? { public: true }), access };
        const { warnings } = await request<{ warnings?: string[] }>(
          "PUT",
          `${target}/shares`,
          body,
        );
        warnings?.forEach((warning) => toast(sentence(warning), "bad"));
      }}
    />
  );
}

/** `next` is where to go, since the page may have shown what has gone. */
export function removal(name: string, target: string, next: string, kind?: Kind): Action {
  const force: Field = {
    key: "force",
    label: t("Even if a service needs it to roll back"),
    kind: "check",
    wide: true,
  };
  const open = () =>
    openForm({
      title: t("Remove {name}?", { name }),
      text: t("This cannot be undone."),
      fields: kind === "models" ? [force] : [],
      submitLabel: t("Remove"),
      dangerous: true,
      onSubmit: (values) => request("DELETE", withQuery(target, values)).then(() => navigate(next)),
    });
  return [t("Remove"), open];
}

export function ownersActions(kind: Kind, artifact: Artifact): Action[] {
  const { name } = artifact;
  const target = pageOf(kind, name);
  const description = { key: "description", label: t("Description"), wide: true };
  const [label, edit] = editAction(name, target, [description], artifact);
  return artifact.access === "own"
    ? [
        [label, edit],
        [t("Share"), () => openDialog(t("Share {name}", { name }), <Sharing target={target} />)],
        removal(name, target, `/${kind}`, kind),
      ]
    : [];
}

export function versionRemoval(
  kind: Kind,
  whole: Artifact & { versions: Version[] },
  one: Version,
) {
  const next = whole.versions.length > 1 ? pageOf(kind, whole.name) : `/${kind}`;
  const target = path`/${kind.slice(0, -1)}-versions/${referenceTo(one)}`;
  return whole.access === "own" && removal(referenceTo(one), target, next, kind);
}

/** "lr=0.1, depth=4" */
export const pairs = (values: object | null | undefined) =>
  Object.entries(values ?? {})
    .map(([name, value]) => `${name}=${String(value)}`)
    .join(", ");
