/** One log of any length. Only the lines in sight are fetched and drawn. */
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { withQuery } from "../../api/client";
import { useQuery } from "../../api/query";
import type { LogWindow } from "../../api/types";
import { piecesOf } from "../../lib/ansi";
import { bytes } from "../../lib/format";
import { t } from "../../lib/i18n";
import { stretchAround, useScroller } from "../../ui/scroller";
import { Awaiting, Empty } from "../../ui/States";

const LINE_HEIGHT = 19;
const FETCH_STEP = 150;
const TAIL_LINES = 400;

function marked(text: string, search: RegExp | null): ComponentChildren {
  return search
    ? text.split(search).map((part, i) => (i % 2 ? <mark key={i}>{part}</mark> : part))
    : text;
}

function drawText(line: string, search: RegExp | null): ComponentChildren {
  return piecesOf(line).map(({ text, colour, bold }, i) => (
    <span key={i} class={`${colour === undefined ? "" : `ansi-${colour}`} ${bold ? "bold" : ""}`}>
      {marked(text, search)}
    </span>
  ));
}

interface Props {
  job: number;
  /** The window's route, with the attempt and the worker. */
  source: string;
  search: string;
  /** A line to bring into sight and mark. It is a new object each time that is wanted. */
  focus: { line: number } | null;
  following: boolean;
  onFollow: (following: boolean) => void;
}

export function LogView({ job, source, search, focus, following, onFollow }: Props) {
  const [total, setTotal] = useState(0);
  const scroller = useScroller(total, LINE_HEIGHT);
  const { offset, count } = stretchAround(scroller.first, scroller.end, FETCH_STEP);
  const wanted = following ? { count: TAIL_LINES } : { line: offset, count: Math.min(count, 1000) };
  const query = useQuery<LogWindow>(withQuery(source, wanted), [`job:${job}`], { keep: true });
  const log = query.data;
  if (log && log.total !== total) {
    setTotal(log.total);
  }

  const latest = useRef(scroller);
  latest.current = scroller;
  const target = following ? total : focus?.line;
  const hasLines = total > 0;
  useLayoutEffect(() => {
    if (target !== undefined) {
      latest.current.reveal(target);
    }
  }, [target, focus, hasLines]);

  /* Scrolling up leaves the end, and coming back down to it follows again. */
  const lastTop = useRef(0);
  const onScroll = ({ currentTarget: view }: { currentTarget: HTMLElement }) => {
    const atEnd = view.scrollHeight - view.scrollTop - view.clientHeight < LINE_HEIGHT;
    if (atEnd ? view.scrollTop > lastTop.current && !focus : view.scrollTop < lastTop.current) {
      onFollow(atEnd);
    }
    lastTop.current = view.scrollTop;
    scroller.outer.onScroll();
  };

  const pattern = search
    ? new RegExp(`(${search.replace(/[.*+?^${}()|[\]\\]/g, "\\$&")})`, "i")
    : null;
  const textAt = (index: number) => log?.lines[index - log.line];
  const drawLine = (index: number) => (
    <div
      key={index}
      class={`line ${index === focus?.line ? "current" : ""} ${textAt(index) === undefined ? "absent" : ""}`}
      data-number={index + 1}
      style={{ height: LINE_HEIGHT }}
    >
      {log?.dropped?.line === index ? (
        <em>
          {t("{size} of output was dropped here, since the log passed its limit", {
            size: bytes(log.dropped.bytes),
          })}
        </em>
      ) : (
        drawText(textAt(index) ?? "", pattern)
      )}
    </div>
  );

  return (
    <div class="panel grows">
      <div
        class="scroller log"
        role="region"
        aria-label={t("Log")}
        {...scroller.outer}
        onScroll={onScroll}
      >
        <div class="extent" style={{ ...scroller.extent, "--digits": String(total).length }}>
          <div style={scroller.rows}>{scroller.indexes.map(drawLine)}</div>
        </div>
        {!log && <Awaiting query={query} />}
        {log?.total === 0 && (
          <Empty title={log.complete ? t("It printed nothing") : t("No output yet")} />
        )}
      </div>
      <footer>{log && t("{count} line|{count} lines", { count: log.total })}</footer>
    </div>
  );
}
