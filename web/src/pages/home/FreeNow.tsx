import { withQuery } from "../../api/client";
import { useList } from "../../api/query";
import type { MapNode, Pool } from "../../api/types";
import { number } from "../../lib/format";
import { t } from "../../lib/i18n";
import { Badge, Meter } from "../../ui/Marks";
import { Panel } from "../../ui/Page";
import { Loaded } from "../../ui/States";
import { cardKind, useMap } from "../cluster/facts";

/** How many whole cards of each model a job could have now, and the most on one node. */
function freeCards(nodes: readonly MapNode[], pool: string) {
  const byModel = new Map<string, number>();
  let mostOnOne = 0;
  for (const node of nodes) {
    const free = (node.gpus ?? []).filter(
      (card) => card.pool === pool && cardKind(card, node) === "free",
    );
    free.forEach(({ model = "GPU" }) => byModel.set(model, (byModel.get(model) ?? 0) + 1));
    mostOnOne = Math.max(mostOnOne, free.length);
  }
  return { byModel, mostOnOne, count: [...byModel.values()].reduce((a, b) => a + b, 0) };
}

function PoolRoom({ pool, nodes }: { pool: Pool; nodes: readonly MapNode[] }) {
  const { size, used } = pool;
  const { byModel, mostOnOne, count } = freeCards(nodes, pool.name);
  const cpus = Math.max(size.cpus - used.cpus, 0);
  const notes = [
    ...[...byModel].map(([model, n]) => `${n} × ${model}`),
    count > mostOnOne && t("up to {count} on one node", { count: mostOnOne }),
    pool.queued > 0 && t("{count} job waiting|{count} jobs waiting", { count: pool.queued }),
  ];
  return (
    <li>
      <p class="spread">
        <a href={withQuery("/cluster", { pool: size.gpus ? pool.name : "" })}>{pool.name}</a>
        <strong>
          {size.gpus > 0
            ? t("{free} of {total} GPUs free", { free: number(count), total: number(size.gpus) })
            : t("{free} of {total} CPUs free", { free: number(cpus), total: number(size.cpus) })}
        </strong>
      </p>
      <Meter value={size.gpus ? used.gpus : used.cpus} total={size.gpus || size.cpus}>
        {notes.filter(Boolean).join(" · ")}
      </Meter>
    </li>
  );
}

export function FreeNow({ simulated }: { simulated?: boolean }) {
  const pools = useList<Pool>("/pools", ["jobs", "nodes", "policy"]).data?.filter(
    (pool) => pool.size.cpus > 0,
  );
  const map = useMap({ readings: false });
  return (
    <Panel title={t("Free now")} actions={simulated && <Badge>{t("Simulated")}</Badge>}>
      <Loaded query={map}>
        {({ nodes = [] }) => (
          <ul class="gauges">
            {pools?.map((pool) => (
              <PoolRoom key={pool.name} pool={pool} nodes={nodes} />
            ))}
            {pools?.length === 0 && <li class="muted">{t("No node has connected yet")}</li>}
          </ul>
        )}
      </Loaded>
    </Panel>
  );
}
