/** What a view shows when it has nothing else: loading, empty, failed. */
import type { ComponentChildren } from "preact";
import type { Query } from "../api/query";
import { sentence, t } from "../lib/i18n";
import { Icon, type IconName } from "./Icon";
import type { Tone } from "./Page";

interface EmptyProps {
  title: string;
  icon?: IconName;
  children?: ComponentChildren;
}

export function Empty({ title, icon = "empty", children }: EmptyProps) {
  return (
    <div class="empty">
      <Icon name={icon} />
      <strong>{title}</strong>
      {children}
    </div>
  );
}

/** For a query that has no data: its error, or that it is on its way. */
export function Awaiting({ query }: { query: Query<unknown> }) {
  if (!query.error) {
    return <div class="loading" role="status" aria-label={t("Loading")} />;
  }
  const refused = ["not_found", "forbidden"].includes(query.error.code);
  return (
    <div role="alert">
      <Empty icon="warning" title={refused ? t("Not available") : t("This could not be loaded")}>
        <p>{sentence(query.error.message)}</p>
        {!refused && <button onClick={query.retry}>{t("Try again")}</button>}
      </Empty>
    </div>
  );
}

interface LoadedProps<T> {
  query: Query<T>;
  children: (data: T) => ComponentChildren;
}

export function Loaded<T>({ query, children }: LoadedProps<T>) {
  return query.data === undefined ? <Awaiting query={query} /> : <>{children(query.data)}</>;
}

export function Notice({ tone, children }: { tone: Tone; children: ComponentChildren }) {
  const icon =
    tone === "good" ? "check" : tone === "bad" || tone === "warning" ? "warning" : "info";
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : undefined}>
      <Icon name={icon} />
      <div>{children}</div>
    </div>
  );
}

export function NoSuchPage() {
  return (
    <Empty icon="search" title={t("There is no page at this address")}>
      <a href="/">{t("Home")}</a>
    </Empty>
  );
}
