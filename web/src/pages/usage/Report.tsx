import { download, withQuery } from "../../api/client";
import { useQuery } from "../../api/query";
import { useMe } from "../../api/session";
import { type Amount, duration, MISSING, number, percent } from "../../lib/format";
import { t } from "../../lib/i18n";
import { useChoice, useParameter } from "../../lib/router";
import { Segments } from "../../ui/Controls";
import { textColumn } from "../../ui/Listing";
import { Meter } from "../../ui/Marks";
import { Facts, Panel } from "../../ui/Page";
import { Empty, Loaded } from "../../ui/States";
import { type Column, Table } from "../../ui/Table";
import {
  type Figures,
  hours,
  hundredths,
  SIZE_KEYS,
  type UsageLine,
  type UsageReport,
} from "./usage";
import { UsageCharts } from "./UsageCharts";

const DIVISIONS = ["user", "group", "pool"] as const;
const IDLEST_SHOWN = 20;

function figure(
  title: string,
  key: keyof Figures,
  format: (value: Amount) => string = hours,
  minor = false,
): Column<UsageLine> {
  const sortBy = (line: UsageLine) => line[key] ?? -1;
  return { title, cell: (line) => format(line[key]), sortBy, kind: "number", minor };
}

function lineColumns(total: Figures): Column<UsageLine>[] {
  const share = (line: UsageLine) => (
    <Meter value={line.gpu_hours} total={total.gpu_hours}>
      {hours(line.gpu_hours)}
    </Meter>
  );
  return [
    { title: t("GPU hours"), cell: share, sortBy: (line) => line.gpu_hours },
    figure(t("Actually used"), "gpu_hours_used"),
    figure(t("CPU hours"), "cpu_hours"),
    figure(t("Memory, GiB-hours"), "memory_gib_hours", hours, true),
    figure(t("Storage, GiB-hours"), "storage_gib_hours", hours, true),
    figure(t("Jobs"), "jobs", number),
    figure(t("Success rate"), "success_rate", (rate) => percent(hundredths(rate)), true),
    figure(t("Mean wait"), "mean_wait_s", duration, true),
  ];
}

function JobSizes({ total }: { total: Figures }) {
  const labels = ["0", "< 1", "1", "2–4", "5–8", "> 8"];
  return (
    <Panel title={t("Jobs by their number of GPUs")}>
      <Facts
        facts={SIZE_KEYS.map((key, i) => [
          labels[i] ?? "",
          <Meter key={key} value={total[key]} total={total.jobs}>
            {number(total[key])}
          </Meter>,
        ])}
      />
    </Panel>
  );
}

function Idlest({ filters }: { filters: Record<string, string> }) {
  const target = withQuery("/usage", { ...filters, by: "job", order: "idle", limit: IDLEST_SHOWN });
  const query = useQuery<UsageReport>(target, ["jobs"]);
  const title = t("Most idle allocations");
  const me = useMe();
  /* A group's owner sees what its members' jobs have used, but not the jobs. */
  const link = ({ job, name, user }: UsageLine) => {
    const text = `${job} ${name ?? ""}`;
    return me.isAdministrator || user === me.name ? <a href={`/jobs/${job}`}>{text}</a> : text;
  };
  return (
    <Panel title={title} flush>
      <Loaded query={query}>
        {({ items }) => (
          <Table
            label={title}
            columns={[
              { title: t("Job"), cell: link, kind: "prose" },
              textColumn(t("User"), (line: UsageLine) => line.user ?? MISSING),
              figure(t("GPU hours"), "gpu_hours"),
              figure(t("Idle GPU hours"), "gpu_hours_idle"),
              figure(t("Idle CPU hours"), "cpu_hours_idle", hours, true),
            ]}
            rows={items}
            keyOf={(line) => line.job ?? 0}
            empty={<Empty title={t("No job was measured in this period")} />}
          />
        )}
      </Loaded>
    </Panel>
  );
}

function DayField({ name, label }: { name: string; label: string }) {
  const [day, setDay] = useParameter(name);
  return (
    <label class="actions">
      {label}
      <input type="date" value={day} onChange={(event) => setDay(event.currentTarget.value)} />
    </label>
  );
}

export function Report() {
  const [by, setBy] = useChoice("by", DIVISIONS);
  const filters = { since: useParameter("since")[0], until: useParameter("until")[0] };
  const target = withQuery("/usage", { ...filters, by });
  const query = useQuery<UsageReport>(target, ["jobs"]);
  const titles = { user: t("User"), group: t("Group"), pool: t("Pool") };
  return (
    <>
      <div class="toolbar">
        <Segments
          label={t("Divide by")}
          value={by}
          options={DIVISIONS.map((division) => [division, titles[division]] as const)}
          onChange={setBy}
        />
        <DayField name="since" label={t("First day")} />
        <DayField name="until" label={t("Before")} />
        <small>{!filters.since && t("From the start of the month")}</small>
        <button class="last" onClick={() => download(`${target}&format=csv`)}>
          {t("Export CSV")}
        </button>
      </div>
      <Loaded query={query}>
        {(report) => (
          <>
            <div class="panel">
              <Table
                label={t("Usage")}
                columns={[
                  textColumn(titles[by], (line: UsageLine) => line[by] ?? MISSING),
                  ...lineColumns(report.total),
                ]}
                rows={report.items}
                keyOf={(line) => line[by] ?? ""}
                empty={<Empty title={t("Nothing was allocated in this period")} />}
              />
            </div>
            <UsageCharts {...{ filters, report }} />
            <div class="columns">
              <Idlest filters={filters} />
              <JobSizes total={report.total} />
            </div>
          </>
        )}
      </Loaded>
    </>
  );
}
