import { withQuery } from "../../api/client";
import { useQuery } from "../../api/query";
import { duration, number } from "../../lib/format";
import { t } from "../../lib/i18n";
import { Chart } from "../../ui/Chart";
import { Loaded } from "../../ui/States";
import { type Figures, hours, type UsageReport } from "./usage";

const DAY_MS = 86_400_000;

/** A shorter axis would have ticks that its figures cannot tell apart. */
const HOURS = { format: hours, top: 0.01 };

interface Props {
  filters: Record<string, string>;
  report: UsageReport;
}

/** The period of `report`, by the hour, the day or the month. */
export function UsageCharts({ filters, report }: Props) {
  const days = (Date.parse(report.until) - Date.parse(report.since)) / DAY_MS;
  const by = days <= 3 ? "hour" : days <= 370 ? "day" : "month";
  const note = { hour: t("per hour"), day: t("per day"), month: t("per month") }[by];
  const query = useQuery<UsageReport>(withQuery("/usage", { ...filters, by }), ["jobs"]);
  return (
    <Loaded query={query}>
      {({ items }) => {
        const xs = items.map(({ start = "" }) => Date.parse(start) / 1000);
        const line = (label: string, key: keyof Figures) => ({
          label,
          values: items.map((item) => item[key]),
        });
        const common = { xs, note, scale: HOURS };
        const compared = (title: string, key: "gpu_hours" | "cpu_hours" | "memory_gib_hours") => (
          <Chart
            {...common}
            title={title}
            lines={[line(t("Allocated"), key), line(t("Actually used"), `${key}_used`)]}
          />
        );
        return (
          <div class="charts">
            {compared(t("GPU hours"), "gpu_hours")}
            {compared(t("CPU hours"), "cpu_hours")}
            {compared(t("Memory, GiB-hours"), "memory_gib_hours")}
            <Chart
              {...common}
              title={t("Storage, GiB-hours")}
              lines={[line(t("Volumes"), "storage_gib_hours")]}
            />
            <Chart
              {...common}
              title={t("Jobs")}
              scale={{ format: number, top: 4 }}
              lines={[
                line(t("All"), "jobs"),
                line(t("Succeeded"), "succeeded"),
                line(t("Failed"), "failed"),
              ]}
            />
            <Chart
              {...common}
              title={t("Mean wait")}
              scale={{ format: duration, top: 10 }}
              lines={[line(t("Mean wait"), "mean_wait_s")]}
            />
          </div>
        );
      }}
    </Loaded>
  );
}
