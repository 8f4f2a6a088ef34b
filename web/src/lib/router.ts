/** The address bar is the state of a view, so that every view can be linked to. */
import { Store, useStore } from "./store";

export const address = new Store(new URL(location.href));

export function navigate(href: string, { replace = false } = {}): void {
  history[replace ? "replaceState" : "pushState"](null, "", href);
  address.set(new URL(location.href));
}

function followLink(event: MouseEvent): void {
  const link = event.target instanceof Element ? event.target.closest("a") : null;
  const plainClick = !(event.button || event.metaKey || event.ctrlKey || event.shiftKey);
  const isView = link?.origin === location.origin && !link.pathname.startsWith("/api/");
  if (link && isView && plainClick && !link.hash && !link.target && !event.defaultPrevented) {
    event.preventDefault();
    navigate(link.href, { replace: link.href === location.href });
  }
}

export function startRouter(): void {
  addEventListener("popstate", () => address.set(new URL(location.href)));
  addEventListener("click", followLink);
}

/** An empty value removes its parameter. */
export function setParameters(changes: Record<string, string>): void {
  const url = new URL(location.href);
  for (const [name, value] of Object.entries(changes)) {
    if (value) {
      url.searchParams.set(name, value);
    } else {
      url.searchParams.delete(name);
    }
  }
  navigate(url.href, { replace: true });
}

/** Like useState, but kept in the query. */
export function useParameter(name: string, initial = ""): [string, (value: string) => void] {
  const value = useStore(address).searchParams.get(name) ?? initial;
  return [value, (next) => setParameters({ [name]: next === initial ? "" : next })];
}

/** The same, for a parameter that has only these values. The first is the default. */
export function useChoice<T extends string>(
  name: string,
  choices: readonly [T, ...T[]],
): [T, (value: T) => void] {
  const [value, setValue] = useParameter(name, choices[0]);
  return [choices.find((choice) => choice === value) ?? choices[0], setValue];
}

/** The segments that the pattern's stars stand for, or null. Missing ones at the end are "". */
export function matchPath(pattern: string, path: string): string[] | null {
  const wanted = pattern.split("/");
  const given = path.replace(/(.)\/$/, "$1").split("/");
  if (given.length > wanted.length || wanted.some((part, i) => part !== "*" && part !== given[i])) {
    return null;
  }
  try {
    return wanted.flatMap((part, i) => (part === "*" ? [decodeURIComponent(given[i] ?? "")] : []));
  } catch {
    return null;
  }
}
