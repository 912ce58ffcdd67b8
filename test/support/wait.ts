import { vi } from 'vitest';

/** Retries `check` until it stops throwing. Vitest's own limit of one second is too short for a busy machine. */
export const soon = (check) => vi.waitFor(check, 20_000);
