/** How a job looks wherever it is mentioned. */
import type { Amounts, JobState, JobSummary, Priority, Progress } from "../../api/types";
import { bytes, duration, MISSING, number, percent } from "../../lib/format";
import { useNow } from "../../lib/hooks";
import { type Phrase, sentence, t } from "../../lib/i18n";
import { Badge, Meter } from "../../ui/Marks";
import type { Tone } from "../../ui/Page";

export const SUMMARY_FIELDS =
  "id,name,user,state,reason,gpus,cpus,memory_bytes,worker_count,pool,held,access," +
  "submitted_at,started_at,finished_at,progress,usage,environment";
export const UNFINISHED = "pending,starting,running,stopping";

export const STATES: Record<JobState, readonly [Phrase, Tone]> = {
  pending: ["Pending", "warning"],
  starting: ["Starting", "info"],
  running: ["Running", "info"],
  stopping: ["Stopping", "neutral"],
  succeeded: ["Succeeded", "good"],
  failed: ["Failed", "bad"],
  stopped: ["Stopped", "neutral"],
};

export const PRIORITIES: Record<Priority, Phrase> = {
  normal: "Normal",
  high: "High",
  highest: "Highest",
  urgent: "Urgent",
};

export const priorityOptions = () =>
  Object.entries(PRIORITIES).map(([value, label]) => [value, t(label)] as const);

export const isFinished = (job: { state: JobState }) => !UNFINISHED.includes(job.state);

export function StateBadge({ state, held }: { state: JobState; held?: boolean }) {
  const [label, tone] =
    held && state === "pending" ? (["Held", "neutral"] as const) : STATES[state];
  return <Badge tone={tone}>{t(label)}</Badge>;
}

export function JobLink({ id, name }: { id: number; name: string }) {
  return (
    <a class="job-link" href={`/jobs/${id}`} title={name}>
      <span class="muted">{id}</span> {name}
    </a>
  );
}

type Shape = Amounts & { worker_count: number };

const times = (job: Shape, each: string) =>
  job.worker_count > 1 ? `${job.worker_count} × ${each}` : each;
const gpus = (job: Shape) => t(job.gpus > 1 ? "{n} GPUs" : "{n} GPU", { n: number(job.gpus) });
const cpus = (job: Shape) => t(job.cpus > 1 ? "{n} CPUs" : "{n} CPU", { n: number(job.cpus) });

/** Such as "4 × 8 GPUs". */
export const shortShape = (job: Shape) => times(job, job.gpus ? gpus(job) : cpus(job));

export function fullShape(job: Shape): string {
  const each = [job.gpus > 0 && gpus(job), cpus(job), bytes(job.memory_bytes)]
    .filter(Boolean)
    .join(", ");
  return times(job, job.worker_count > 1 ? `(${each})` : each);
}

export function RunTime({ job }: { job: JobSummary }) {
  const now = useNow();
  const end = job.finished_at ? Date.parse(job.finished_at) : now;
  return <>{job.started_at ? duration((end - Date.parse(job.started_at)) / 1000) : MISSING}</>;
}

export function TimeLeft({ progress }: { progress: Progress }) {
  const left = Date.parse(progress.expected_end_at ?? "") - useNow();
  return <>{left > 0 && t("{time} left", { time: duration(left / 1000) })}</>;
}

/** The one thing most worth knowing now: how far it is, why it waits, or how it ended. */
export function JobStatus({ job }: { job: JobSummary }) {
  const { progress, usage } = job;
  if (job.state === "running" && progress?.step != null && progress.total_steps) {
    return (
      <span class="status">
        <Meter value={progress.step} total={progress.total_steps}>
          {percent(Math.min(Math.floor((100 * progress.step) / progress.total_steps), 100))}
        </Meter>
        <TimeLeft progress={progress} />
      </span>
    );
  }
  const busy = usage?.gpu_utilisation;
  const text =
    job.state === "running" && busy != null
      ? t("GPU {percent} busy", { percent: percent(busy) })
      : sentence(job.reason ?? "") || (job.environment ? t("Environment") : "");
  return (
    <span class="muted" title={text}>
      {text}
    </span>
  );
}
