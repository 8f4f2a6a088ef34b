/** The numbers that a job has reported of itself. */
import { useQuery } from "../../api/query";
import type { Curve, Job, Page } from "../../api/types";
import { significant } from "../../lib/format";
import { t } from "../../lib/i18n";
import { Chart } from "../../ui/Chart";

/** Against steps where they are known and only go forward, and otherwise against time. */
function CurveChart({ curve }: { curve: Curve }) {
  const steps = curve.steps.filter((step) => step !== null);
  const rise =
    steps.every((step, i) => step >= (steps[i - 1] ?? step)) && steps[0] !== steps.at(-1);
  const bySteps = rise && steps.length === curve.values.length;
  return (
    <Chart
      title={curve.name}
      note={bySteps ? t("by step") : undefined}
      xs={bySteps ? steps : curve.times}
      bySteps={bySteps}
      lines={[{ label: curve.name, values: curve.values }]}
      scale={{ format: significant, floats: true }}
    />
  );
}

export function Curves({ job, most }: { job: Job; most?: number }) {
  const topics = job.finished_at ? (["jobs"] as const) : (["jobs", "samples"] as const);
  const curves = useQuery<Page<Curve>>(`/jobs/${job.id}/curves`, topics).data?.items ?? [];
  const isLoss = (curve: Curve) => Number(/loss/i.test(curve.name));
  const lossesFirst = [...curves].sort((a, b) => isLoss(b) - isLoss(a));
  return curves.length > 0 ? (
    <div class="charts fit">
      {lossesFirst.slice(0, most).map((curve) => (
        <CurveChart key={curve.name} curve={curve} />
      ))}
    </div>
  ) : null;
}
