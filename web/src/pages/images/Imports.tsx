/** Copies from outside registries that are under way, or have failed. */
import { useEffect } from "preact/hooks";
import { request } from "../../api/client";
import { useQuery } from "../../api/query";
import { useMe } from "../../api/session";
import { bytes } from "../../lib/format";
import { sentence, t } from "../../lib/i18n";
import { Meter } from "../../ui/Marks";
import { Notice } from "../../ui/States";
import { act } from "../../ui/Toasts";

interface Import {
  id: number;
  user: string;
  source: string;
  state: "waiting" | "copying" | "storing" | "succeeded" | "failed";
  done_bytes: number;
  total_bytes: number | null;
  problem: string | null;
}

const POLL_MS = 1000;

function words({ state, done_bytes: done, total_bytes: total }: Import): string {
  if (state === "storing") {
    return t("Checking its layers…");
  }
  return total ? `${bytes(done)} / ${bytes(total)}` : t("Asking the registry…");
}

export function Imports() {
  const { name } = useMe();
  const { data, retry } = useQuery<{ items: Import[] }>("/image-imports", ["accounts"]);
  const shown = data?.items.filter((each) => each.user === name && each.state !== "succeeded");
  const busy = shown?.some((each) => each.state !== "failed");
  useEffect(() => {
    const timer = busy ? setInterval(retry, POLL_MS) : undefined;
    return () => clearInterval(timer);
  }, [busy, retry]);
  return (
    <>
      {shown?.map((each) => (
        <Notice key={each.id} tone={each.problem ? "bad" : "info"}>
          <p>{each.problem ? sentence(each.problem) : each.source}</p>
          {!each.problem && (
            <Meter value={each.done_bytes} total={each.total_bytes}>
              {words(each)}
            </Meter>
          )}
          <button class="quiet" onClick={() => act(request("DELETE", `/image-imports/${each.id}`))}>
            {each.problem ? t("Dismiss") : t("Cancel")}
          </button>
        </Notice>
      ))}
    </>
  );
}
