/** Which worker and which attempt a tab shows. Both are in the address. */
import { withQuery } from "../../api/client";
import { useQuery } from "../../api/query";
import type { Job, Page, Worker } from "../../api/types";
import { t } from "../../lib/i18n";
import { setParameters, useParameter } from "../../lib/router";
import { type Option, Select } from "../../ui/Controls";

function useNumber(name: string, least: number, most: number): number | undefined {
  const [text] = useParameter(name);
  return /^\d+$/.test(text) && +text >= least && +text <= most ? +text : undefined;
}

export const useRank = (job: Job) => useNumber("worker", 0, job.worker_count - 1);
export const useAttempt = (job: Job) => useNumber("attempt", 1, job.attempt) ?? job.attempt;

export function useWorkers(job: Job, attempt = job.attempt) {
  return useQuery<Page<Worker>>(withQuery(`/jobs/${job.id}/workers`, { attempt }), [
    "jobs",
    `job:${job.id}`,
  ]);
}

/** With `all`, the label of choosing none. */
export function WorkerChooser({ job, all }: { job: Job; all?: string }) {
  const rank = useRank(job) ?? (all ? "" : 0);
  const ranks = Array.from({ length: job.worker_count }, (_, n): Option => [
    `${n}`,
    t("Worker {rank}", { rank: n }),
  ]);
  return job.worker_count > 1 ? (
    <Select
      label={t("Worker")}
      value={String(rank)}
      options={all ? [["", all], ...ranks] : ranks}
      onChange={(worker) => setParameters({ worker, line: "" })}
    />
  ) : null;
}

export function AttemptChooser({ job }: { job: Job }) {
  const chosen = useAttempt(job);
  const attempts = Array.from({ length: job.attempt }, (_, i) => job.attempt - i);
  return job.attempt > 1 ? (
    <Select
      label={t("Attempt")}
      value={String(chosen)}
      options={attempts.map((attempt) => [`${attempt}`, t("Attempt {attempt}", { attempt })])}
      onChange={(attempt) =>
        setParameters({ attempt: +attempt === job.attempt ? "" : attempt, line: "" })
      }
    />
  ) : null;
}
