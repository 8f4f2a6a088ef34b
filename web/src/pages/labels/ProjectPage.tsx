import { withQuery } from "../../api/client";
import { useQuery } from "../../api/query";
import { number } from "../../lib/format";
import { sentence, t } from "../../lib/i18n";
import { navigate } from "../../lib/router";
import { type Action, Buttons, RowButtons } from "../../ui/Listing";
import { Badge, Meter, Moment } from "../../ui/Marks";
import { Facts, Figure, Page, Panel } from "../../ui/Page";
import { sectionsAt } from "../../ui/Sections";
import { Awaiting, Empty, Notice } from "../../ui/States";
import { type Column, Table } from "../../ui/Table";
import * as actions from "./actions";
import { Progress } from "./marks";
import { Swatch } from "./Palette";
import { Pictures } from "./Pictures";
import {
  ALL_STATES,
  mayReview,
  pageOf,
  type Project,
  STATES,
  targetOf,
  type Task,
} from "./project";

function amountColumn<T>(title: string, amountOf: (row: T) => number | undefined): Column<T> {
  return { title, kind: "number", cell: (row) => number(amountOf(row)) };
}

function Outcome({ task: { state, done, total, problem, remarks = [] } }: { task: Task }) {
  return state === "running" ? (
    <Meter value={done} total={total}>
      {t("{done} of {total} done", { done, total })}
    </Meter>
  ) : (
    <>
      {(problem ? [problem] : remarks).map((line) => (
        <div key={line}>{sentence(line)}</div>
      ))}
    </>
  );
}

function ScanNotice({ scan }: { scan: Task }) {
  const [tone, text] =
    scan.state === "running"
      ? (["info", t("Looking for images")] as const)
      : scan.problem
        ? (["bad", t("The images could not be listed")] as const)
        : (["warning", t("Files left out: {count}", { count: scan.left_out ?? 0 })] as const);
  return (
    <Notice tone={tone}>
      <strong>{text}</strong>
      <Outcome task={scan} />
    </Notice>
  );
}

function ClassTable({ project }: { project: Project }) {
  const owns = project.access === "own";
  const changes = (name: string, labels: number) => [
    owns && actions.renameClass(project, name),
    owns && labels === 0 && actions.removeClass(project, name),
  ];
  const link = (name: string) => (
    <a class="entry" href={withQuery(`${pageOf(project.name)}/images`, { class: name })}>
      <Swatch {...{ project, name }} />
      {name}
    </a>
  );
  return (
    <Panel
      title={t("Classes")}
      actions={<Buttons actions={[owns && actions.addClass(project)]} />}
      flush
    >
      <Table<Project["classes"][number]>
        label={t("Classes")}
        columns={[
          { title: t("Name"), cell: ({ name }) => link(name) },
          amountColumn(t("Labels"), (each) => each.labels),
          {
            title: t("Actions"),
            kind: "buttons",
            cell: ({ name, labels }) => <RowButtons name={name} actions={changes(name, labels)} />,
          },
        ]}
        rows={project.classes}
        keyOf={({ name }) => name}
        empty={<Empty title={t("None yet")} />}
      />
    </Panel>
  );
}

const TASK_STATES = {
  running: ["Running", "info"],
  succeeded: ["Succeeded", "good"],
  failed: ["Failed", "bad"],
} as const;

function TaskBadge({ state }: Task) {
  const [label, tone] = TASK_STATES[state];
  return <Badge tone={tone}>{t(label)}</Badge>;
}

function Exports({ tasks }: { tasks: Task[] }) {
  const made = ({ dataset = "", version, state, folder }: Task) =>
    version ? (
      <a href={`/datasets/${dataset}`}>{`${dataset}@${version}`}</a>
    ) : state === "succeeded" ? (
      folder
    ) : (
      dataset
    );
  return (
    <Panel title={t("Exports")} flush>
      <Table<Task>
        label={t("Exports")}
        columns={[
          { title: t("Dataset"), cell: made },
          { title: t("State"), cell: (each) => <TaskBadge {...each} /> },
          amountColumn(t("Files"), (each) => each.images),
          { title: t("Time"), cell: (each) => <Moment time={each.created_at} />, minor: true },
          { title: t("Note"), kind: "prose", cell: (each) => <Outcome task={each} /> },
        ]}
        rows={tasks.filter(({ kind }) => kind === "export")}
        keyOf={({ id }) => String(id)}
        empty={<Empty title={t("None yet")} />}
      />
    </Panel>
  );
}

function Overview({ project }: { project: Project }) {
  const { name, counts, instructions } = project;
  const scan = project.tasks.find(({ kind }) => kind === "scan");
  const figure = (state: keyof Project["counts"], label: string) => (
    <Figure
      key={state}
      label={label}
      value={number(counts[state])}
      href={`${pageOf(name)}/images?state=${state}`}
    />
  );
  return (
    <>
      {scan && (scan.state !== "succeeded" || scan.left_out !== 0) && <ScanNotice scan={scan} />}
      <div class="figures">
        {ALL_STATES.map((state) => figure(state, t(STATES[state][0])))}
        {counts.missing > 0 && figure("missing", t("Missing"))}
      </div>
      <div class="columns">
        <div class="stack">
          <ClassTable project={project} />
          <Exports tasks={project.tasks} />
        </div>
        <div class="stack">
          <Panel title={t("Details")}>
            <Facts
              facts={[
                [t("Owner"), project.owner],
                [t("Source"), project.source],
                [t("Instructions"), instructions && <p class="instructions">{instructions}</p>],
              ]}
            />
          </Panel>
          <Panel title={t("People")} flush>
            <Table<Project["people"][number]>
              label={t("People")}
              columns={[
                { title: t("User"), cell: ({ user }) => user },
                amountColumn(t("Labelled"), (each) => each.labelled),
                amountColumn(t("Rejected"), (each) => each.rejected),
                amountColumn(t("Reviewed"), (each) => each.reviewed),
              ]}
              rows={project.people}
              keyOf={({ user }) => user}
              empty={<Empty title={t("None yet")} />}
            />
          </Panel>
        </div>
      </div>
    </>
  );
}

export function ProjectPage({ name, tab }: { name: string; tab: string }) {
  const query = useQuery<Project>(targetOf(name), ["labels", "accounts"]);
  const project = query.data;
  if (!project) {
    return (
      <Page title={name}>
        <Awaiting query={query} />
      </Page>
    );
  }
  const { importLabels, exportLabels, refresh, share, edit, remove } = actions;
  const owners = [importLabels, exportLabels, refresh, share, edit, remove];
  const buttons: Action[] = [
    [t("Start labelling"), () => navigate(`${pageOf(name)}/label`)],
    mayReview(project) && [t("Review"), () => navigate(`${pageOf(name)}/review`)],
    ...(project.access === "own" ? owners.map((action) => action(project)) : []),
  ];
  return (
    <Page
      title={name}
      aside={<Progress project={project} mode="label" />}
      actions={<Buttons actions={buttons} primary={t("Start labelling")} />}
      {...sectionsAt(pageOf(name), tab, [
        { name: "", label: t("Overview"), content: <Overview project={project} /> },
        { name: "images", label: t("Files"), content: <Pictures project={project} /> },
      ])}
    />
  );
}
