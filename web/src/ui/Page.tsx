/** The frame of a page, and the boxes within it. */
import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import { address } from "../lib/router";
import { useStore } from "../lib/store";

export interface Tab {
  href: string;
  label: string;
}

function Tabs({ tabs, label }: { tabs: readonly Tab[]; label: string }) {
  const { pathname } = useStore(address);
  return (
    <nav class="tabs" aria-label={label}>
      {tabs.map((tab) => (
        <a key={tab.href} href={tab.href} aria-current={tab.href === pathname && "page"}>
          {tab.label}
        </a>
      ))}
    </nav>
  );
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · Berth`;
  }, [title]);
}

interface PageProps {
  title: string;
  /** Beside the title. */
  aside?: ComponentChildren;
  actions?: ComponentChildren;
  tabs?: readonly Tab[];
  /** The page is as high as the window, and something in it scrolls. */
  fills?: boolean;
  children?: ComponentChildren;
}

export function Page({ title, aside, actions, tabs, fills, children }: PageProps) {
  useTitle(title);
  return (
    <div class={fills ? "page fills" : "page"}>
      <header class="page-head">
        <h1>{title}</h1>
        {aside}
        <div class="actions">{actions}</div>
      </header>
      {tabs && <Tabs tabs={tabs} label={title} />}
      {children}
    </div>
  );
}

interface PanelProps {
  title: string;
  actions?: ComponentChildren;
  /** Its content reaches its edges, as a table does. */
  flush?: boolean;
  children: ComponentChildren;
}

export function Panel({ title, actions, flush, children }: PanelProps) {
  return (
    <section class="panel" aria-label={title}>
      <header>
        <h2>{title}</h2>
        <div class="actions">{actions}</div>
      </header>
      {flush ? children : <div class="panel-body">{children}</div>}
    </section>
  );
}

/** Leaves out the facts that have no value. */
export function Facts({ facts }: { facts: readonly [string, ComponentChildren][] }) {
  const known = facts.filter(([, value]) => value != null && value !== false && value !== "");
  return (
    <dl class="facts">
      {known.map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export type Tone = "neutral" | "info" | "good" | "warning" | "bad";

interface FigureProps {
  label: string;
  value: string;
  note?: string;
  tone?: Tone | false;
  href: string;
}

/** One number that matters, leading to what it counts. */
export function Figure({ label, value, note, tone, href }: FigureProps) {
  return (
    <a class={`figure ${tone || ""}`} href={href}>
      <span>{label}</span>
      <strong>{value}</strong>
      <small>{note}</small>
    </a>
  );
}
