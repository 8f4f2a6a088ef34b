import { type Query, useQuery } from "../../api/query";
import type { Check, Page } from "../../api/types";
import { sentence, t } from "../../lib/i18n";
import { Badge } from "../../ui/Marks";
import { Panel } from "../../ui/Page";
import { Loaded } from "../../ui/States";

const STATUSES = {
  ok: ["OK", "good"],
  warning: ["Warning", "warning"],
  error: ["Error", "bad"],
} as const;

function CheckItem({ name, status, detail, remedy }: Check) {
  const [label, tone] = STATUSES[status];
  return (
    <li>
      <Badge tone={tone}>{t(label)}</Badge>
      <div>
        <strong class="sentence">{sentence(name)}</strong>
        <p>{sentence(detail)}</p>
        {remedy && <small>{sentence(remedy)}</small>}
      </div>
    </li>
  );
}

export function Checks({ query }: { query: Query<Page<Check>> }) {
  return (
    <Loaded query={query}>
      {({ items }) => (
        <ul class="checks">
          {items.map((check, i) => (
            <CheckItem key={i} {...check} />
          ))}
        </ul>
      )}
    </Loaded>
  );
}

export function Health() {
  const status = useQuery<Page<Check>>("/status", ["nodes", "samples"]);
  const doctor = useQuery<Page<Check>>("/doctor", []);
  return (
    <div class="columns even">
      <Panel title={t("Berth's own parts")}>
        <Checks query={status} />
      </Panel>
      <Panel
        title={t("Installation")}
        actions={
          <button class="quiet" onClick={doctor.retry}>
            {t("Check again")}
          </button>
        }
      >
        <Checks query={doctor} />
      </Panel>
    </div>
  );
}
