/** The form that makes a service, and that rolls out a change to one. */
import { useState } from "preact/hooks";
import { asApiError, request } from "../../api/client";
import { useQuery } from "../../api/query";
import type { Info, Json, Spec } from "../../api/types";
import { sentence, t } from "../../lib/i18n";
import { navigate, useParameter } from "../../lib/router";
import { Code } from "../../ui/Code";
import { type Field, type Problem, problemOf, type Values } from "../../ui/fields";
import { Fields, submitUnless } from "../../ui/Form";
import { nameField } from "../../ui/Listing";
import { Page, Panel } from "../../ui/Page";
import { Notice } from "../../ui/States";
import { CodePicker, type Upload } from "../new-job/CodePicker";
import { specOf } from "../new-job/jobFields";
import { commandWords, flagsOf, shellWord, wrapCommand } from "../new-job/spec";
import { BudgetNotices } from "../usage/Budgets";
import { pageOf, type Service, targetOf } from "./service";
import { settingsOf, termsFields, useServiceFields } from "./serviceFields";

function asCommand({ name, args, ...spec }: Spec): string {
  const words = commandWords(spec.command ?? args).map(shellWord);
  const program = words.length > 0 ? [["--", ...words].join(" ")] : [];
  const beginning = `berth service create ${shellWord(typeof name === "string" ? name : "NAME")}`;
  return wrapCommand(beginning, [...flagsOf(spec), ...program]);
}

/** The settings that the form has no field for stay as they are. */
function unshown(spec: Spec, fields: readonly Field[]): [string, Json][] {
  const managed = ["command", "args", "port", "snapshot", ...fields.map(({ key }) => key)];
  return Object.entries(spec).filter(([key]) => !managed.includes(key));
}

export function ServiceForm({ service, model }: { service?: Service; model?: string }) {
  const info = useQuery<Info>("/info", []).data;
  const original = service?.spec ?? {};
  const [values, setValues] = useState<Values>(
    service ? settingsOf(original, service.preset) : { model, preset: "onnx" },
  );
  const [upload, setUpload] = useState<Upload | null>(
    typeof original.snapshot === "string"
      ? { snapshot: original.snapshot, description: t("The code that it has now") }
      : null,
  );
  const [busy, setBusy] = useState(false);
  const [problem, setProblem] = useState<Problem>();
  const { server, resources, further } = useServiceFields(info, values);
  const [naming, terms] = service ? [[], []] : [[nameField()], termsFields()];
  const fields = [...naming, ...server, ...resources, ...terms, ...further];
  const spec = {
    ...Object.fromEntries(unshown(original, fields)),
    ...specOf(fields, values, original),
  };
  if (upload && !spec.workdir) {
    spec.snapshot = upload.snapshot;
  }

  const submit = async () => {
    setBusy(true);
    try {
      const saved = await (service
        ? request<Service>("PATCH", `${targetOf(service)}?replace=true`, spec)
        : request<Service>("POST", "/services", spec));
      navigate(pageOf(saved));
    } catch (error) {
      setProblem(problemOf(fields, asApiError(error).message));
      setBusy(false);
    }
  };
  const group = (some: readonly Field[]) => (
    <Fields fields={some} {...{ values, problem }} onChange={setValues} />
  );

  return (
    <form class="columns" onSubmit={submitUnless(busy, submit)}>
      <div class="stack">
        <Panel title={t("What to serve")}>
          {group([...naming, ...server])}
          {!values.preset && !spec.workdir && (
            <CodePicker {...{ info, upload, busy }} onChange={setUpload} onBusy={setBusy} />
          )}
        </Panel>
        <Panel title={t("For each replica")}>{group(resources)}</Panel>
        {!service && <Panel title={t("Scaling")}>{group(terms)}</Panel>}
        <details class="panel" open={further.some(({ key }) => key === problem?.key) || undefined}>
          <summary>{t("More options")}</summary>
          <div class="panel-body">{group(further)}</div>
        </details>
      </div>
      <div class="stack sticky">
        <Panel title={service ? t("Rolling update") : t("As a command")}>
          {service ? (
            <p>
              {t("Replicas are replaced one at a time. If the new ones fail, the old ones stay.")}
            </p>
          ) : (
            <Code label={t("As a command")}>{asCommand(spec)}</Code>
          )}
          {problem && !problem.key && <Notice tone="bad">{sentence(problem.message)}</Notice>}
          <footer>
            <button class="primary" aria-busy={busy}>
              {service ? t("Roll out") : t("Create")}
            </button>
          </footer>
        </Panel>
      </div>
    </form>
  );
}

export function NewService() {
  const [model] = useParameter("model");
  return (
    <Page title={t("New service")}>
      <BudgetNotices />
      <ServiceForm model={model} />
    </Page>
  );
}
