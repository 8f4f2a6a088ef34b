/** What an environment is, and how it looks wherever it is mentioned. */
import { path } from "../../api/client";
import type { Amounts, JobState, Spec } from "../../api/types";
import { moment } from "../../lib/format";
import { sentence, t } from "../../lib/i18n";

export interface Snapshot {
  id: number;
  name: string;
  image: string;
  size_bytes: number;
  created_at: string;
}

export interface Environment extends Amounts {
  id: number;
  name: string;
  user: string;
  job: number;
  state: JobState;
  reason: string | null;
  node: string | null;
  simulated: boolean;
  spec: Spec;
  needs_restart: boolean;
  image: string;
  warning: "idle" | "age" | null;
  stops_at: string | null;
  extended_until: string | null;
  saved_at: string | null;
  saved_bytes: number | null;
  save_problem: string | null;
  snapshots: Snapshot[];
  created_at: string;
  removed_at: string | null;
}

type Named = Pick<Environment, "user" | "name">;

export const fullName = ({ user, name }: Named) => `${user}/${name}`;

/** Its address in the API, and in the console. */
export const targetOf = (environment: Named) => path`/environments/${fullName(environment)}`;
export const pageOf = ({ user, name }: Named) => path`/environments/${user}/${name}`;

export function warningOf({ warning, stops_at: stops }: Environment): string | null {
  if (!warning || !stops) {
    return warning && t("It is idle. Stop it if you are done.");
  }
  const values = { time: moment(stops) };
  return warning === "idle"
    ? t("It is idle, and stops at {time} unless it is used or extended.", values)
    : t("It nears its maximum age, and stops at {time} unless it is extended.", values);
}

/** The one thing most worth knowing now. */
export const noteOf = (environment: Environment) =>
  warningOf(environment) ?? sentence(environment.save_problem ?? environment.reason ?? "");
