/** What can be done with a dataset as a whole. */
import { useState } from "preact/hooks";
import { request } from "../../api/client";
import { useNames, useQuery } from "../../api/query";
import { t } from "../../lib/i18n";
import { navigate } from "../../lib/router";
import { asOptions, type Option } from "../../ui/Controls";
import { CancelButton, closeDialog, openDialog, openForm } from "../../ui/Dialog";
import { bodyOf, type Field } from "../../ui/fields";
import { Form } from "../../ui/Form";
import type { Action } from "../../ui/Listing";
import { ShareTable } from "../../ui/ShareTable";
import { act } from "../../ui/Toasts";
import {
  ACCESS,
  type Access,
  type Dataset,
  type DatasetSummary,
  mayDownload,
  mayUse,
  pageOf,
  useCaches,
} from "./dataset";

const accessOptions = (...levels: Access[]) =>
  levels.map((level): Option => [level, t(ACCESS[level])]);

function Sharing({ name }: { name: string }) {
  const dataset = useQuery<Dataset>(pageOf(name), ["datasets"]).data;
  const options = accessOptions("none", "use", "download");
  return (
    <>
      <p>{t("Whoever may use it can still copy what a job reads.")}</p>
      <ShareTable
        thing={dataset && { user: dataset.owner, shares: dataset.shares }}
        options={options}
        everybody={{ access: dataset?.public ?? "none", options }}
        onChange={(party, access) =>
          request("PUT", `${pageOf(name)}/shares`, { ...(party ?? { public: true }), access })
        }
      />
    </>
  );
}

export const share = ({ name, access }: DatasetSummary): Action =>
  access === "own" && [
    t("Share"),
    () => openDialog(t("Share {name}", { name }), <Sharing name={name} />),
  ];

export function ask(dataset: DatasetSummary): Action {
  const target = `${pageOf(dataset.name)}/request`;
  if (mayDownload(dataset)) {
    return false;
  }
  if (dataset.requests.some(({ declined }) => !declined)) {
    return [t("Withdraw the request"), () => act(request("PUT", target, { access: "none" }))];
  }
  const options = mayUse(dataset) ? accessOptions("download") : accessOptions("use", "download");
  const fields: Field[] = [
    { key: "access", label: t("Access"), options },
    { key: "message", label: t("What it is for"), wide: true },
  ];
  const open = () =>
    openForm({
      title: t("Ask {owner} for {name}", { owner: dataset.owner, name: dataset.name }),
      fields,
      initial: { access: options[0]?.[0] },
      submitLabel: t("Ask"),
      onSubmit: (values) => request("PUT", target, bodyOf(fields, values)),
    });
  return [mayUse(dataset) ? t("Ask to download") : t("Ask for access"), open];
}

export const refresh = ({ name, access, listing }: DatasetSummary): Action =>
  access === "own" &&
  !listing && [t("Refresh"), () => act(request("POST", `${pageOf(name)}/refresh`))];

function Warmer({ name, version }: { name: string; version: number }) {
  const caches = useCaches().data ?? [];
  const [chosen, setChosen] = useState<string[]>([]);
  const toggle = (node: string) =>
    setChosen(chosen.includes(node) ? chosen.filter((each) => each !== node) : [...chosen, node]);
  const warm = async () => {
    await request("POST", `${pageOf(name)}/warm`, { version, nodes: chosen });
    closeDialog();
  };
  return (
    <>
      <p>{t("All that fits is fetched onto the nodes that you tick, or else onto every node.")}</p>
      <div class="fields" role="group" aria-label={t("Nodes")}>
        {caches.map(({ node }) => (
          <label key={node} class="entry">
            <input type="checkbox" checked={chosen.includes(node)} onChange={() => toggle(node)} />
            {node}
          </label>
        ))}
      </div>
      <Form submitLabel={t("Warm")} onSubmit={warm}>
        <CancelButton />
      </Form>
    </>
  );
}

export function warm(dataset: DatasetSummary, version = dataset.version): Action {
  const { name } = dataset;
  return (
    mayUse(dataset) &&
    version !== null && [
      t("Warm"),
      () =>
        openDialog(
          t("Warm {name}", { name: `${name}@${version}` }),
          <Warmer {...{ name, version }} />,
        ),
    ]
  );
}

/** Every version from every node, but for what `only` narrows that to. */
export function evict(
  { name, access }: DatasetSummary,
  only?: { version: number; nodes: string[] },
): Action {
  const open = () =>
    openForm({
      title: t("Evict {name} from {nodes}?", {
        name: only ? `${name}@${only.version}` : name,
        nodes: only?.nodes.join(", ") ?? t("every node"),
      }),
      text: t("Its warm-ups end, and it is fetched again when it is next read."),
      submitLabel: t("Evict"),
      dangerous: true,
      onSubmit: () => request("POST", `${pageOf(name)}/evict`, only),
    });
  return access === "own" && [t("Evict"), open];
}

export const pin = ({ name, pinned }: DatasetSummary): Action => [
  pinned ? t("Unpin") : t("Pin"),
  () => act(request("PATCH", pageOf(name), { pinned: !pinned })),
];

export function useHandOver({ name, owner }: DatasetSummary): Action {
  const options = asOptions(useNames("/users", "accounts"));
  const open = () =>
    openForm({
      title: t("Change the owner"),
      text: t("Its sources will be read with the new owner's rights and secrets."),
      fields: [{ key: "owner", label: t("Owner"), options }],
      initial: { owner },
      submitLabel: t("Save"),
      onSubmit: (values) => request("PATCH", pageOf(name), values),
    });
  return [t("Change the owner"), open];
}

export function remove({ name, access }: DatasetSummary): Action {
  const open = () =>
    openForm({
      title: t("Remove {name}?", { name }),
      text: t("Its versions and shares go with it. The sources are left alone."),
      submitLabel: t("Remove"),
      dangerous: true,
      onSubmit: async () => {
        await request("DELETE", pageOf(name));
        navigate("/datasets", { replace: true });
      },
    });
  return access === "own" && [t("Remove"), open];
}
