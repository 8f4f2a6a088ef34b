/** Volumes as the API has them. A path is kept percent-encoded, since its names may be any bytes. */
import { get, path, withQuery } from "../../api/client";
import type { Page } from "../../api/types";

export interface Volume {
  name: string;
  kind: "home" | "personal" | "group";
  user: string | null;
  group: string | null;
  access: "read" | "write" | "own";
  public: "none" | "read" | "write";
  shares: { user: string | null; group: string | null; access: string }[];
  label_projects: string[];
  path: string | null;
  claim: string | null;
  created_at: string;
  used_bytes: number | null;
  used_files: number | null;
  max_bytes: number | null;
  max_files: number | null;
  over_quota: boolean;
  measured_at: string | null;
  measure_problem: string | null;
  can_copy: boolean;
  copy_every_seconds: number | null;
  copy_keep: number;
  copied_at: string | null;
  copy_problem: string | null;
}

export interface Entry {
  name: string;
  escaped_name: string;
  kind: "file" | "folder" | "link" | "partial" | "other";
  size_bytes: number;
  modified_at: string | null;
  target: string | null;
}

export interface Entries extends Page<Entry> {
  entry: Entry;
}

export const pageOf = (volume: string) => path`/volumes/${volume}`;

export const escapePath = (text: string) => text.split("/").map(encodeURIComponent).join("/");

export function unescapePath(escaped: string): string {
  return new URLSearchParams(`path=${escaped}`).get("path") ?? "";
}

export const joinPath = (...parts: string[]) => parts.filter(Boolean).join("/");

export const parentOf = (escaped: string) => escaped.replace(/\/?[^/]*$/, "");

export function routeOf(volume: string, route: string, at: string, to?: string): string {
  /* The path may be from the address bar, and must not add parameters of its own. */
  const confined = (escaped: string) => escaped.replace(/[&#+]/g, encodeURIComponent);
  const target = to === undefined ? "" : `&to=${confined(to)}`;
  return `${pageOf(volume)}/${route}?path=${confined(at)}${target}`;
}

export const ENTRIES_MAX = 20_000;

export const readEntries = (target: string) =>
  get<Entries>(withQuery(target, { limit: ENTRIES_MAX }));
