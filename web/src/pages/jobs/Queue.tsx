/** The waiting jobs, in the order in which the scheduler would take them. */
import { request, withQuery } from "../../api/client";
import { useNames, useQuery } from "../../api/query";
import { useMe } from "../../api/session";
import type { Page as ApiPage, QueueEntry } from "../../api/types";
import { MISSING } from "../../lib/format";
import { sentence, t } from "../../lib/i18n";
import { useParameter } from "../../lib/router";
import { asOptions, Select } from "../../ui/Controls";
import { editAction, RowButtons } from "../../ui/Listing";
import { Badge, Moment, Relative } from "../../ui/Marks";
import { Page } from "../../ui/Page";
import { Empty, Loaded } from "../../ui/States";
import { type Column, Table } from "../../ui/Table";
import { act } from "../../ui/Toasts";
import { fullShape, JobLink, PRIORITIES, priorityOptions, shortShape } from "./marks";

function Who({ entry }: { entry: QueueEntry }) {
  return (
    <>
      {entry.job === null ? (
        <span class="muted">{t("Someone else's")}</span>
      ) : (
        <JobLink id={entry.job} name={entry.name ?? ""} />
      )}{" "}
      {entry.priority !== "normal" && <Badge tone="info">{t(PRIORITIES[entry.priority])}</Badge>}{" "}
      {entry.preemptible && <Badge>{t("Preemptible")}</Badge>}{" "}
      {entry.held && <Badge>{t("Held")}</Badge>}
    </>
  );
}

function OrderButtons({ entry }: { entry: QueueEntry }) {
  const name = t("job {id}", { id: entry.job ?? "" });
  const target = `/jobs/${entry.job ?? ""}`;
  const post = (verb: string) => () => act(request("POST", `${target}/${verb}`));
  const priority = [{ key: "priority", label: t("Priority"), options: priorityOptions() }];
  const actions = [
    (entry.position ?? 0) > 1 && ([t("Put first"), post("first")] as const),
    [t("Priority"), editAction(name, target, priority, entry)[1]] as const,
    entry.held ? ([t("Release"), post("release")] as const) : ([t("Hold"), post("hold")] as const),
  ];
  return <RowButtons name={name} actions={actions} />;
}

const columns = (isAdministrator: boolean, manyPools: boolean): (Column<QueueEntry> | false)[] => [
  { title: "#", kind: "number", cell: (entry) => entry.position ?? MISSING },
  { title: t("Job"), cell: (entry) => <Who entry={entry} /> },
  { title: t("User"), minor: true, cell: (entry) => entry.user },
  manyPools && { title: t("Pool"), minor: true, cell: (entry) => entry.pool },
  {
    title: t("Resources"),
    cell: (entry) => <span title={fullShape(entry)}>{shortShape(entry)}</span>,
  },
  { title: t("Why it waits"), kind: "prose", cell: (entry) => sentence(entry.reason ?? "") },
  { title: t("Queued"), minor: true, cell: (entry) => <Relative time={entry.queued_at} /> },
  { title: t("Expected start"), cell: (entry) => <Moment time={entry.expected_start_at} /> },
  isAdministrator && {
    title: t("Actions"),
    kind: "buttons",
    cell: (entry) => <OrderButtons entry={entry} />,
  },
];

export function Queue() {
  const { isAdministrator } = useMe();
  const [pool, setPool] = useParameter("pool");
  const pools = useNames("/pools", "policy");
  const target = withQuery("/queue", { pool, limit: 1000 });
  const query = useQuery<ApiPage<QueueEntry>>(target, ["jobs", "nodes", "policy"]);
  const options = [["", t("All pools")] as const, ...asOptions(pools)];
  const chooser = pools.length > 1 && (
    <Select label={t("Pool")} value={pool} options={options} onChange={setPool} />
  );
  return (
    <Page title={t("Queue")} actions={chooser}>
      <div class="panel">
        <Loaded query={query}>
          {({ items, total = 0 }) => (
            <>
              <Table
                label={t("Queue")}
                columns={columns(isAdministrator, pools.length > 1)}
                rows={items}
                keyOf={(entry, index) => entry.job ?? `other ${index}`}
                empty={<Empty icon="check" title={t("Nothing is waiting")} />}
              />
              {total > 0 && (
                <footer>
                  {t("{count} waiting.", { count: total })}{" "}
                  {total > items.length &&
                    t("The first {count} are listed.", { count: items.length })}{" "}
                  {t(
                    "Expected starts suppose that every job runs to its time limit. A small job may go sooner if it delays no other.",
                  )}
                </footer>
              )}
            </>
          )}
        </Loaded>
      </div>
    </Page>
  );
}
