import type { Explanation } from "../../api/types";
import { moment } from "../../lib/format";
import { sentence, t } from "../../lib/i18n";
import { Notice } from "../../ui/States";
import { fullShape } from "../jobs/marks";

interface Props {
  explanation: Explanation;
  /** Makes each remedy a button. */
  onRemedy?: (flags: string) => void;
}

/** Whether a job would start now; and if not why, when, and what would. */
export function Outlook({ explanation, onRemedy }: Props) {
  const {
    starts_now: now,
    reason,
    expected_start_at: expected,
    remedies,
    fitted,
    pool,
  } = explanation;
  const waits = onRemedy ? t("It would wait") : t("It is waiting");
  return (
    <Notice tone={now ? "good" : "warning"}>
      <p>
        <strong>
          {now ? (onRemedy ? t("It would start now") : t("It is about to start")) : waits}
        </strong>
      </p>
      {!now && <p class="sentence">{sentence(reason)}</p>}
      {!now && expected && <p>{t("Expected start: about {time}", { time: moment(expected) })}</p>}
      {fitted && <p>{t("Shrunk to {flags}", { flags: fitted })}</p>}
      {remedies.length > 0 && (
        <p class="remedies">
          {t("It would start now with:")}
          {remedies.map((flags) =>
            onRemedy ? (
              <button key={flags} type="button" onClick={() => onRemedy(flags)}>
                {flags}
              </button>
            ) : (
              <code key={flags}>{flags}</code>
            ),
          )}
        </p>
      )}
      {onRemedy && (
        <small>
          {t('{resources} in pool "{pool}"', { resources: fullShape(explanation), pool })}
        </small>
      )}
    </Notice>
  );
}
