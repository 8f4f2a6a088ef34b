import { useEffect, useState } from "preact/hooks";
import { asApiError, path, request, withQuery } from "../../api/client";
import { sentence, t } from "../../lib/i18n";
import { Code } from "../../ui/Code";
import { Page } from "../../ui/Page";
import { Empty } from "../../ui/States";

interface Opened {
  link: string;
  waiting: string | null;
}

function Failure({ job, message, retry }: { job: string; message: string; retry: () => void }) {
  const [problem = "", output] = message.split(/\. It printed:\n(.*)/s);
  return (
    <div role="alert">
      <Empty icon="warning" title={t("This app is not available")}>
        <p class="sentence">{sentence(problem)}</p>
        {output && <Code label={t("Output")}>{output}</Code>}
        <button onClick={retry}>{t("Try again")}</button>
        <a href={path`/jobs/${job}`}>{t("Job {id}", { id: job })}</a>
      </Empty>
    </div>
  );
}

/** Starts an app, and leaves for its origin with a ticket. An app's own sign-in page leads here. */
export function OpenApp({ job, app }: { job: string; app: string }) {
  const [waiting, setWaiting] = useState<string | null>(null);
  const [failure, setFailure] = useState<string | null>(null);
  useEffect(() => {
    let wanted = !failure;
    const given = new URLSearchParams(location.search);
    const query = { worker: given.get("worker"), path: given.get("path"), wait: 2 };
    const target = withQuery(path`/jobs/${job}/apps/${app}`, query);
    const ask = async () => {
      while (wanted) {
        const opened = await request<Opened>("POST", target);
        setWaiting(opened.waiting);
        if (wanted && !opened.waiting) {
          return location.replace(opened.link);
        }
      }
    };
    ask().catch((error: unknown) => setFailure(asApiError(error).message));
    return () => (wanted = false);
  }, [job, app, failure]);
  return (
    <Page title={t("Open {name}", { name: app })}>
      {failure ? (
        <Failure job={job} message={failure} retry={() => setFailure(null)} />
      ) : (
        <div role="status">
          <Empty icon="queue" title={t("Starting")}>
            {waiting && <p class="sentence">{sentence(waiting)}</p>}
          </Empty>
        </div>
      )}
    </Page>
  );
}
