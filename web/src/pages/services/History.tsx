/** A service's past: its revisions, what has happened to it, and its replicas' output. */
import { useList, useQuery } from "../../api/query";
import type { Job, JobState, Page } from "../../api/types";
import { sentence, t } from "../../lib/i18n";
import { useParameter } from "../../lib/router";
import { Select } from "../../ui/Controls";
import { Listing, textColumn } from "../../ui/Listing";
import { Moment } from "../../ui/Marks";
import { Panel } from "../../ui/Page";
import { Empty, Loaded } from "../../ui/States";
import { Table } from "../../ui/Table";
import { Logs } from "../job/Logs";
import { STATES } from "../jobs/marks";
import { rollBack } from "./actions";
import { type Revision, type Service, ServiceBadge, targetOf } from "./service";

interface Event {
  id: number;
  at: string;
  message: string;
}

interface ReplicaJob {
  id: number;
  revision: number;
  state: JobState;
}

const noteOf = ({ note, reason }: Revision) =>
  [note, reason].flatMap((text) => (text ? [sentence(text)] : [])).join("; ");

const modelOf = ({ model, model_removed }: Revision) =>
  model && model_removed ? t("{name} (removed)", { name: model }) : (model ?? "");

export function History({ service }: { service: Service }) {
  const events = useQuery<Page<Event>>(`${targetOf(service)}/events?limit=200`, ["jobs"]);
  return (
    <>
      <Listing<Revision>
        label={t("Revisions")}
        query={useList<Revision>(`${targetOf(service)}/revisions`, ["jobs"])}
        nameOf={(each) => String(each.number)}
        alsoSearched={(each) => [each.model ?? "", each.note]}
        columns={[
          { title: t("Revision"), cell: (each) => each.number, sortBy: (each) => each.number },
          { title: t("State"), cell: (each) => <ServiceBadge {...each} /> },
          textColumn(t("Model version"), modelOf),
          textColumn(t("Change"), noteOf),
          textColumn(t("User"), (each) => each.author, true),
          { title: t("Created"), minor: true, cell: (each) => <Moment time={each.created_at} /> },
        ]}
        actions={(each) => [
          each.state !== "failed" && !each.model_removed && rollBack(service, each.number),
        ]}
      />
      <Panel title={t("Events")} flush>
        <Loaded query={events}>
          {({ items }) => (
            <Table<Event>
              label={t("Events")}
              columns={[
                { title: t("Time"), cell: (each) => <Moment time={each.at} /> },
                textColumn(t("Event"), (each) => sentence(each.message)),
              ]}
              rows={items}
              keyOf={(each) => String(each.id)}
            />
          )}
        </Loaded>
      </Panel>
    </>
  );
}

export function ReplicaLogs({ service }: { service: Service }) {
  const jobs = useList<ReplicaJob>(`${targetOf(service)}/jobs`, ["jobs"]);
  const [chosen, choose] = useParameter("job");
  const started = jobs.data?.filter(({ state }) => state !== "pending") ?? [];
  const id = (started.find((each) => String(each.id) === chosen) ?? started[0])?.id;
  const job = useQuery<Job>(id ? `/jobs/${id}` : null, [`job:${id ?? 0}`]);
  const options = started.map(
    ({ id: each, revision, state }) =>
      [
        String(each),
        `${t("Replica {job}, revision {revision}", { job: each, revision })} (${t(STATES[state][0])})`,
      ] as const,
  );
  if (!id) {
    return <Loaded query={jobs}>{() => <Empty title={t("No replica has started yet")} />}</Loaded>;
  }
  return (
    <>
      <div class="toolbar">
        <Select label={t("Replica")} value={String(id)} options={options} onChange={choose} />
      </div>
      <Loaded query={job}>{(found) => <Logs key={found.id} job={found} />}</Loaded>
    </>
  );
}
