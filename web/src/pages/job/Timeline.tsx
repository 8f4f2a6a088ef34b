/** A job's events under their attempts, the latest first. */
import { useState } from "preact/hooks";
import { useList } from "../../api/query";
import type { Job, JobEvent, JobState } from "../../api/types";
import { date } from "../../lib/format";
import { sentence, t } from "../../lib/i18n";
import { Panel } from "../../ui/Page";
import { Loaded } from "../../ui/States";
import { STATES } from "../jobs/marks";

const ATTEMPTS_AT_A_TIME = 5;

function Entry({ event }: { event: JobEvent }) {
  const state = event.kind in STATES ? STATES[event.kind as JobState] : undefined;
  return (
    <li class={state?.[1] ?? "neutral"}>
      <time dateTime={event.at} title={date(event.at, "full")}>
        {date(event.at, "second")}
      </time>
      <span>
        {state && <strong>{t(state[0])} · </strong>}
        {sentence(event.message)}
      </span>
    </li>
  );
}

function Attempt({ job, attempt, events }: { job: Job; attempt: number; events: JobEvent[] }) {
  return (
    <>
      <h3 class="spread">
        <span>
          {t("Attempt {attempt}", { attempt })}{" "}
          <small>{events[0] && date(events[0].at, "day")}</small>
        </span>
        <a href={`/jobs/${job.id}/logs?attempt=${attempt}`}>{t("Log")}</a>
      </h3>
      <ol class="timeline">
        {events.map((event, i) => <Entry key={i} event={event} />).reverse()}
      </ol>
    </>
  );
}

export function Timeline({ job }: { job: Job }) {
  const query = useList<JobEvent>(`/jobs/${job.id}/events`, ["jobs"]);
  const [shown, setShown] = useState(ATTEMPTS_AT_A_TIME);
  const attempts = Array.from({ length: Math.min(job.attempt, shown) }, (_, i) => job.attempt - i);
  return (
    <Panel title={t("Timeline")}>
      <Loaded query={query}>
        {(all) =>
          attempts.map((attempt) => (
            <Attempt
              key={attempt}
              {...{ job, attempt }}
              events={all.filter((event) => event.attempt === attempt)}
            />
          ))
        }
      </Loaded>
      {job.attempt > shown && (
        <button class="quiet" onClick={() => setShown(shown + ATTEMPTS_AT_A_TIME)}>
          {t("Show more ({count} left)", { count: job.attempt - shown })}
        </button>
      )}
    </Panel>
  );
}
