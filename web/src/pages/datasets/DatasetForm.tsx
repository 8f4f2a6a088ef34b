/** The form that makes a dataset, and the same for changing one. */
import { useState } from "preact/hooks";
import { asApiError, request } from "../../api/client";
import { refreshEverything } from "../../api/live";
import { useNames, useQuery } from "../../api/query";
import { useMe } from "../../api/session";
import type { Info, Json } from "../../api/types";
import { bytes } from "../../lib/format";
import { sentence, t } from "../../lib/i18n";
import { navigate } from "../../lib/router";
import { bodyOf, type Field, type Problem, problemOf, type Values } from "../../ui/fields";
import { Fields, submitUnless } from "../../ui/Form";
import { nameField } from "../../ui/Listing";
import { Page, Panel } from "../../ui/Page";
import { Notice } from "../../ui/States";
import { type Dataset, pageOf } from "./dataset";
import { type Choices, sourceFields, sourceOf, valuesOfSource } from "./sources";

const settingFields = (dataset?: Dataset): Field[] => [
  ...(dataset ? [] : [{ ...nameField(), wide: true }]),
  { key: "description", label: t("Description"), hint: t("Shown to everybody"), wide: true },
  {
    key: "cache",
    label: t("Cache in"),
    options: [
      ["disk", t("Disk")],
      ["memory", t("Memory")],
    ],
  },
  {
    key: "cache_size",
    label: t("Most on one node"),
    placeholder: dataset?.cache_size_bytes ? bytes(dataset.cache_size_bytes) : t("No limit"),
    hint: t("Such as 500G, or 0 for no limit"),
  },
];

function useChoices(): Choices {
  return {
    shares: useQuery<Info>("/info", []).data?.shares ?? [],
    volumes: useNames("/volumes", "volumes"),
    secrets: useNames("/secrets", "accounts"),
    isAdministrator: useMe().isAdministrator,
  };
}

interface SourcesProps {
  sources: Values[];
  choices: Choices;
  onChange: (change: (sources: Values[]) => Values[]) => void;
}

function Sources({ sources, choices, onChange }: SourcesProps) {
  const drop = (index: number) => onChange((all) => all.filter((_, i) => i !== index));
  return (
    <div class="stack">
      {sources.map((values, index) => (
        <Panel
          key={index}
          title={t("Source {n}", { n: index + 1 })}
          actions={
            sources.length > 1 && (
              <button type="button" class="quiet" onClick={() => drop(index)}>
                {t("Remove")}
              </button>
            )
          }
        >
          <Fields
            fields={sourceFields(values, choices)}
            values={values}
            onChange={(change) =>
              onChange((all) => all.map((each, i) => (i === index ? change(each) : each)))
            }
          />
        </Panel>
      ))}
      <div class="toolbar">
        <button type="button" onClick={() => onChange((all) => [...all, {}])}>
          {t("Add a source")}
        </button>
        <span class="muted">{t("Several sources form one tree.")}</span>
      </div>
    </div>
  );
}

const valuesOfDataset = (dataset?: Dataset) => ({
  settings: { description: dataset?.description ?? "", cache: dataset?.cache ?? "disk" },
  sources: dataset?.sources.map(valuesOfSource) ?? [{}],
});

export function DatasetForm({ dataset }: { dataset?: Dataset }) {
  const [before] = useState(() => valuesOfDataset(dataset));
  const [values, setValues] = useState<Values>(before.settings);
  const [sources, setSources] = useState(before.sources);
  const [problem, setProblem] = useState<Problem>();
  const [busy, setBusy] = useState(false);
  const choices = useChoices();
  const fields = settingFields(dataset);

  const submit = async () => {
    const body: Record<string, Json> = bodyOf(fields, values, before.settings);
    if ("description" in body) {
      body.description ??= "";
    }
    /* Sending them has them listed, which can take long. */
    if (!dataset || sources !== before.sources) {
      body.sources = sources.map((each) => sourceOf(each, choices));
    }
    setBusy(true);
    try {
      const saved = await (dataset
        ? request<Dataset>("PATCH", pageOf(dataset.name), body)
        : request<Dataset>("POST", "/datasets", body));
      navigate(pageOf(saved.name));
      refreshEverything();
    } catch (error) {
      setProblem(problemOf(fields, asApiError(error).message));
      setBusy(false);
    }
  };

  return (
    <form class="columns even" onSubmit={submitUnless(busy, submit)}>
      <Sources {...{ sources, choices }} onChange={setSources} />
      <div class="stack sticky">
        <Panel title={t("Settings")}>
          <Fields {...{ fields, values, problem }} onChange={setValues} />
        </Panel>
        {problem && !problem.key && <Notice tone="bad">{sentence(problem.message)}</Notice>}
        <div class="toolbar">
          <span class="muted">
            {dataset
              ? t("Changed sources make a new version.")
              : t("Its files are listed as they are now. Nothing is copied.")}
          </span>
          <button class="primary last" aria-busy={busy}>
            {dataset ? t("Save") : t("Create")}
          </button>
        </div>
      </div>
    </form>
  );
}

export function NewDataset() {
  return (
    <Page title={t("New dataset")}>
      <DatasetForm />
    </Page>
  );
}
