import { useEffect, useRef, useState } from "preact/hooks";
import type { Job } from "../../api/types";
import { sentence, t } from "../../lib/i18n";
import { Empty } from "../../ui/States";
import { useRank, WorkerChooser } from "./choosers";

/** `onEnd` gets the words for why it ended. */
function Screen({ target, onEnd }: { target: string; onEnd: (why: string) => void }) {
  const frame = useRef<HTMLDivElement>(null);
  useEffect(() => {
    let left = false;
    let close: (() => void) | undefined;
    import("./terminal").then(
      ({ attach }) => {
        if (!left && frame.current) {
          close = attach(frame.current, target, ({ exit_code: code, error }) =>
            onEnd(
              code === undefined
                ? sentence(error ?? t("The connection broke."))
                : t("The shell exited with {code}.", { code }),
            ),
          );
        }
      },
      () => onEnd(t("The terminal could not be loaded. Reload the page.")),
    );
    return () => {
      left = true;
      close?.();
    };
  }, [target, onEnd]);
  return (
    <div class="terminal-frame grows">
      <div ref={frame} />
    </div>
  );
}

function Session({ job, rank }: { job: Job; rank: number }) {
  const [round, setRound] = useState(0);
  const [ending, setEnding] = useState<string>();
  const again = () => {
    setEnding(undefined);
    setRound(round + 1);
  };
  return (
    <>
      <div class="toolbar">
        <output class="muted">
          {ending ?? t("Leaving this tab ends the shell. Ctrl+Shift+Q moves the focus out of it.")}
        </output>
        {ending && job.state === "running" && <button onClick={again}>{t("Open another")}</button>}
      </div>
      <Screen key={round} target={`/jobs/${job.id}/exec?worker=${rank}`} onEnd={setEnding} />
    </>
  );
}

export function TerminalTab({ job }: { job: Job }) {
  const rank = useRank(job) ?? 0;
  /* What a shell showed stays in sight after its job has ended. */
  const openedIn = useRef<number>();
  if (job.state === "running") {
    openedIn.current = job.attempt;
  }
  return openedIn.current === undefined ? (
    <Empty title={t("A terminal needs the job to be running")} />
  ) : (
    <div class="logs grows">
      <div class="toolbar">
        <WorkerChooser job={job} />
      </div>
      <Session key={`${openedIn.current} ${rank}`} job={job} rank={rank} />
    </div>
  );
}
