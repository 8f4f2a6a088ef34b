import { path } from "../../api/client";
import type { MapNode } from "../../api/types";
import { number, sum } from "../../lib/format";
import { t } from "../../lib/i18n";
import { Listing, textColumn } from "../../ui/Listing";
import { Meter } from "../../ui/Marks";
import { nodeStatus, problemsOf, useMap } from "../cluster/facts";
import { nodeActions } from "../cluster/nodeActions";
import { NodeBadges } from "../cluster/NodeTile";

const allocated = (node: MapNode) => sum(node.gpus ?? [], (card) => card.allocated);

function Cards({ node }: { node: MapNode }) {
  const total = node.gpus?.length ?? 0;
  return total === 0 ? null : (
    <Meter value={allocated(node)} total={total}>
      {t("{part} of {total}", { part: number(allocated(node)), total })}
    </Meter>
  );
}

export function Nodes() {
  const map = useMap();
  return (
    <Listing<MapNode>
      label={t("Nodes")}
      purpose={t("No node has connected yet")}
      query={{ ...map, data: map.data && (map.data.nodes ?? []) }}
      nameOf={(node) => node.name}
      columns={[
        {
          title: t("Name"),
          cell: ({ name }) => <a href={path`/nodes/${name}`}>{name}</a>,
          sortBy: (node) => node.name,
        },
        {
          title: t("State"),
          cell: (node) => <NodeBadges node={node} />,
          sortBy: (node) => nodeStatus(node)[0],
        },
        {
          title: t("GPUs allocated"),
          minor: true,
          cell: (node) => <Cards node={node} />,
          sortBy: allocated,
        },
        {
          title: t("Jobs"),
          kind: "number",
          cell: (node) => node.jobs ?? 0,
          sortBy: (node) => node.jobs ?? 0,
        },
        textColumn(t("Problems"), (node) => problemsOf(node).join("; "), true),
      ]}
      actions={nodeActions}
    />
  );
}
