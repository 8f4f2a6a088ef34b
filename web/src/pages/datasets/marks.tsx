/** How a dataset's state is shown within a line. */
import type { Spec } from "../../api/types";
import { bytes, MISSING, percent } from "../../lib/format";
import { t } from "../../lib/i18n";
import { Badge, Meter } from "../../ui/Marks";
import { type Copy, type DatasetSummary, isWarming, pageOf, waitingRequests } from "./dataset";

/** Rounded down, so that 100% is all of it. */
const portion = (part: number, whole: number) =>
  percent(whole ? Math.floor((100 * part) / whole) : 100);

export function Fullness({ part, whole }: { part: number; whole: number }) {
  return (
    <Meter value={part} total={whole}>
      {t("{part} of {total}", { part: bytes(part), total: bytes(whole) })}
    </Meter>
  );
}

export const mostCached = (copies: readonly Copy[]) =>
  Math.max(0, ...copies.map((copy) => copy.cached_bytes));

export function Cached({ cached, bytes: whole }: DatasetSummary) {
  const amounts = cached.map((copy) => copy.cached_bytes).filter(Boolean);
  const most = mostCached(cached);
  const values = { percent: portion(most, whole ?? 0), count: amounts.length };
  return most ? (
    <Meter value={most} total={whole}>
      {amounts.every((amount) => amount === most)
        ? t("{percent} on {count} node|{percent} on {count} nodes", values)
        : t("Up to {percent} on {count} nodes", values)}
    </Meter>
  ) : (
    <>{MISSING}</>
  );
}

export function Warming({ copy, whole }: { copy: Copy; whole: number }) {
  const done = portion(copy.warm_up?.checked_bytes ?? 0, whole);
  return <Badge tone="info">{`${t("Warming")} ${done}`}</Badge>;
}

const describeListing = ({ files, bytes: size }: { files: number; bytes: number }) =>
  t("Listing: {count} file, {size}|Listing: {count} files, {size}", {
    count: files,
    size: bytes(size),
  });

export function DatasetBadges({ dataset }: { dataset: DatasetSummary }) {
  const count = waitingRequests(dataset).length;
  const own = dataset.access === "own" ? undefined : dataset.requests[0];
  return (
    <>
      {dataset.listing && <Badge tone="info">{describeListing(dataset.listing)}</Badge>}
      {dataset.problem && <Badge tone="bad">{t("Listing failed")}</Badge>}
      {dataset.cached.some(isWarming) && <Badge tone="info">{t("Warming")}</Badge>}
      {dataset.pinned && <Badge>{t("Pinned")}</Badge>}
      {count > 0 && (
        <Badge tone="warning">{t("{count} request|{count} requests", { count })}</Badge>
      )}
      {own && <Badge>{own.declined ? t("Declined") : t("Requested")}</Badge>}
    </>
  );
}

/** For the facts of a job. It is false if that mounts none. */
export function mountedDatasets({ dataset: mounts }: Spec) {
  const texts = [mounts].flat().filter((mount) => typeof mount === "string");
  return (
    texts.length > 0 &&
    texts.map((text) => {
      const [, version = "", name = "", target] = /^(([^@:]*)[^:]*):(.*)$/.exec(text) ?? [];
      return (
        <div key={text}>
          <a href={pageOf(name)}>{version}</a> → {target}
        </div>
      );
    })
  );
}
