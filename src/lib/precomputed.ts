// Results that are the same at every start. The build works them out once and writes them into the bundle.

/** JSON by key. scripts/bundle.js fills it in; outside the bundle it starts empty. */
export const RESULTS = new Map<string, string>();

/** A fresh copy of what `compute` gives, which must be plain JSON. `key` must hold all the text that it depends on. */
export function precomputed<T>(key: string, compute: () => T): T {
  const json = RESULTS.get(key) ?? JSON.stringify(compute());
  RESULTS.set(key, json);
  return JSON.parse(json) as T;
}
