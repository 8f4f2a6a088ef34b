/** What a service is, and how it looks wherever it is mentioned. */
import { path } from "../../api/client";
import type { Spec } from "../../api/types";
import { type Phrase, t } from "../../lib/i18n";
import { Badge } from "../../ui/Marks";
import type { Tone } from "../../ui/Page";

/** Of services, replicas and revisions. */
const STATES = {
  starting: ["Starting", "info"],
  running: ["Running", "good"],
  updating: ["Updating", "info"],
  asleep: ["Asleep", "neutral"],
  failing: ["Failing", "bad"],
  stopping: ["Stopping", "neutral"],
  stopped: ["Stopped", "neutral"],
  pending: ["Pending", "warning"],
  ready: ["Ready", "good"],
  silent: ["Not answering", "bad"],
  draining: ["Finishing requests", "neutral"],
  serving: ["In service", "good"],
  replaced: ["Replaced", "neutral"],
  failed: ["Failed", "bad"],
} as const satisfies Record<string, readonly [Phrase, Tone]>;

type State = keyof typeof STATES;

export interface Replica {
  job: number;
  revision: number;
  state: State;
  reason: string | null;
  node: string | null;
  requests: number;
  started_at: string | null;
}

export interface Service {
  id: number;
  name: string;
  user: string;
  access: "use" | "own";
  public: "none" | "use";
  shares: { user: string | null; group: string | null; access: string }[];
  state: State;
  reason: string | null;
  url: string | null;
  model: string | null;
  preset: string | null;
  image: string;
  revision: number;
  settled_revision: number | null;
  spec: Spec;
  wanted: number;
  ready: number;
  replicas: Replica[];
  requests: number;
  min_replicas: number;
  max_replicas: number;
  concurrency: number;
  scale_down_after_s: number;
  time_s: number | null;
  stops_at: string | null;
  created_at: string;
}

export interface Revision {
  number: number;
  state: State;
  reason: string | null;
  author: string;
  note: string;
  model: string | null;
  model_removed: boolean;
  created_at: string;
}

export type Named = Pick<Service, "user" | "name">;

export const NEW_SERVICE = "/services/new";

export const fullName = ({ user, name }: Named) => `${user}/${name}`;

/** Its address in the API, and in the console. */
export const targetOf = (service: Named) => path`/services/${fullName(service)}`;
export const pageOf = ({ user, name }: Named) => path`/services/${user}/${name}`;

export const isOwn = ({ access }: Service) => access === "own";

export const isStopped = ({ state }: Service) => state === "stopped" || state === "stopping";

export const readiness = ({ ready, wanted }: Service) =>
  t("{part} of {total}", { part: ready, total: wanted });

export function ServiceBadge({ state }: { state: State }) {
  const [label, tone] = STATES[state];
  return <Badge tone={tone}>{t(label)}</Badge>;
}
