import { path, withQuery } from "../../api/client";
import { useQuery } from "../../api/query";
import type { Job } from "../../api/types";
import { t } from "../../lib/i18n";
import { openForm } from "../../ui/Dialog";
import { Icon } from "../../ui/Icon";
import { Panel } from "../../ui/Page";
import { isFinished } from "../jobs/marks";

interface App {
  name: string;
  title: string;
  viewer: boolean;
}

const addressOf = (job: Job, app: string) => path`/open/${job.id}/${app}`;

function askForPort(job: Job): void {
  const port = {
    key: "port",
    label: t("Port"),
    hint: t("On which a program of yours listens, such as 8000"),
    required: true,
  };
  const worker = { key: "worker", label: t("Worker"), placeholder: "0" };
  openForm({
    title: t("Open a port"),
    fields: job.worker_count > 1 ? [port, worker] : [port],
    submitLabel: t("Open"),
    onSubmit: (values) => {
      const address = addressOf(job, values.port?.trim() ?? "");
      open(withQuery(address, { worker: values.worker?.trim() }), "_blank", "noopener");
      return Promise.resolve();
    },
  });
}

/** What can be opened in a job, or in the environment that it runs. Each gets a tab of its own. */
export function AppsPanel({ job }: { job: Job }) {
  const apps = useQuery<{ items: App[] }>("/apps", []).data?.items;
  const runs = job.state === "running";
  const hasLeftFiles = isFinished(job) && job.started_at && !job.environment;
  const offered = apps?.filter((app) => runs || (hasLeftFiles && app.viewer));
  return offered && (runs || offered.length > 0) && job.access !== "view" ? (
    <Panel title={t("Apps")}>
      <div class="apps">
        {offered.map((app) => (
          <a
            key={app.name}
            class="button"
            href={addressOf(job, app.name)}
            target="_blank"
            rel="noopener"
          >
            <Icon name="leave" />
            {app.title}
          </a>
        ))}
        {runs && <button onClick={() => askForPort(job)}>{t("Open a port")}</button>}
      </div>
    </Panel>
  ) : null;
}
