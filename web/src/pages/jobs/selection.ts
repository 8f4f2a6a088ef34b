/** The jobs that are ticked in the list. They stay so while it scrolls. */
import { useState } from "preact/hooks";
import { get, withQuery } from "../../api/client";
import type { JobSummary, Page } from "../../api/types";

export const SELECTED_MAX = 1000;

export function useSelection(source: string) {
  const [state, setState] = useState({ source, jobs: new Map<number, JobSummary>() });
  /* What another filter has hidden must not be acted on unseen. */
  const jobs = state.source === source ? state.jobs : new Map<number, JobSummary>();

  const set = (some: readonly JobSummary[], selected: boolean) =>
    setState((old) => {
      const changed = new Map(old.source === source ? old.jobs : []);
      some.forEach((job) => (selected ? changed.set(job.id, job) : changed.delete(job.id)));
      return { source, jobs: changed };
    });

  return {
    jobs: [...jobs.values()],
    set,
    clear: () => set([...jobs.values()], false),

    /** Also notes how the job stands now, since what can be done to it depends on that. */
    has: (job: JobSummary): boolean => {
      const known = jobs.get(job.id);
      if (known && (known.state !== job.state || known.held !== job.held)) {
        queueMicrotask(() => set([job], true));
      }
      return known !== undefined;
    },

    async selectAll(): Promise<void> {
      const all: JobSummary[] = [];
      let page: Page<JobSummary> | undefined;
      do {
        page = await get<Page<JobSummary>>(
          withQuery(source, { limit: SELECTED_MAX - all.length, after: page?.next }),
        );
        all.push(...page.items);
      } while (page.next && all.length < SELECTED_MAX);
      set(all, true);
    },
  };
}

export type Selection = ReturnType<typeof useSelection>;
