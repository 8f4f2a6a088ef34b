/** Word of what an action did. A failure stays until it is dismissed. */
import { asApiError } from "../api/client";
import { refreshEverything } from "../api/live";
import { sentence, t } from "../lib/i18n";
import { Store, useStore } from "../lib/store";
import { IconButton } from "./Controls";
import { Notice } from "./States";

interface Toast {
  id: number;
  tone: "good" | "bad";
  text: string;
}

const SHOWN_MAX = 4;
const SUCCESS_MS = 4000;

const toasts = new Store<Toast[]>([]);
let lastId = 0;

const dismiss = (id: number) => toasts.set(toasts.value.filter((each) => each.id !== id));

export function toast(text: string, tone: Toast["tone"] = "good"): void {
  const id = ++lastId;
  toasts.set([...toasts.value, { id, tone, text }].slice(-SHOWN_MAX));
  if (tone === "good") {
    setTimeout(() => dismiss(id), SUCCESS_MS);
  }
}

/** For a change that needs no form: reports how it went, and shows what it changed. */
export function act(change: Promise<unknown>, success?: string): void {
  change.then(
    () => {
      refreshEverything();
      if (success) {
        toast(success);
      }
    },
    (error: unknown) => toast(sentence(asApiError(error).message), "bad"),
  );
}

export function Toasts() {
  return (
    <div class="toasts" aria-live="polite">
      {useStore(toasts).map(({ id, tone, text }) => (
        <Notice key={id} tone={tone}>
          <p>{text}</p>
          <IconButton icon="close" label={t("Dismiss")} onClick={() => dismiss(id)} />
        </Notice>
      ))}
    </div>
  );
}
