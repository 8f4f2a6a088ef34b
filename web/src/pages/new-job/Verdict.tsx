/** What would become of a form's spec, and the button that submits it. */
import { request } from "../../api/client";
import { useQuery } from "../../api/query";
import type { Explanation, Spec } from "../../api/types";
import { useSettled } from "../../lib/hooks";
import { sentence, t } from "../../lib/i18n";
import type { Field, Problem } from "../../ui/fields";
import { Notice } from "../../ui/States";
import { Outlook } from "./Outlook";

/** It is asked again as the queue moves. */
export function useRehearsal(spec: Spec, target: string) {
  const text = JSON.stringify(spec);
  const read = (body: string) => request<Explanation>("POST", target, JSON.parse(body) as Spec);
  const query = useQuery(useSettled(text, 250), ["jobs", "nodes", "policy"], { keep: true, read });
  return { ...query, isBehind: query.target !== text };
}

interface Props {
  rehearsal: ReturnType<typeof useRehearsal>;
  fields: readonly Field[];
  problem?: Problem;
  busy: boolean;
  submitLabel: string;
  onRemedy: (flags: string) => void;
}

export function Verdict({ rehearsal, fields, problem, busy, submitLabel, onRemedy }: Props) {
  const blamed = fields.find(({ key }) => key === problem?.key);
  return (
    <div class="stack verdict">
      <div class="outlook" role="status" aria-busy={rehearsal.isBehind}>
        {problem ? (
          <Notice tone="bad">
            <p>
              <strong>{blamed?.label ?? t("It cannot be submitted")}</strong>
            </p>
            <p class="sentence">{sentence(problem.message)}</p>
          </Notice>
        ) : (
          rehearsal.data && <Outlook explanation={rehearsal.data} onRemedy={onRemedy} />
        )}
      </div>
      <button class="primary large" aria-busy={busy}>
        {submitLabel}
      </button>
    </div>
  );
}
