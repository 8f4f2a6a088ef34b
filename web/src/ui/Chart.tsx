/** A line chart. A missing value is a gap in its line. */
import { useLayoutEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { type Amount, date, MISSING, number } from "../lib/format";
import { useSize } from "../lib/hooks";
import { t } from "../lib/i18n";
import { theme } from "../lib/preferences";
import { useStore } from "../lib/store";

export interface Line {
  label: string;
  /** The line goes on across one that is undefined. */
  values: (number | null | undefined)[];
}

export interface Scale {
  format: (value: Amount) => string;
  /** The axis reaches at least this far. */
  top?: number;
  /** Ticks fall on powers of two. */
  binary?: boolean;
  /** The axis need not begin at zero. */
  floats?: boolean;
}

interface Props {
  title: string;
  /** Seconds since 1970, or with `bySteps` a job's steps. */
  xs: number[];
  bySteps?: boolean;
  lines: readonly Line[];
  scale: Scale;
  note?: string;
}

const HEIGHT = 150;
const COLOURS = 8;
const POWERS_OF_TWO = Array.from({ length: 60 }, (_, power) => 2 ** power);

/** A reading between two gaps has no line to show it. */
function lonePoints(plot: uPlot, series: number): number[] {
  const points = [...Array.from(plot.data[series] ?? []).entries()].filter(
    ([, y]) => y !== undefined,
  );
  const has = (n: number) => points[n]?.[1] != null;
  return points.filter((_, n) => has(n) && !has(n - 1) && !has(n + 1)).map(([i]) => i);
}

/** Ticks may be closer than their labels can show. */
const withoutRepeats = (labels: string[]) =>
  labels.map((label, i) => (label === labels[i - 1] ? "" : label));

function timeLabels(_plot: uPlot, ticks: number[], _axis: number, _space: number, step: number) {
  const style = step < 60 ? "second" : step < 86400 ? "minute" : "day";
  /* Or the same hours would follow each other, day after day. */
  const beginsDay = (tick: number) => step >= 3600 && new Date(tick * 1000).getHours() === 0;
  return withoutRepeats(ticks.map((tick) => date(tick * 1000, beginsDay(tick) ? "day" : style)));
}

function axisWidth(_plot: uPlot, labels: string[] | null): number {
  return 14 + 6.5 * Math.max(3, ...(labels ?? []).map((label) => label.length));
}

function optionsFor({ lines, scale, bySteps }: Props, width: number): uPlot.Options {
  const styles = getComputedStyle(document.documentElement);
  const colour = (name: string) => styles.getPropertyValue(`--${name}`);
  const axis = {
    stroke: colour("muted"),
    font: `11px ${styles.fontFamily}`,
    ticks: { show: false },
  };
  const describeX = (x: number) => (bySteps ? number(x) : date(x * 1000, "full"));
  const fromZero: uPlot.Range.Function = (_plot, _min, max) => [
    0,
    Math.max(max, scale.top ?? 0) || 1,
  ];
  return {
    width,
    height: HEIGHT,
    padding: [8, 12, 0, 0],
    cursor: { y: false, drag: { x: false }, sync: { key: bySteps ? "steps" : "time" } },
    scales: { x: { time: !bySteps }, y: scale.floats ? {} : { range: fromZero } },
    axes: [
      {
        ...axis,
        size: 26,
        space: 56,
        grid: { show: false },
        values: bySteps ? (_plot, ticks) => ticks.map((tick) => number(tick)) : timeLabels,
      },
      {
        ...axis,
        size: axisWidth,
        space: 26,
        grid: { stroke: colour("line"), width: 1 },
        values: (_plot, ticks) => withoutRepeats(ticks.map((tick) => scale.format(tick))),
        ...(scale.binary && { incrs: POWERS_OF_TWO }),
      },
    ],
    series: [
      {
        label: bySteps ? t("Step") : t("Time"),
        value: (_plot, x: Amount) => (x == null ? MISSING : describeX(x)),
      },
      ...lines.map(({ label }, i): uPlot.Series => {
        const stroke = colour(`series-${i % COLOURS}`);
        return {
          label,
          stroke,
          width: 1.5,
          dash: i < COLOURS ? [] : [4, 3],
          fill: lines.length === 1 && !scale.floats ? `${stroke}1f` : undefined,
          points: { show: false, size: 4, fill: stroke, filter: lonePoints },
          value: (_plot, value: Amount) => scale.format(value),
        };
      }),
    ],
  };
}

export function Chart(props: Props) {
  const { title, xs, lines, scale, note } = props;
  const frame = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>();
  const latest = useRef(props);
  latest.current = props;
  const { width } = useSize(frame);
  const shape = [
    useStore(theme),
    width,
    props.bySteps,
    scale.top,
    ...lines.map((line) => line.label),
  ].join("\n");

  useLayoutEffect(() => {
    const target = frame.current;
    const made = target
      ? new uPlot(optionsFor(latest.current, target.clientWidth), [[]], target)
      : undefined;
    plot.current = made;
    return () => made?.destroy();
  }, [shape]);
  useLayoutEffect(() => plot.current?.setData([xs, ...lines.map((line) => line.values)]));

  const only = lines.length === 1 ? lines[0] : undefined;
  /* The newest period may not have had its reading yet. */
  const current = only && (only.values.at(-1) ?? only.values.at(-2));
  return (
    <figure class="chart" aria-label={title}>
      <figcaption>
        <h3>{title}</h3>
        <small>{note}</small>
        {only && <strong>{scale.format(current)}</strong>}
      </figcaption>
      <div ref={frame} />
    </figure>
  );
}
