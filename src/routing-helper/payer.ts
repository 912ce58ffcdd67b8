// Who pays for the agent's calls. Only its replies show that: those of a subscription report usage windows.
import type { UsageWindow } from '../core/usage-window.ts';
import type { Services } from '../gateway/services.ts';

/** The windows that a session saw last, and none for an API key. A new session uses them until its first reply. */
const LAST_WINDOWS_KEY = 'routing-helper:windows';
const KEPT_MS = 40 * 24 * 60 * 60_000;

export interface Payer {
  /** False until a reply of this session has shown it. */
  isKnown(): boolean;
  /** Whether an API key pays, and not a subscription. */
  isBilled(): boolean;
  /** A key in the agent's environment makes it likely that one pays, but the person may have declined it. */
  noteApiKey(): void;
  getWindows(): UsageWindow[];
  /** `hasReply` is set once a model has answered, after which no window means no subscription. */
  noteWindows(windows: UsageWindow[], hasReply: boolean): Promise<void>;
}

/** For an agent whose use no subscription covers. The windows that another agent's sessions saw are left alone. */
export const BILLED_PAYER: Payer = {
  isKnown: () => true,
  isBilled: () => true,
  noteApiKey() {},
  getWindows: () => [],
  async noteWindows() {},
};

export async function openPayer({ store }: Services): Promise<Payer> {
  let latest = await store.memory.get<UsageWindow[]>(LAST_WINDOWS_KEY);
  let isKnown = false;
  let hasApiKey = false;
  return {
    isKnown: () => isKnown,
    isBilled: () => !latest?.length && (isKnown || hasApiKey),
    noteApiKey() {
      hasApiKey = true;
    },
    getWindows: () => latest ?? [],
    async noteWindows(windows, hasReply) {
      // A subscription's reply may lack the windows, but an API key's never has them.
      if (windows.length === 0 && (isKnown || !hasReply)) return;
      const isNew = JSON.stringify(windows) !== JSON.stringify(latest);
      isKnown = true;
      latest = windows;
      if (isNew) await store.memory.set(LAST_WINDOWS_KEY, windows, KEPT_MS).catch(() => {});
    },
  };
}
