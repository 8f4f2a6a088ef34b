import { path } from "../../api/client";
import type { Job, Worker } from "../../api/types";
import { t } from "../../lib/i18n";
import { useParameter } from "../../lib/router";
import { hasText, Search } from "../../ui/Controls";
import { textColumn } from "../../ui/Listing";
import { Empty, Loaded } from "../../ui/States";
import { type Column, Table } from "../../ui/Table";
import { StateBadge } from "../jobs/marks";
import { AttemptChooser, useAttempt, useWorkers } from "./choosers";

function Links({ job, worker, attempt }: { job: Job; worker: Worker; attempt: number }) {
  const link = (tab: string, label: string, more = "") => (
    <a class="button quiet" href={`/jobs/${job.id}/${tab}?worker=${worker.rank}${more}`}>
      {label}
    </a>
  );
  return (
    <>
      {link("logs", t("Log"), attempt === job.attempt ? "" : `&attempt=${attempt}`)}
      {link("charts", t("Charts"))}
      {worker.state === "running" && job.access !== "view" && link("terminal", t("Terminal"))}
    </>
  );
}

const columns = (job: Job, attempt: number): (Column<Worker> | false)[] => [
  {
    title: t("Rank"),
    cell: (worker) => worker.rank,
    sortBy: (worker) => worker.rank,
  },
  job.spec.framework === "tensorflow" && textColumn(t("Role"), (worker) => worker.role),
  {
    title: t("State"),
    cell: (worker) => <StateBadge state={worker.state} />,
    sortBy: (worker) => worker.state,
  },
  {
    title: t("Node"),
    cell: (worker) => <a href={path`/nodes/${worker.node}`}>{worker.node}</a>,
    sortBy: (worker) => worker.node,
  },
  textColumn(t("Host name"), (worker) => worker.host, true),
  textColumn(t("IP address"), (worker) => worker.addresses.join(", ")),
  {
    title: t("GPUs"),
    kind: "number",
    minor: true,
    cell: (worker) => <span title={worker.gpus.join("\n")}>{worker.gpus.length}</span>,
  },
  { title: t("Exit code"), kind: "number", minor: true, cell: (worker) => worker.exit_code },
  {
    title: t("Actions"),
    kind: "buttons",
    cell: (worker) => <Links {...{ job, worker, attempt }} />,
  },
];

export function Workers({ job }: { job: Job }) {
  const [search, setSearch] = useParameter("search");
  const attempt = useAttempt(job);
  const query = useWorkers(job, attempt);
  return (
    <>
      <div class="toolbar">
        <Search label={t("Node, host name or IP address")} value={search} onChange={setSearch} />
        <AttemptChooser job={job} />
      </div>
      <div class="panel">
        <Loaded query={query}>
          {({ items }) => (
            <Table
              label={t("Workers")}
              columns={columns(job, attempt)}
              rows={items.filter((worker) =>
                hasText(search, worker.node, worker.host, ...worker.addresses),
              )}
              keyOf={(worker) => worker.rank}
              empty={
                items.length === 0 ? (
                  <Empty title={t("This attempt has not been placed")} />
                ) : undefined
              }
            />
          )}
        </Loaded>
      </div>
    </>
  );
}
