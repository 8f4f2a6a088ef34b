/** Small things that stand within a line or a cell. */
import type { ComponentChildren } from "preact";
import { type Amount, date, MISSING, moment, relative } from "../lib/format";
import { useNow } from "../lib/hooks";
import type { Tone } from "./Page";

export function Badge({
  tone = "neutral",
  children,
}: {
  tone?: Tone;
  children: ComponentChildren;
}) {
  return <span class={`badge ${tone}`}>{children}</span>;
}

/** As a CSS width. */
export function share(part: Amount, whole: Amount): string {
  return `${part && whole ? Math.min((100 * part) / whole, 100) : 0}%`;
}

interface MeterProps {
  value: Amount;
  /** A paler bar behind the value: what is set aside, of which the value is in use. */
  reserved?: Amount;
  total: Amount;
  /** Says the same in words. */
  children: string;
}

export function Meter({ value, reserved, total, children }: MeterProps) {
  return (
    <span class="meter">
      <span class="bar" aria-hidden="true">
        <i class="reserved" style={{ width: share(reserved, total) }} />
        <i style={{ width: share(value, total) }} />
      </span>
      <span>{children}</span>
    </span>
  );
}

export function Moment({ time }: { time: string | null }) {
  return time ? (
    <time dateTime={time} title={date(time, "full")}>
      {moment(time)}
    </time>
  ) : (
    <>{MISSING}</>
  );
}

export function Relative({ time }: { time: string }) {
  return (
    <time dateTime={time} title={date(time, "full")}>
      {relative(time, useNow())}
    </time>
  );
}
