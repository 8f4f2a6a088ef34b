import { request } from "../../api/client";
import type { Job, Spec } from "../../api/types";

/** Code has no bearing on when a job would start, and a clone's may not be the caller's to name. */
export function withoutCode(spec: Spec): Spec {
  return Object.fromEntries(Object.entries(spec).filter(([key]) => key !== "snapshot"));
}

/** `from` is the job whose spec the form began with. */
export function submitJob(spec: Spec, idempotencyKey: string, from?: Job): Promise<Job> {
  const headers = { "Idempotency-Key": idempotencyKey };
  const isClone = from && from.access !== "view";
  return request("POST", isClone ? `/jobs/${from.id}/clone?replace=true` : "/jobs", spec, headers);
}
