import { useEffect, useRef, useState } from "preact/hooks";
import { API, withQuery } from "../../api/client";
import { useQuery } from "../../api/query";
import type { Job, LogMatches } from "../../api/types";
import { number } from "../../lib/format";
import { useSettled } from "../../lib/hooks";
import { t } from "../../lib/i18n";
import { useParameter } from "../../lib/router";
import { IconButton, Search } from "../../ui/Controls";
import { Icon } from "../../ui/Icon";
import { AttemptChooser, useAttempt, useRank, WorkerChooser } from "./choosers";
import { LogView } from "./LogView";

/** Where in the log the reader is: at its end, or at a line that the address names. */
function usePlace() {
  const [lineText, setLineText] = useParameter("line");
  const [focus, setFocus] = useState(+lineText > 0 ? { line: +lineText - 1 } : null);
  const [following, setFollowing] = useState(!focus);
  const goTo = (line: number | undefined) => {
    setFocus(line === undefined ? null : { line });
    setFollowing(line === undefined);
    setLineText(line === undefined ? "" : String(line + 1));
  };
  return {
    focus,
    following,
    goTo,
    onFollow: (follow: boolean) => (follow ? goTo(undefined) : setFollowing(false)),
  };
}

function describeMatches({ lines, total }: LogMatches, current: number | undefined): string {
  const place = lines.indexOf(current ?? -1) + 1;
  return place
    ? t("{part} of {total}", { part: number(place), total: number(total) })
    : t("{count} match|{count} matches", { count: total });
}

function OneLog({ job, which }: { job: Job; which: { attempt: number; worker: number } }) {
  const [typed, setTyped] = useParameter("search");
  const search = useSettled(typed);
  const { goTo, ...place } = usePlace();
  const base = `/jobs/${job.id}/log`;
  const target = search ? withQuery(`${base}/matches`, { ...which, text: search }) : null;
  const matches = useQuery<LogMatches>(target, [`job:${job.id}`]).data;
  const lines = matches?.lines ?? [];
  const current = place.focus?.line;

  const step = (backwards: boolean) => {
    const next = backwards
      ? (lines.filter((line) => line < (current ?? Infinity)).at(-1) ?? lines.at(-1))
      : (lines.find((line) => line > (current ?? -1)) ?? lines[0]);
    if (next !== undefined) {
      goTo(next);
    }
  };
  /* A new search shows its first match, unless the line in the address is one. */
  const shownFor = useRef("");
  useEffect(() => {
    if (matches && shownFor.current !== search) {
      shownFor.current = search;
      if (lines.length > 0 && !lines.includes(current ?? -1)) {
        goTo(lines[0]);
      }
    }
  });

  return (
    <>
      <div class="toolbar">
        <Search label={t("Search the log")} value={typed} onChange={setTyped} onEnter={step} />
        {search && (
          <>
            <IconButton
              icon="up"
              label={t("Previous match")}
              disabled={!lines.length}
              onClick={() => step(true)}
            />
            <IconButton
              icon="down"
              label={t("Next match")}
              disabled={!lines.length}
              onClick={() => step(false)}
            />
            <output class="muted">{matches && describeMatches(matches, current)}</output>
          </>
        )}
        <button
          class="last"
          aria-pressed={place.following}
          onClick={() => place.onFollow(!place.following)}
        >
          {t("Follow")}
        </button>
        <a class="button" href={API + withQuery(base, { ...which, download: "true" })} download>
          <Icon name="download" />
          {t("Download")}
        </a>
      </div>
      <LogView
        job={job.id}
        source={withQuery(`${base}/window`, which)}
        search={search}
        {...place}
      />
    </>
  );
}

export function Logs({ job }: { job: Job }) {
  const which = { attempt: useAttempt(job), worker: useRank(job) ?? 0 };
  return (
    <div class="logs grows">
      <div class="toolbar">
        <WorkerChooser job={job} />
        <AttemptChooser job={job} />
      </div>
      <OneLog key={`${which.attempt} ${which.worker}`} job={job} which={which} />
    </div>
  );
}
