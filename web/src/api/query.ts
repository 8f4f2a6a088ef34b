/** Answers of the API that keep themselves current. */
import { useLayoutEffect, useState } from "preact/hooks";
import { type ApiError, asApiError, get, getAll, session } from "./client";
import { listen, type Topic } from "./live";

export interface Query<T> {
  data: T | undefined;
  error: ApiError | undefined;
  /** Where `data` came from. With `keep`, that may be an earlier target. */
  target: string | null;
  retry: () => void;
}

type Outcome<T> = Omit<Query<T>, "retry">;

const PAUSE_MIN_MS = 500;
const RETRY_MS = 5000;
const CACHED_MAX = 50;

/** So that going back shows something at once. It belongs to whoever is signed in. */
const cache = new Map<string, unknown>();
session.subscribe(() => cache.clear());

function remember(target: string, data: unknown): void {
  cache.delete(target);
  cache.set(target, data);
  if (cache.size > CACHED_MAX) {
    cache.delete(cache.keys().next().value ?? "");
  }
}

/** Has one request under way at most, rests after a slow one, and asks nothing for a hidden tab. */
class Reader<T> {
  target: string | null = null;
  private stale = false;
  private busy = false;
  private restUntil = 0;
  private timer: number | undefined;

  constructor(
    private readonly read: (target: string) => Promise<T>,
    private readonly report: (update: (last: Outcome<T>) => Outcome<T>) => void,
  ) {}

  refresh = (urgent: boolean): void => {
    this.stale = true;
    this.restUntil = urgent ? 0 : this.restUntil;
    this.advance();
  };

  advance = (): void => {
    clearTimeout(this.timer);
    const restMs = this.restUntil - performance.now();
    if (!this.stale || this.busy || this.target === null || (document.hidden && this.restUntil)) {
      return;
    }
    if (restMs > 0) {
      this.timer = setTimeout(this.advance, restMs);
    } else {
      void this.fetch(this.target);
    }
  };

  private async fetch(target: string): Promise<void> {
    const began = performance.now();
    this.busy = true;
    this.stale = false;
    this.restUntil = began + PAUSE_MIN_MS;
    try {
      const data = await this.read(target);
      remember(target, data);
      this.report(() => ({ data, error: undefined, target }));
    } catch (thrown) {
      this.fail(target, asApiError(thrown));
    }
    this.busy = false;
    this.restUntil &&= Math.max(this.restUntil, began + 4 * (performance.now() - began));
    this.advance();
  }

  /** What was on the screen stays through an outage, but not once it has been refused. */
  private fail(target: string, error: ApiError): void {
    cache.delete(target);
    this.report((last) => {
      const keeps = error.isTemporary && last.target === target;
      return { data: keeps ? last.data : undefined, error, target };
    });
    if (error.isTemporary && target === this.target) {
      this.stale = true;
      this.restUntil = performance.now() + RETRY_MS;
    }
  }
}

interface Options<T> {
  /** Go on showing the last answer while one for a new target is on its way. */
  keep?: boolean;
  read?: (target: string) => Promise<T>;
}

/** Reads `target`, unless it is null, and again whenever one of the topics is announced. */
export function useQuery<T>(
  target: string | null,
  topics: readonly Topic[],
  { keep = false, read = get }: Options<T> = {},
): Query<T> {
  const [last, setLast] = useState<Outcome<T>>({ data: undefined, error: undefined, target: null });
  const [reader] = useState(() => new Reader(read, setLast));

  useLayoutEffect(() => {
    reader.target = target;
    reader.refresh(true);
    return () => (reader.target = null);
  }, [reader, target]);

  const topicList = topics.join();
  useLayoutEffect(() => {
    const stop = listen({ topics: topicList.split(",") as Topic[], notify: reader.refresh });
    document.addEventListener("visibilitychange", reader.advance);
    return () => {
      stop();
      document.removeEventListener("visibilitychange", reader.advance);
    };
  }, [reader, topicList]);

  const retry = () => reader.refresh(true);
  if (last.target === target || (keep && last.data !== undefined && target !== null)) {
    return { ...last, retry };
  }
  return { data: cache.get(target ?? "") as T | undefined, error: undefined, target, retry };
}

/** Every page of a listing. */
export function useList<T>(target: string | null, topics: readonly Topic[]): Query<T[]> {
  return useQuery(target, topics, { read: getAll<T> });
}

/** For a form's suggestions, which are no loss while they are missing. */
export function useNames(target: string, topic: Topic): string[] {
  return useList<{ name: string }>(target, [topic]).data?.map((item) => item.name) ?? [];
}
