/** Several jobs' curves, in one chart for each name. */
import { asApiError, get } from "../../api/client";
import { useQuery } from "../../api/query";
import type { Curve, Page } from "../../api/types";
import { significant } from "../../lib/format";
import { t } from "../../lib/i18n";
import { Chart } from "../../ui/Chart";

const OVERLAID_MAX = 16;
const POINTS = 200;

export interface Trace {
  job: number;
  label: string;
}

/** A job that has been removed meanwhile has none. */
async function curvesOf(job: string): Promise<Curve[]> {
  try {
    return (await get<Page<Curve>>(`/jobs/${job}/curves?points=${POINTS}`)).items;
  } catch (error) {
    if (asApiError(error).code === "not_found") {
      return [];
    }
    throw error;
  }
}

async function readAll(target: string): Promise<Record<string, Curve[] | undefined>> {
  const jobs = target.split(" ").slice(1);
  return Object.fromEntries(
    await Promise.all(jobs.map(async (job) => [job, await curvesOf(job)] as const)),
  );
}

/** The jobs ran at different times, so without steps a curve goes by its points' places. */
const byStep = (curve: Curve) =>
  new Map(curve.values.map((value, i) => [curve.steps[i] ?? i + 1, value]));

function OverlaidChart({ name, curves }: { name: string; curves: [label: string, Curve][] }) {
  const points = curves.map(([label, curve]) => ({ label, at: byStep(curve) }));
  const xs = [...new Set(points.flatMap(({ at }) => [...at.keys()]))].sort((a, b) => a - b);
  return (
    <Chart
      title={name}
      note={t("by step")}
      xs={xs}
      bySteps
      lines={points.map(({ label, at }) => ({ label, values: xs.map((x) => at.get(x)) }))}
      scale={{ format: significant, floats: true }}
    />
  );
}

interface Props {
  traces: readonly Trace[];
  /** The curve that comes first. */
  first?: string | null;
  isLive: boolean;
}

export function Overlay({ traces, first, isLive }: Props) {
  const shown = traces.slice(0, OVERLAID_MAX);
  const target = ["curves", ...shown.map(({ job }) => job)].join(" ");
  const topics = isLive ? (["jobs", "samples"] as const) : (["jobs"] as const);
  const all = useQuery(target, topics, { read: readAll, keep: true }).data ?? {};
  const named = new Map<string, [string, Curve][]>();
  for (const { job, label } of shown) {
    for (const curve of all[job] ?? []) {
      named.set(curve.name, [...(named.get(curve.name) ?? []), [label, curve]]);
    }
  }
  const charts = [...named].sort(([a], [b]) => Number(b === first) - Number(a === first));
  return (
    <div class="charts fit">
      {charts.map(([name, curves]) => (
        <OverlaidChart key={name} {...{ name, curves }} />
      ))}
    </div>
  );
}
