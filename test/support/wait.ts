import { vi } from 'vitest';

/** Retries `check` until it stops throwing. Vitest's own limit of one second is too short for a busy machine. */
export const soon = (check) => vi.waitFor(check, 20_000);

/** A promise that the test resolves, to keep an answer back until then. */
export function gate() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}
