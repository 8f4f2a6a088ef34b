/** Every node and card: who is on it, and how much of what is allocated is really used. */
import { useMemo, useState } from "preact/hooks";
import type { MapNode } from "../../api/types";
import { number, percent } from "../../lib/format";
import { t } from "../../lib/i18n";
import { useChoice, useParameter } from "../../lib/router";
import { asOptions, hasText, Search, Segments, Select } from "../../ui/Controls";
import { Figure } from "../../ui/Page";
import { useScroller } from "../../ui/scroller";
import { Empty, Loaded } from "../../ui/States";
import { CARD_KINDS, cardKind, isTroubled, totalsOf, useMap } from "./facts";
import { DenseTile, NodeTile, tileSize } from "./NodeTile";

const GAP = 10;
const DENSE_FROM_NODES = 25;

const FILTERS = {
  all: () => true,
  free: (node: MapNode) => node.gpus?.some((card) => cardKind(card, node) === "free"),
  idle: (node: MapNode) => node.gpus?.some((card) => card.idle),
  problems: isTroubled,
};

function ClusterFigures({ nodes }: { nodes: readonly MapNode[] }) {
  const totals = useMemo(() => totalsOf(nodes), [nodes]);
  const { idle, sick, troubledNodes: troubled } = totals;
  return (
    <div class="figures">
      <Figure
        label={t("GPUs allocated")}
        value={number(totals.allocated)}
        note={t("of {total}", { total: number(totals.cards) })}
        href="/cluster"
      />
      <Figure
        label={t("Really used")}
        value={percent(totals.utilisation)}
        note={t("of those allocated")}
        href="/cluster/charts"
      />
      <Figure label={t("Free GPUs")} value={number(totals.free)} href="/cluster?show=free" />
      <Figure
        label={t("Allocated but idle")}
        value={number(idle)}
        tone={idle > 0 && "warning"}
        href="/cluster?show=idle"
      />
      <Figure
        label={t("Nodes with problems")}
        value={number(troubled)}
        note={sick ? `(${t("{count} sick GPU|{count} sick GPUs", { count: sick })})` : undefined}
        tone={troubled > 0 && "bad"}
        href="/cluster?show=problems"
      />
    </div>
  );
}

function Tiles({ nodes, dense }: { nodes: readonly MapNode[]; dense: boolean }) {
  const size = tileSize(
    dense,
    nodes.reduce((most, node) => Math.max(most, node.gpus?.length ?? 0), 0),
  );
  const [columns, setColumns] = useState(0);
  const scroller = useScroller(columns && Math.ceil(nodes.length / columns), size.height + GAP, {
    spare: 1,
  });
  const fitting =
    scroller.width && Math.max(Math.floor((scroller.width + GAP) / (size.width + GAP)), 1);
  if (fitting !== columns) {
    setColumns(fitting);
  }
  const Tile = dense ? DenseTile : NodeTile;
  const grid = {
    gridTemplateColumns: `repeat(${columns}, minmax(0, 1fr))`,
    gridAutoRows: `${size.height}px`,
    gap: GAP,
  };
  return (
    <div class="scroller map grows" role="region" aria-label={t("Map")} {...scroller.outer}>
      <div class="extent" style={scroller.extent}>
        <div style={{ ...scroller.rows, ...grid }}>
          {nodes.slice(scroller.first * columns, scroller.end * columns).map((node) => (
            <Tile key={node.name} node={node} />
          ))}
        </div>
      </div>
    </div>
  );
}

function Legend() {
  return (
    <div class="legend cells">
      {Object.entries(CARD_KINDS).map(([kind, label]) => (
        <span key={kind}>
          <i class={kind} /> {t(label)}
        </span>
      ))}
      <span>
        <i class="allocated" style="--busy:100%" /> {t("Really used")}
      </span>
    </div>
  );
}

function matches(node: MapNode, search: string, pool: string): boolean {
  const cards = node.gpus ?? [];
  const texts = () =>
    cards.flatMap((card) => [
      card.model,
      ...(card.holders ?? []).flatMap(({ user, name }) => [user, name]),
    ]);
  return (
    (!pool || cards.some((card) => card.pool === pool)) &&
    (!search || hasText(search, node.name, ...texts()))
  );
}

function Filtered({ nodes }: { nodes: readonly MapNode[] }) {
  const [search, setSearch] = useParameter("search");
  const [pool, setPool] = useParameter("pool");
  const [show, setShow] = useChoice("show", ["all", "free", "idle", "problems"]);
  const [view, setView] = useChoice(
    "view",
    nodes.length < DENSE_FROM_NODES ? ["detailed", "dense"] : ["dense", "detailed"],
  );
  const pools = [
    ...new Set(nodes.flatMap((node) => node.gpus?.flatMap((card) => card.pool ?? []) ?? [])),
  ];
  const shown = nodes.filter((node) => FILTERS[show](node) && matches(node, search, pool));
  return (
    <>
      <ClusterFigures nodes={nodes} />
      <div class="toolbar">
        <Search label={t("Node, model, user or job")} value={search} onChange={setSearch} />
        {pools.length > 1 && (
          <Select
            label={t("Pool")}
            value={pool}
            options={[["", t("All pools")], ...asOptions(pools)]}
            onChange={setPool}
          />
        )}
        <Segments
          label={t("Show")}
          value={show}
          options={[
            ["all", t("All")],
            ["free", t("Free")],
            ["idle", t("Idle")],
            ["problems", t("Problems")],
          ]}
          onChange={setShow}
        />
        <span class="last" />
        <Segments
          label={t("Density")}
          value={view}
          options={[
            ["detailed", t("Detailed")],
            ["dense", t("Dense")],
          ]}
          onChange={setView}
        />
      </div>
      {shown.length > 0 ? (
        <Tiles nodes={shown} dense={view === "dense"} />
      ) : (
        <div class="grows">
          <Empty icon="search" title={t("Nothing matches")} />
        </div>
      )}
      <Legend />
    </>
  );
}

export function NodeMap() {
  return (
    <Loaded query={useMap()}>
      {({ nodes = [] }) =>
        nodes.length > 0 ? (
          <Filtered nodes={nodes} />
        ) : (
          <Empty title={t("No node has connected yet")}>
            <a href="/cluster/health">{t("Health")}</a>
          </Empty>
        )
      }
    </Loaded>
  );
}
