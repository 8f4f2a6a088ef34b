/** What can be done to jobs, one or many at a time. */
import { asApiError, request } from "../../api/client";
import { refreshEverything } from "../../api/live";
import type { JobSummary } from "../../api/types";
import { type Phrase, sentence, t } from "../../lib/i18n";
import { openForm } from "../../ui/Dialog";
import { toast } from "../../ui/Toasts";
import { isFinished } from "./marks";

export interface Operation {
  label: Phrase;
  allows: (job: JobSummary) => boolean;
  run: (job: JobSummary) => Promise<unknown>;
  done: Phrase;
  /** Asked first, with what would follow. */
  question?: readonly [title: Phrase, consequence: Phrase];
  dangerous?: boolean;
}

const post = (verb: string) => (job: JobSummary) => request("POST", `/jobs/${job.id}/${verb}`);
const mayOperate = (job: JobSummary) => job.access !== "view";

export const STOP: Operation = {
  label: "Stop",
  allows: (job) => mayOperate(job) && !isFinished(job) && job.state !== "stopping",
  run: post("stop"),
  done: "Stopping {jobs}",
  question: [
    "Stop {jobs}?",
    "Processes get SIGTERM, and SIGKILL after the grace period. Logs and files stay.",
  ],
  dangerous: true,
};

export const RESTART: Operation = {
  label: "Restart",
  allows: (job) => mayOperate(job) && job.state !== "pending" && !job.environment,
  run: post("restart"),
  done: "Restarted {jobs}",
  question: [
    "Restart {jobs}?",
    "A new attempt joins the queue, with the same working directory. One that is running is stopped first.",
  ],
};

export const CLONE: Operation = {
  label: "Clone",
  allows: (job) => mayOperate(job) && !job.environment,
  run: post("clone"),
  done: "Cloned {jobs}",
  question: ["Clone {jobs}?", "A clone is a new job of yours, with the same settings and code."],
};

export const DELETE: Operation = {
  label: "Delete",
  allows: (job) => job.access === "own" && isFinished(job),
  run: (job) => request("DELETE", `/jobs/${job.id}`),
  done: "Deleted {jobs}",
  question: [
    "Delete {jobs}?",
    "Logs, readings and the uploaded working directory go too. This cannot be undone.",
  ],
  dangerous: true,
};

export const HOLD: Operation = {
  label: "Hold",
  allows: (job) => mayOperate(job) && job.state === "pending" && !job.held,
  run: post("hold"),
  done: "Held {jobs}",
};

export const RELEASE: Operation = {
  label: "Release",
  allows: (job) => mayOperate(job) && job.state === "pending" && job.held,
  run: post("release"),
  done: "Released {jobs}",
};

function describe(jobs: readonly JobSummary[]): { jobs: string } {
  const [only] = jobs;
  const one = jobs.length === 1 && only;
  return { jobs: one ? t("job {id}", { id: one.id }) : t("{count} jobs", { count: jobs.length }) };
}

/** Oldest first, so that they keep their order in the queue. One failure does not stop the rest. */
async function runAll(operation: Operation, jobs: readonly JobSummary[]): Promise<JobSummary[]> {
  const done: JobSummary[] = [];
  const failures: string[] = [];
  for (const job of [...jobs].sort((a, b) => a.id - b.id)) {
    try {
      await operation.run(job);
      done.push(job);
    } catch (error) {
      failures.push(`${t("job {id}", { id: job.id })}: ${sentence(asApiError(error).message)}`);
    }
  }
  if (done.length > 0) {
    toast(t(operation.done, describe(done)));
  }
  if (failures.length > 0) {
    const more = failures.length > 3 ? [t("and {count} more", { count: failures.length - 3 })] : [];
    toast([...failures.slice(0, 3), ...more].join("\n"), "bad");
  }
  return done;
}

/** `onDone` gets the jobs for which it succeeded. */
export function perform(
  operation: Operation,
  jobs: readonly JobSummary[],
  onDone?: (done: JobSummary[]) => void,
): void {
  const run = () => runAll(operation, jobs).then(onDone);
  if (!operation.question) {
    void run().then(() => refreshEverything());
    return;
  }
  const [title, consequence] = operation.question;
  openForm({
    title: t(title, describe(jobs)),
    text: t(consequence),
    submitLabel: t(operation.label),
    dangerous: operation.dangerous,
    onSubmit: run,
  });
}
