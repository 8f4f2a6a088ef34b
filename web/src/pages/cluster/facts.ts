/** What follows from the map. */
import { useQuery } from "../../api/query";
import type {
  ClusterMap,
  MapCard,
  MapHolder,
  MapNode,
  NodeState,
  Quarantine,
} from "../../api/types";
import { bytes, percent, sum, withUnit } from "../../lib/format";
import { type Phrase, sentence, t } from "../../lib/i18n";
import type { Tone } from "../../ui/Page";

/** Without `readings` it is not fetched again for those alone. */
export function useMap({ readings = true } = {}) {
  const topics = ["nodes", "jobs", "policy"] as const;
  return useQuery<ClusterMap>("/map", readings ? [...topics, "samples"] : topics);
}

const NODE_STATES: Record<NodeState, readonly [Phrase, Tone]> = {
  ready: ["Ready", "good"],
  cordoned: ["Cordoned", "neutral"],
  draining: ["Draining", "warning"],
  drained: ["Drained", "neutral"],
};

export function nodeStatus(node: MapNode): readonly [Phrase, Tone] {
  if (!node.connected) {
    return ["Offline", "bad"];
  }
  if (node.quarantined) {
    return ["In quarantine", "bad"];
  }
  return node.unavailable ? ["Unavailable", "bad"] : NODE_STATES[node.state];
}

const takesJobs = (node: MapNode) => nodeStatus(node)[1] === "good";

export function quarantinedPart({ card: id }: Quarantine, node: MapNode): string {
  const card = node.gpus?.find((each) => each.id === id || each.device === id);
  return card ? `GPU ${cardNumber(card)}` : (id ?? t("The whole node"));
}

export function problemsOf(node: MapNode): string[] {
  const own = [node.unavailable, ...(node.problems ?? [])].flatMap((text) =>
    text ? sentence(text) : [],
  );
  const cards = (node.gpus ?? []).flatMap(({ index, problem }) =>
    problem ? `GPU ${index}: ${sentence(problem)}` : [],
  );
  const quarantines = (node.quarantines ?? []).map((each) =>
    t("{part} is in quarantine: {reason}", {
      part: quarantinedPart(each, node),
      reason: sentence(each.reason),
    }),
  );
  return [...new Set([...own, ...cards, ...quarantines])];
}

export type CardKind = "sick" | "quarantined" | "idle" | "allocated" | "free" | "closed";

export function cardKind(card: MapCard, node: MapNode): CardKind {
  if (card.problem) {
    return "sick";
  }
  if (card.quarantined) {
    return "quarantined";
  }
  if (card.allocated) {
    return card.idle ? "idle" : "allocated";
  }
  return takesJobs(node) ? "free" : "closed";
}

export const CARD_KINDS: Record<CardKind, Phrase> = {
  allocated: "Allocated",
  idle: "Allocated but idle",
  free: "Free",
  closed: "Takes no jobs",
  quarantined: "In quarantine",
  sick: "Sick",
};

export function holdersText(card: MapCard): string {
  const names = (card.holders ?? []).map((holder) => holder.user ?? t("Someone else"));
  return [...new Set(names)].join(", ");
}

export function cardNumber({ index, instance }: MapCard): string {
  return instance == null ? `${index}` : `${index}:${instance}`;
}

export const isShared = (card: MapCard) => !!card.holders?.some((holder) => holder.fraction < 1);

export function describeHolder(holder: MapHolder): string {
  const { job, name, user, fraction, memory_bytes: size, used_memory_bytes: used } = holder;
  const who = job ? `${user ?? ""}: ${job} ${name ?? ""}` : t("Someone else");
  const part = size ? bytes(size) : fraction;
  const amount = used == null ? part : t("{part} of {total}", { part: bytes(used), total: part });
  return fraction < 1 ? `${who} (${amount})` : who;
}

export function straysOf(card: MapCard): string[] {
  return (card.strays ?? []).map(({ pid, program, used_memory_bytes }) =>
    t("{process} belongs to no job, and has {memory} of GPU {gpu}", {
      process: pid == null ? t("A process") : `${program ?? ""} (PID ${pid})`,
      memory: bytes(used_memory_bytes),
      gpu: cardNumber(card),
    }),
  );
}

/** All that is known of a card, for its tooltip. */
export function describeCard(card: MapCard, node: MapNode): string {
  const holders = [...(card.holders ?? []).map(describeHolder), ...straysOf(card)];
  const readings = [
    card.utilisation != null && t("{percent} busy", { percent: percent(card.utilisation) }),
    card.used_memory_bytes != null &&
      t("{part} of {total}", {
        part: bytes(card.used_memory_bytes),
        total: bytes(card.memory_bytes),
      }),
    card.temperature != null && withUnit(card.temperature, "°C"),
  ].filter(Boolean);
  const title = `GPU ${cardNumber(card)} · ${card.model ?? ""} · ${t(CARD_KINDS[cardKind(card, node)])}`;
  return [title, sentence(card.problem ?? ""), ...holders, readings.join(" · ") || t("No reading")]
    .filter(Boolean)
    .join("\n");
}

export function totalsOf(nodes: readonly MapNode[]) {
  const cards = nodes.flatMap((node) =>
    (node.gpus ?? []).map((card) => ({ card, kind: cardKind(card, node) })),
  );
  const count = (wanted: CardKind) => cards.filter(({ kind }) => kind === wanted).length;
  const read = cards.filter(({ card }) => card.allocated && card.utilisation != null);
  return {
    cards: cards.length,
    allocated: sum(cards, ({ card }) => card.allocated),
    free: count("free"),
    idle: count("idle"),
    sick: count("sick"),
    /** Of the allocated cards that have a reading. */
    utilisation: read.length > 0 ? sum(read, ({ card }) => card.utilisation) / read.length : null,
    troubledNodes: nodes.filter(isTroubled).length,
  };
}

export function isTroubled(node: MapNode): boolean {
  return (
    nodeStatus(node)[1] === "bad" ||
    !!node.problems?.length ||
    !!node.quarantines ||
    !!node.gpus?.some((card) => card.problem)
  );
}
