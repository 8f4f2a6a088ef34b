import { withQuery } from "../../api/client";
import { useList } from "../../api/query";
import { useMe } from "../../api/session";
import { bytes, MISSING } from "../../lib/format";
import { t } from "../../lib/i18n";
import { navigate, useChoice } from "../../lib/router";
import { type Option, Segments } from "../../ui/Controls";
import { Listing, textColumn } from "../../ui/Listing";
import { Moment } from "../../ui/Marks";
import { Page } from "../../ui/Page";
import type { Column } from "../../ui/Table";
import { fullShape, StateBadge } from "../jobs/marks";
import { recreate, remove, start, stop } from "./actions";
import { type Environment, fullName, noteOf, pageOf } from "./environment";

const shape = (each: Environment) => fullShape({ ...each, worker_count: 1 });

export const liveColumns = (withUser: boolean): (Column<Environment> | false)[] => [
  {
    title: t("Name"),
    cell: (each) => <a href={pageOf(each)}>{each.name}</a>,
    sortBy: (each) => each.name,
  },
  withUser && textColumn(t("User"), (each) => each.user),
  { title: t("State"), cell: (each) => <StateBadge {...each} />, sortBy: (each) => each.state },
  { title: t("Resources"), minor: true, cell: shape, sortBy: (each) => each.gpus },
  textColumn(t("Image"), (each) => each.image, true),
  {
    title: t("Status"),
    kind: "prose",
    minor: true,
    cell: (each) => <span class="muted sentence">{noteOf(each)}</span>,
  },
];

const pastColumns = (withUser: boolean): (Column<Environment> | false)[] => [
  textColumn(t("Name"), (each) => each.name),
  withUser && textColumn(t("User"), (each) => each.user),
  textColumn(t("Resources"), shape, true),
  textColumn(t("Image"), (each) => each.image, true),
  textColumn(t("Installed"), (each) => (each.saved_bytes ? bytes(each.saved_bytes) : MISSING)),
  { title: t("Removed"), cell: (each) => <Moment time={each.removed_at} /> },
];

export function Environments() {
  const me = useMe();
  const [shown, setShown] = useChoice("show", ["mine", "all", "removed"]);
  const choices: Option<typeof shown>[] = [
    ["mine", t("Mine")],
    ...(me.isAdministrator ? [["all", t("Everyone's")] as const] : []),
    ["removed", t("Removed")],
  ];
  const past = shown === "removed";
  const ofAll = me.isAdministrator && shown !== "mine";
  const target = withQuery("/environments", { all: `${ofAll}`, removed: `${past}` });
  const query = useList<Environment>(target, ["jobs"]);
  return (
    <Page title={t("Environments")}>
      <Listing<Environment>
        label={t("Environments")}
        purpose={t(
          "An environment is a place to develop in, with a notebook, an editor and SSH. Stopping it frees its GPUs and keeps your files.",
        )}
        query={query}
        nameOf={(each) => (ofAll ? fullName(each) : each.name)}
        alsoSearched={(each) => [each.image]}
        columns={past ? pastColumns(ofAll) : liveColumns(ofAll)}
        actions={(each) => (past ? [recreate(each)] : [start(each), stop(each), remove(each)])}
        controls={
          <Segments label={t("Show")} value={shown} options={choices} onChange={setShown} />
        }
        add={[t("New environment"), () => navigate("/environments/new")]}
      />
    </Page>
  );
}
