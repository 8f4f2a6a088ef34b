import { useList } from "../../api/query";
import { useMe } from "../../api/session";
import type { Group, Quota } from "../../api/types";
import { bytes, number } from "../../lib/format";
import { t } from "../../lib/i18n";
import { Meter } from "../../ui/Marks";
import { Panel } from "../../ui/Page";
import { Loaded } from "../../ui/States";

export function quotaName({ group, user, pool }: Quota): string {
  const whose = group ? t("Group {name}", { name: group }) : t("User {name}", { name: user ?? "" });
  return pool ? t("{whose} in {pool}", { whose, pool }) : whose;
}

/** Its limits other than on GPUs. */
export function otherLimits(quota: Quota): string[] {
  const part = (used: string, limit: string | number | null) => ({ used, limit: limit ?? "" });
  return [
    quota.max_cpus !== null &&
      t("CPUs {used} of {limit}", part(number(quota.used.cpus), quota.max_cpus)),
    quota.max_memory !== null &&
      t("memory {used} of {limit}", part(bytes(quota.used.memory_bytes), quota.max_memory)),
    quota.max_running !== null &&
      t("running {used} of {limit}", part(number(quota.running), quota.max_running)),
    quota.max_queued !== null &&
      t("queued {used} of {limit}", part(number(quota.queued), quota.max_queued)),
    quota.max_job_gpus !== null && t("{n} GPUs for one job", { n: quota.max_job_gpus }),
  ].filter((text) => text !== false);
}

function QuotaGauge({ quota }: { quota: Quota }) {
  const { used, max_gpus: most, guaranteed_gpus: guaranteed } = quota;
  const amounts = { part: number(used.gpus), total: number(most) };
  const notes = [
    ...(guaranteed === null ? [] : [t("{n} guaranteed", { n: guaranteed })]),
    ...otherLimits(quota),
  ];
  return (
    <li>
      <p class="spread">
        <span>{quotaName(quota)}</span>
        <strong>
          {most === null ? t("{part} GPUs in use", amounts) : t("{part} of {total} GPUs", amounts)}
        </strong>
      </p>
      <Meter
        value={used.gpus}
        reserved={guaranteed}
        total={most ?? Math.max(guaranteed ?? 0, used.gpus)}
      >
        {notes.join(" · ")}
      </Meter>
    </li>
  );
}

/** The groups that someone is in, with all those above them. */
function groupsOf(user: string, groups: readonly Group[]): Set<string> {
  const names = new Set(
    groups
      .filter(({ owners, members }) => [...owners, ...members].includes(user))
      .map(({ name }) => name),
  );
  for (const name of names) {
    names.add(groups.find((group) => group.name === name)?.parent ?? name);
  }
  return names;
}

export function MyQuota() {
  const me = useMe();
  const quotas = useList<Quota>("/quotas", ["jobs", "policy", "accounts"]);
  /* An administrator is given everybody's. */
  const groups = groupsOf(
    me.name,
    useList<Group>(me.isAdministrator ? "/groups" : null, ["accounts"]).data ?? [],
  );
  const binds = (quota: Quota) =>
    !me.isAdministrator || quota.user === me.name || groups.has(quota.group ?? "");
  return (
    <Panel title={t("My quota")}>
      <Loaded query={quotas}>
        {(all) => (
          <ul class="gauges">
            {all.filter(binds).map((quota) => (
              <QuotaGauge key={quotaName(quota)} quota={quota} />
            ))}
            {!all.some(binds) && (
              <li class="muted">{t("No quota limits you. Waiting jobs go by fair share.")}</li>
            )}
          </ul>
        )}
      </Loaded>
    </Panel>
  );
}
