import { useEffect, useMemo, useState } from "preact/hooks";
import { asApiError, session } from "../../api/client";
import { useQuery } from "../../api/query";
import { useMe } from "../../api/session";
import type { Info, Job, Spec } from "../../api/types";
import { t } from "../../lib/i18n";
import { navigate, useParameter } from "../../lib/router";
import { type Field, problemOf, type Values } from "../../ui/fields";
import { Fields, submitUnless } from "../../ui/Form";
import { Page, Panel } from "../../ui/Page";
import { Loaded, Notice } from "../../ui/States";
import { BudgetNotices } from "../usage/Budgets";
import { CodePicker, type Upload } from "./CodePicker";
import { specOf, useJobFields, valuesFrom, withRemedy } from "./jobFields";
import { SpecViews } from "./SpecViews";
import { submitJob, withoutCode } from "./submission";
import { useRehearsal, Verdict } from "./Verdict";

/** What was typed survives a visit to another page, and a session that ran out. */
const drafts = new Map<string, { values: Values; upload: Upload | null }>();

function useDraft(original: Spec, from?: Job) {
  const key = JSON.stringify([
    session.value?.user,
    from ? [from.id, original.resume_from] : original,
  ]);
  const inherited = typeof original.snapshot === "string" &&
    from && {
      snapshot: original.snapshot,
      description: t("The code of job {id}", { id: from.id }),
    };
  const [values, setValues] = useState(drafts.get(key)?.values ?? valuesFrom(original));
  const [upload, setUpload] = useState(
    drafts.has(key) ? (drafts.get(key)?.upload ?? null) : inherited || null,
  );
  useEffect(() => void drafts.set(key, { values, upload }), [key, values, upload]);
  return { values, setValues, upload, setUpload, discard: () => drafts.delete(key) };
}

/** A page has crypto.randomUUID() only on HTTPS and on loopback. */
const randomKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

function JobForm({ original, from }: { original: Spec; from?: Job }) {
  const info = useQuery<Info>("/info", []).data;
  const { values, setValues, upload, setUpload, discard } = useDraft(original, from);
  const [busy, setBusy] = useState(false);
  const fields = useJobFields(info, values, original);
  const spec = specOf(fields.all, values, original);
  if (upload && !spec.workdir) {
    spec.snapshot = upload.snapshot;
  }
  const rehearsal = useRehearsal({ command: ["true"], ...withoutCode(spec) }, "/jobs/dry-run");
  const specText = JSON.stringify(spec);
  /* Pressing the button again after a lost answer must not make a second job. */
  const attempt = useMemo(() => ({ key: randomKey(), specText }), [specText]);
  const [refusal, setRefusal] = useState({ key: "", message: "" });
  const message = refusal.key === attempt.key ? refusal.message : rehearsal.error?.message;
  const problem = message === undefined ? undefined : problemOf(fields.all, message);

  const submit = async () => {
    setBusy(true);
    try {
      const job = await submitJob(spec, attempt.key, from);
      discard();
      navigate(`/jobs/${job.id}`);
    } catch (error) {
      setRefusal({ key: attempt.key, message: asApiError(error).message });
      setBusy(false);
    }
  };
  const group = (some: readonly Field[]) => (
    <Fields fields={some} {...{ values, problem }} onChange={setValues} />
  );
  const [startsOpen] = useState(fields.further.some(({ key }) => values[key]));

  return (
    <form class="columns" onSubmit={submitUnless(busy, submit)}>
      <div class="stack">
        <Panel title={t("What to run")}>
          {group(fields.basics)}
          {!spec.workdir && !spec.slurm && (
            <CodePicker {...{ info, upload, busy }} onChange={setUpload} onBusy={setBusy} />
          )}
        </Panel>
        <Panel title={t("Resources")}>{group(fields.resources)}</Panel>
        <Panel title={t("Scheduling")}>{group(fields.scheduling)}</Panel>
        <details class="panel" open={startsOpen}>
          <summary>{t("More options")}</summary>
          <div class="panel-body">{group(fields.further)}</div>
        </details>
      </div>
      <div class="stack sticky">
        <Verdict
          {...{ rehearsal, problem, busy }}
          fields={fields.all}
          submitLabel={t("Submit")}
          onRemedy={(flags) => setValues(withRemedy(values, flags))}
        />
        {spec.slurm ? (
          <Notice tone="info">
            {from?.access === "view"
              ? t("It runs the same batch script, without the variables of whoever submitted that.")
              : t(
                  "It runs the same batch script with the same variables. The command gives its arguments.",
                )}
          </Notice>
        ) : (
          <SpecViews spec={spec} />
        )}
      </div>
    </form>
  );
}

const without = (spec: Spec, keys: readonly string[]): Spec =>
  Object.fromEntries(Object.entries(spec).filter(([key]) => !keys.includes(key)));

/** When the original could start was its own affair, and so was its group if it is another's. */
function inheritedSpec(job: Job, me: string): Spec {
  const own = [
    "after",
    "after_success",
    "after_failure",
    "begin",
    ...(job.user === me ? [] : ["group", "priority"]),
  ];
  const slurm = job.spec.slurm as Spec | undefined;
  return {
    ...without(job.spec, own),
    ...(slurm && { slurm: without(slurm, ["dependency", "hold"]) }),
  };
}

export function NewJob() {
  const me = useMe();
  const [from] = useParameter("from");
  const [environment] = useParameter("from_env");
  const [dataset] = useParameter("dataset");
  const [model] = useParameter("model");
  const [checkpoint] = useParameter("resume_from");
  const given = {
    ...(environment && { from_env: environment }),
    ...(dataset && { dataset }),
    ...(model && { model }),
  };
  const isClone = /^\d+$/.test(from);
  const original = useQuery<Job>(isClone ? `/jobs/${from}` : null, []);
  return (
    <Page
      title={isClone ? t("Clone job {id}", { id: from }) : t("New job")}
      actions={
        <a class="button" href="/jobs/batch">
          {t("Several jobs")}
        </a>
      }
    >
      <BudgetNotices />
      {isClone ? (
        <Loaded query={original}>
          {(job) => (
            <JobForm
              key={job.id}
              original={{
                ...inheritedSpec(job, me.name),
                ...(checkpoint && { resume_from: checkpoint }),
              }}
              from={job}
            />
          )}
        </Loaded>
      ) : (
        <JobForm key={JSON.stringify(given)} original={given} />
      )}
    </Page>
  );
}
