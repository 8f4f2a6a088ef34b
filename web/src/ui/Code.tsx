import { useRef, useState } from "preact/hooks";
import { t } from "../lib/i18n";
import { IconButton } from "./Controls";

/** Text to be copied. */
export function Code({ label, children }: { label: string; children: string }) {
  const text = useRef<HTMLPreElement>(null);
  const [copied, setCopied] = useState<string | null>(null);
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(children);
      setCopied(children);
    } catch {
      /* The clipboard may be forbidden, and then the user can press the keys. */
      getSelection()?.selectAllChildren(text.current ?? document.body);
    }
  };
  const done = copied === children;
  return (
    <div class="code">
      <pre ref={text} role="group" aria-label={label} tabIndex={0}>
        {children}
      </pre>
      <IconButton
        icon={done ? "check" : "copy"}
        label={done ? t("Copied") : t("Copy")}
        onClick={() => void copy()}
      />
    </div>
  );
}
