import { useLayoutEffect, useState } from "preact/hooks";

/** One value that lives outside the component tree. */
export class Store<T> {
  private readonly listeners = new Set<(value: T) => void>();

  constructor(private current: T) {}

  get value(): T {
    return this.current;
  }

  set(value: T): void {
    this.current = value;
    for (const listener of [...this.listeners]) {
      listener(value);
    }
  }

  /** Returns the function that ends the subscription. */
  subscribe(listener: (value: T) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }
}

export function useStore<T>(store: Store<T>): T {
  const [, setSeen] = useState({ value: store.value });
  useLayoutEffect(() => {
    const see = (value: T) => setSeen((seen) => (seen.value === value ? seen : { value }));
    see(store.value);
    return store.subscribe(see);
  }, [store]);
  return store.value;
}
