import { useState } from "preact/hooks";
import { asApiError, request } from "../../api/client";
import { t } from "../../lib/i18n";
import { navigate, useParameter } from "../../lib/router";
import { Code } from "../../ui/Code";
import { type Field, problemOf, type Values } from "../../ui/fields";
import { Fields, submitUnless } from "../../ui/Form";
import { nameField } from "../../ui/Listing";
import { Page, Panel } from "../../ui/Page";
import { specOf, withRemedy } from "../new-job/jobFields";
import { flagsOf, shellWord, wrapCommand } from "../new-job/spec";
import { useRehearsal, Verdict } from "../new-job/Verdict";
import { BudgetNotices } from "../usage/Budgets";
import { type Environment, pageOf } from "./environment";
import { useSettingsFields } from "./settingsFields";

export function NewEnvironment() {
  const [image] = useParameter("image");
  const [values, setValues] = useState<Values>({ image });
  const [busy, setBusy] = useState(false);
  const [refusal, setRefusal] = useState({ values, message: "" });
  const { usual, further } = useSettingsFields(values);
  const name = values.name?.trim() ?? "";
  const fields = [nameField(), ...usual, ...further];
  const spec = specOf([...usual, ...further], values, {});
  const rehearsal = useRehearsal(spec, "/environments/dry-run");
  const message = (refusal.values === values && refusal.message) || rehearsal.error?.message;
  const problem = message ? problemOf(fields, message) : undefined;

  const submit = async () => {
    setBusy(true);
    try {
      navigate(pageOf(await request<Environment>("POST", "/environments", { ...spec, name })));
    } catch (error) {
      setRefusal({ values, message: asApiError(error).message });
      setBusy(false);
    }
  };
  const group = (some: Field[]) => (
    <Fields fields={some} {...{ values, problem }} onChange={setValues} />
  );

  return (
    <Page title={t("New environment")}>
      <BudgetNotices />
      <form class="columns" onSubmit={submitUnless(busy, submit)}>
        <div class="stack">
          <Panel title={t("Settings")}>{group([nameField(), ...usual])}</Panel>
          <details class="panel">
            <summary>{t("More options")}</summary>
            <div class="panel-body">{group(further)}</div>
          </details>
        </div>
        <div class="stack sticky">
          <Verdict
            {...{ rehearsal, problem, fields, busy }}
            submitLabel={t("Create")}
            onRemedy={(flags) => setValues(withRemedy(values, flags))}
          />
          <Panel title={t("As a command")}>
            <Code label={t("As a command")}>
              {wrapCommand(`berth env create ${shellWord(name || "NAME")}`, flagsOf(spec))}
            </Code>
          </Panel>
        </div>
      </form>
    </Page>
  );
}
