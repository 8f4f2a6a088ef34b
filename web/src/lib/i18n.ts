/** A phrase is its own English text. The compiler refuses one that has no translation. */
import type { phrases } from "../locales/zh";
import { remembered } from "./preferences";
import { Store } from "./store";

export type Phrase = keyof typeof phrases;
export type Language = "en" | "zh-CN";

interface Locale {
  language: Language;
  phrases?: Record<Phrase, string>;
  translateSentence?: (sentence: string) => string;
}

export const languageChoice = remembered<Language>(
  "language",
  ["en", "zh-CN"],
  navigator.language.startsWith("zh") ? "zh-CN" : "en",
);
export const locale = new Store<Locale>({ language: "en" });

async function load(language: Language): Promise<void> {
  const texts = language === "en" ? {} : await import("../locales/zh");
  document.documentElement.lang = language;
  locale.set({ ...texts, language });
}

export function startLanguage(): Promise<void> {
  languageChoice.subscribe((language) => void load(language));
  return load(languageChoice.value);
}

/** Fills in each {name}. A phrase may have two forms, "one|many", between which `count` chooses. */
export function t(phrase: Phrase, values: Record<string, string | number> = {}): string {
  const [one = "", many = one] = (locale.value.phrases?.[phrase] ?? phrase).split("|");
  return (values.count === 1 ? one : many).replace(/\{(\w+)\}/g, (whole, name: string) => {
    const value = values[name] ?? whole;
    return name === "count" ? value.toLocaleString(locale.value.language) : String(value);
  });
}

/** The server words its reasons and events in English. One that is not known stays so. */
export function sentence(text: string): string {
  return locale.value.translateSentence?.(text) ?? text;
}
