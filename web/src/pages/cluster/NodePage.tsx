import { path } from "../../api/client";
import { useQuery } from "../../api/query";
import { useMe } from "../../api/session";
import type { MapCard, MapNode, NodeDetails } from "../../api/types";
import { bytes, MISSING, percent, withUnit } from "../../lib/format";
import { t } from "../../lib/i18n";
import { Buttons } from "../../ui/Listing";
import { Badge, Meter } from "../../ui/Marks";
import { Facts, Page, Panel } from "../../ui/Page";
import { ReadingCharts } from "../../ui/ReadingCharts";
import { Awaiting, Notice } from "../../ui/States";
import { type Column, Table } from "../../ui/Table";
import { NodeCache } from "../datasets/Caches";
import { JobLink } from "../jobs/marks";
import { CARD_KINDS, cardKind, cardNumber, isShared, problemsOf, straysOf, useMap } from "./facts";
import { hardwareActions, nodeActions } from "./nodeActions";
import { CpuMeter, MemoryMeter, NodeBadges } from "./NodeTile";
import { Quarantines } from "./Quarantines";
import { SliceBar, SlicesPanel } from "./Slices";

const TONES = {
  sick: "bad",
  quarantined: "bad",
  idle: "warning",
  allocated: "info",
  free: "good",
  closed: "neutral",
} as const;

function Holders({ card }: { card: MapCard }) {
  const [holder] = card.holders ?? [];
  if (isShared(card)) {
    return <SliceBar card={card} />;
  }
  return holder?.job ? (
    <>
      <JobLink id={holder.job} name={holder.name ?? ""} /> <span class="muted">{holder.user}</span>
    </>
  ) : (
    <>{holder && t("Someone else")}</>
  );
}

const columns = (node: MapNode): Column<MapCard>[] => [
  { title: "GPU", cell: (card) => <span title={card.id}>{cardNumber(card)}</span> },
  { title: t("Model"), minor: true, cell: (card) => card.model },
  { title: t("Pool"), minor: true, cell: (card) => card.pool },
  {
    title: t("State"),
    cell: (card) => (
      <Badge tone={TONES[cardKind(card, node)]}>{t(CARD_KINDS[cardKind(card, node)])}</Badge>
    ),
  },
  { title: t("Held by"), cell: (card) => <Holders card={card} /> },
  {
    title: t("Utilisation"),
    cell: ({ utilisation: busy }) =>
      busy == null ? (
        MISSING
      ) : (
        <Meter value={busy} total={100}>
          {percent(busy)}
        </Meter>
      ),
  },
  {
    title: t("Memory"),
    kind: "number",
    minor: true,
    cell: (card) =>
      t("{part} of {total}", {
        part: bytes(card.used_memory_bytes),
        total: bytes(card.memory_bytes),
      }),
  },
  {
    title: t("Temperature"),
    kind: "number",
    minor: true,
    cell: (card) => withUnit(card.temperature, "°C"),
  },
  { title: t("Power"), kind: "number", minor: true, cell: (card) => withUnit(card.power, "W") },
];

function Summary({ node, details }: { node: MapNode; details: NodeDetails }) {
  return (
    <Panel title={t("Details")}>
      <Facts
        facts={[
          [t("CPUs"), <CpuMeter key="cpus" node={node} />],
          [t("Memory"), <MemoryMeter key="memory" node={node} />],
          [t("Jobs"), node.jobs ?? 0],
          [t("Disk space"), details.disk_bytes > 0 && bytes(details.disk_bytes)],
          [t("Cluster"), node.cluster],
          [
            t("Labels"),
            Object.entries(details.labels)
              .map((pair) => pair.join("="))
              .join(", "),
          ],
          [t("Data that it holds"), details.data.join(", ")],
        ]}
      />
    </Panel>
  );
}

export function NodePage({ name }: { name: string }) {
  const { isAdministrator } = useMe();
  const details = useQuery<NodeDetails>(path`/nodes/${name}`, ["nodes"]);
  const map = useMap();
  const node = map.data?.nodes?.find((each) => each.name === name);
  if (!node || !details.data) {
    return (
      <Page title={name}>
        <Awaiting query={details.data ? map : details} />
      </Page>
    );
  }
  const actions = <Buttons actions={[...hardwareActions(node), ...nodeActions(node)]} />;
  const problems = problemsOf(node);
  const strays = node.gpus?.flatMap(straysOf) ?? [];
  return (
    <Page title={name} aside={<NodeBadges node={node} />} actions={isAdministrator && actions}>
      {problems.length > 0 && (
        <Notice tone="bad">
          {problems.map((problem) => (
            <p key={problem} class="sentence">
              {problem}
            </p>
          ))}
        </Notice>
      )}
      {strays.length > 0 && (
        <Notice tone="warning">
          {strays.map((stray, i) => (
            <p key={i}>{stray}</p>
          ))}
        </Notice>
      )}
      <Quarantines node={node} />
      <Summary node={node} details={details.data} />
      {node.gpus && (
        <Panel title={t("GPUs")} flush>
          <Table
            label={t("GPUs")}
            columns={columns(node)}
            rows={node.gpus}
            keyOf={(card) => card.id}
          />
        </Panel>
      )}
      <SlicesPanel node={node} />
      <NodeCache node={name} />
      <ReadingCharts
        source={path`/nodes/${name}/series`}
        cards={new Map(node.gpus?.map((card) => [card.device ?? card.id, cardNumber(card)]))}
        limits={
          node.simulated
            ? {}
            : {
                cpus: node.cpus,
                memory_bytes: node.memory_bytes,
                gpu_memory_bytes: node.gpus?.[0]?.memory_bytes,
              }
        }
        simulated={node.simulated}
      />
    </Page>
  );
}
