/** Choices that belong to the browser and not to the account. */
import { Store } from "./store";

/** Storage may be forbidden, and then the choice lasts as long as the page. */
export function remembered<T extends string>(key: string, choices: readonly T[], initial: T) {
  const store = new Store(initial);
  try {
    const stored = localStorage.getItem(`berth.${key}`);
    store.set(choices.find((choice) => choice === stored) ?? initial);
    store.subscribe((value) => localStorage.setItem(`berth.${key}`, value));
  } catch {
    // Nothing was stored.
  }
  return store;
}

export const themeChoice = remembered("theme", ["system", "light", "dark"] as const, "system");
export const theme = new Store<"light" | "dark">("light");

export function startTheme(): void {
  const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
  const apply = () => {
    const system = systemIsDark.matches ? "dark" : "light";
    const chosen = themeChoice.value === "system" ? system : themeChoice.value;
    document.documentElement.dataset.theme = chosen;
    theme.set(chosen);
  };
  themeChoice.subscribe(apply);
  systemIsDark.addEventListener("change", apply);
  apply();
}
