import { path, request, withQuery } from "../../api/client";
import { useMe } from "../../api/session";
import { bytes } from "../../lib/format";
import { t } from "../../lib/i18n";
import { navigate } from "../../lib/router";
import { openForm } from "../../ui/Dialog";
import {
  type Action,
  addAction,
  nameField,
  removeAction,
  RowButtons,
  textColumn,
} from "../../ui/Listing";
import { Moment } from "../../ui/Marks";
import { Panel } from "../../ui/Page";
import { Empty } from "../../ui/States";
import { Table } from "../../ui/Table";
import { toast } from "../../ui/Toasts";
import { imageNameField } from "../images/actions";
import { type Environment, fullName, pageOf, type Snapshot, targetOf } from "./environment";

function restore(environment: Environment, { name }: Snapshot): Action {
  const open = () =>
    openForm({
      title: t("Go back to {name}?", { name }),
      text: t('It restarts if it runs. What it has now becomes the snapshot "before-restore".'),
      submitLabel: t("Restore"),
      onSubmit: () => request("POST", `${targetOf(environment)}/restore`, { snapshot: name }),
    });
  return [t("Restore"), open];
}

/** `origin` is an environment's name, or a snapshot's. */
export function copy(origin: string): Action {
  const open = () =>
    openForm({
      title: t("New environment from {name}", { name: origin }),
      fields: [nameField()],
      submitLabel: t("Create"),
      onSubmit: async ({ name }) =>
        navigate(
          pageOf(await request<Environment>("POST", "/environments", { name, from: origin })),
        ),
    });
  return [t("Clone"), open];
}

export function saveAsImage(origin: string): Action {
  const open = () =>
    openForm({
      title: t("Save as image"),
      text: t("Your home folder, and its variables and secrets, are no part of the image."),
      fields: [imageNameField("image")],
      submitLabel: t("Save"),
      onSubmit: async ({ image = "" }) => {
        await request("POST", path`/environments/${origin}/save`, { image: image.trim() });
        toast(t("Saved as {name}", { name: image }));
      },
    });
  return [t("Save as image"), open];
}

export const train = (origin: string): Action => [
  t("Run a job with it"),
  () => navigate(withQuery("/jobs/new", { from_env: origin })),
];

/** How the caller names it in `from` and `from_env`. */
export function useOrigin(environment: Environment): string {
  return environment.user === useMe().name ? environment.name : fullName(environment);
}

export function Snapshots({ environment }: { environment: Environment }) {
  const target = `${targetOf(environment)}/snapshots`;
  const origin = useOrigin(environment);
  const [label, take] = addAction(t("Take a snapshot"), target, [nameField()]);
  const actions = (each: Snapshot) => [
    restore(environment, each),
    copy(`${origin}@${each.name}`),
    removeAction(each.name, `${target}/${each.id}`, t("The environment stays as it is.")),
  ];
  return (
    <Panel title={t("Snapshots")} actions={<button onClick={take}>{label}</button>} flush>
      <Table<Snapshot>
        label={t("Snapshots")}
        rows={environment.snapshots}
        keyOf={(each) => each.id}
        columns={[
          textColumn(t("Name"), (each) => each.name),
          { title: t("Installed"), minor: true, cell: (each) => bytes(each.size_bytes) },
          { title: t("Created"), minor: true, cell: (each) => <Moment time={each.created_at} /> },
          {
            title: t("Actions"),
            kind: "buttons",
            cell: (each) => <RowButtons name={each.name} actions={actions(each)} />,
          },
        ]}
        empty={
          <Empty title={t("None yet")}>
            <p>{t("A snapshot keeps what is installed now, to go back to or to train with.")}</p>
          </Empty>
        }
      />
    </Panel>
  );
}
