/** A page of tabs, each with an address of its own. */
import type { ComponentChildren } from "preact";
import type { Tab } from "./Page";
import { NoSuchPage } from "./States";

export interface Section {
  /** The last segment of its address; "" for the first. */
  name: string;
  label: string;
  content: ComponentChildren;
  fills?: boolean;
}

/** The props of a Page that shows the section named `current`. */
export function sectionsAt(base: string, current: string, all: readonly (Section | false)[]) {
  const sections = all.filter((section) => section !== false);
  const tabs = sections.map(({ name, label }): Tab => ({
    href: name ? `${base}/${name}` : base,
    label,
  }));
  const shown = sections.find(({ name }) => name === current);
  return { tabs, fills: shown?.fills, children: shown ? shown.content : <NoSuchPage /> };
}
