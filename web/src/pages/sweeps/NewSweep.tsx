import { useState } from "preact/hooks";
import { asApiError, path, request } from "../../api/client";
import { useNames, useQuery } from "../../api/query";
import { useSettled } from "../../lib/hooks";
import { sentence, t } from "../../lib/i18n";
import { navigate, useParameter } from "../../lib/router";
import { asOptions, FileButton, Segments } from "../../ui/Controls";
import { bodyOf, type Field, type Problem, problemOf, type Values } from "../../ui/fields";
import { Fields, submitUnless } from "../../ui/Form";
import { nameField } from "../../ui/Listing";
import { Page, Panel } from "../../ui/Page";
import { Notice } from "../../ui/States";
import type { TemplateVersion } from "../templates/template";
import { concurrencyField, goalFields, type Sweep } from "./sweep";

type Search = Sweep["search"];

function valueFields(search: Search, names: string[]): Field[] {
  const [first = "lr"] = names;
  const known =
    names.length > 0 ? ` ${t("Its parameters: {names}", { names: names.join(", ") })}` : "";
  const param = {
    key: "param",
    label: t("Values"),
    kind: "lines",
    wide: true,
    required: true,
  } as const;
  const fields: Record<Search, Field[]> = {
    grid: [
      { ...param, placeholder: `${first}=0.1,0.01`, hint: t("NAME=A,B,C on each line.") + known },
    ],
    random: [
      {
        ...param,
        placeholder: `${first}=1e-5..1e-1:log`,
        hint: t("NAME=A,B,C or NAME=MIN..MAX or NAME=MIN..MAX:log on each line.") + known,
      },
      { key: "random", label: t("Runs"), kind: "number", required: true },
      { key: "seed", label: t("Seed"), kind: "number" },
    ],
    list: [
      {
        ...param,
        key: "csv",
        label: "CSV",
        kind: "code",
        hint: t("A run in each row, beneath the parameters' names.") + known,
      },
    ],
  };
  return fields[search];
}

const halvingFields = (): Field[] => [
  {
    key: "halving_step",
    label: t("Stop poor runs from step"),
    kind: "number",
    hint: t("And again at each multiple by the factor"),
  },
  { key: "halving_factor", label: t("Keep one run in"), kind: "number", placeholder: "2" },
];

function useBase(values: Values): [Field[], parameters: string[]] {
  const templates = useNames("/templates", "artifacts");
  const chosen = useSettled(values.template ?? "");
  const version = useQuery<TemplateVersion>(chosen ? path`/template-versions/${chosen}` : null, []);
  const base: Field[] = [
    nameField(),
    {
      key: "template",
      label: t("Template"),
      options: [["", t("An earlier job")], ...asOptions(templates)],
    },
    ...(values.template
      ? []
      : [{ key: "job", label: t("Job"), kind: "number", required: true } as const]),
  ];
  return [base, Object.keys(version.data?.parameters ?? {})];
}

export function NewSweep() {
  const [template] = useParameter("template");
  const [job] = useParameter("job");
  const [values, setValues] = useState<Values>({ template, job, goal: "maximize" });
  const [search, setSearch] = useState<Search>("grid");
  const [problem, setProblem] = useState<Problem>();
  const [busy, setBusy] = useState(false);
  const [base, parameters] = useBase(values);
  const tried = valueFields(search, parameters);
  const sent = [...base, ...tried, concurrencyField(), ...halvingFields()];

  const submit = async () => {
    const goal = { [values.goal ?? "maximize"]: values.metric?.trim() || null };
    setBusy(true);
    try {
      const { id } = await request<Sweep>("POST", "/sweeps", { ...bodyOf(sent, values), ...goal });
      navigate(`/sweeps/${id}`);
    } catch (error) {
      setProblem(problemOf(sent, asApiError(error).message));
      setBusy(false);
    }
  };
  const load = async (file: File) => {
    const csv = await file.text();
    setValues((old) => ({ ...old, csv }));
  };
  const group = (fields: Field[]) => (
    <Fields {...{ fields, values, problem }} onChange={setValues} />
  );
  const searches = [
    ["grid", t("Grid")],
    ["random", t("Random")],
    ["list", "CSV"],
  ] as const;
  const chooser = (
    <Segments<Search> label={t("Kind")} value={search} options={searches} onChange={setSearch} />
  );
  return (
    <Page title={t("New sweep")}>
      <form class="stack" onSubmit={submitUnless(busy, submit)}>
        <Panel title={t("What to run")}>{group(base)}</Panel>
        <Panel title={t("What to try")} actions={chooser}>
          {group(tried)}
          {search === "list" && (
            <div class="toolbar">
              <FileButton accept=".csv,.tsv,.txt" onPick={([file]) => void load(file)}>
                {t("Choose a file")}
              </FileButton>
            </div>
          )}
        </Panel>
        <Panel title={t("How to judge")}>
          {group([...goalFields(), concurrencyField(), ...halvingFields()])}
        </Panel>
        {problem && !problem.key && <Notice tone="bad">{sentence(problem.message)}</Notice>}
        <footer>
          <button class="primary" aria-busy={busy}>
            {t("Start")}
          </button>
        </footer>
      </form>
    </Page>
  );
}
