import { API, request } from "../../api/client";
import { useQuery } from "../../api/query";
import type { Job } from "../../api/types";
import { exactDuration } from "../../lib/format";
import { t } from "../../lib/i18n";
import { navigate } from "../../lib/router";
import { Icon } from "../../ui/Icon";
import { type Action, Buttons, editAction } from "../../ui/Listing";
import { Badge } from "../../ui/Marks";
import { Page } from "../../ui/Page";
import { sectionsAt } from "../../ui/Sections";
import { Awaiting } from "../../ui/States";
import { checkJob } from "../cluster/CheckReport";
import { pageOf } from "../environments/environment";
import { isFinished, priorityOptions, StateBadge } from "../jobs/marks";
import {
  CLONE,
  DELETE,
  HOLD,
  type Operation,
  perform,
  RELEASE,
  RESTART,
  STOP,
} from "../jobs/operations";
import { registration } from "../models/register";
import { SpecViews } from "../new-job/SpecViews";
import { saveAsTemplate } from "../templates/template";
import { Checkpoints } from "./Checkpoints";
import { JobCharts } from "./JobCharts";
import { Logs } from "./Logs";
import { Overview } from "./Overview";
import { openSharing } from "./Sharing";
import { TerminalTab } from "./TerminalTab";
import { Workers } from "./Workers";

function changeLimits(job: Job): void {
  const fields = [
    { key: "time", label: t("Time limit"), placeholder: "4h" },
    { key: "priority", label: t("Priority"), options: priorityOptions() },
  ];
  const time = job.time_limit_s && exactDuration(job.time_limit_s);
  editAction(t("job {id}", { id: job.id }), `/jobs/${job.id}`, fields, {
    time,
    priority: job.priority,
  })[1]();
}

/* The page leaves first, so that it does not ask for the job once that has gone. */
const DELETE_AND_LEAVE: Operation = {
  ...DELETE,
  run: (job) => {
    navigate("/jobs");
    return request("DELETE", `/jobs/${job.id}`);
  },
};

function reuseActions(job: Job): Action[] {
  return [
    CLONE.allows(job) && !job.spec.slurm && [t("Save as template"), () => saveAsTemplate(job.id)],
    !!job.started_at && registration(t("Register as model"), { job: `${job.id}` }),
  ];
}

function Actions({ job }: { job: Job }) {
  const mayOperate = job.access !== "view";
  const button = (operation: Operation) =>
    operation.allows(job) && (
      <button onClick={() => perform(operation, [job])}>{t(operation.label)}</button>
    );
  return (
    <>
      {job.environment && job.access === "own" && (
        <a class="button" href={pageOf({ user: job.user, name: job.environment })}>
          {t("Environment")}
        </a>
      )}
      {[STOP, HOLD, RELEASE, RESTART].map(button)}
      {mayOperate && job.state === "running" && (
        <button onClick={() => checkJob(job.id)}>{t("Run checks")}</button>
      )}
      {CLONE.allows(job) && (
        <a class="button" href={`/jobs/new?from=${job.id}`}>
          {t("Clone")}
        </a>
      )}
      {mayOperate && <Buttons actions={reuseActions(job)} />}
      {mayOperate && !isFinished(job) && (
        <button onClick={() => changeLimits(job)}>{t("Edit")}</button>
      )}
      {job.access === "own" && <button onClick={() => openSharing(job.id)}>{t("Share")}</button>}
      {mayOperate && job.started_at && !job.spec.workdir && (
        <a class="button" href={`${API}/jobs/${job.id}/files`} download={`job-${job.id}.tar`}>
          <Icon name="download" />
          {t("Files")}
        </a>
      )}
      {button(DELETE_AND_LEAVE)}
    </>
  );
}

export function JobPage({ id, tab }: { id: number; tab: string }) {
  const query = useQuery<Job>(`/jobs/${id}`, [`job:${id}`, "jobs", "samples"]);
  const job = query.data;
  if (!job) {
    return (
      <Page title={t("Job {id}", { id })}>
        <Awaiting query={query} />
      </Page>
    );
  }
  const sections = sectionsAt(`/jobs/${id}`, tab, [
    { name: "", label: t("Overview"), content: <Overview job={job} /> },
    { name: "logs", label: t("Logs"), content: <Logs job={job} />, fills: true },
    { name: "charts", label: t("Charts"), content: <JobCharts job={job} /> },
    { name: "workers", label: t("Workers"), content: <Workers job={job} /> },
    !job.environment && {
      name: "checkpoints",
      label: t("Checkpoints"),
      content: <Checkpoints job={job} />,
    },
    job.access !== "view" && {
      name: "terminal",
      label: t("Terminal"),
      content: <TerminalTab job={job} />,
      fills: true,
    },
    {
      name: "spec",
      label: t("Spec"),
      content: (
        <div class="columns even">
          <SpecViews spec={job.spec} />
        </div>
      ),
    },
  ]);
  const aside = (
    <>
      <span class="muted">{t("Job {id}", { id })}</span>
      <StateBadge {...job} />
      {job.simulated && <Badge>{t("Simulated")}</Badge>}
    </>
  );
  return <Page title={job.name} aside={aside} actions={<Actions job={job} />} {...sections} />;
}
