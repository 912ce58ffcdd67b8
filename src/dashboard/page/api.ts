// Asking the proxy. The token travels only as a header, and is kept only for as long as the tab is open.
import { useEffect, useState } from 'preact/hooks';

const TIMEOUT_MS = 15_000;
const MAX_POLL_INTERVAL_MS = 30_000;
/** A poll waits this many times as long as its last answer took, so a slow store is asked less often. */
const BACKOFF_FACTOR = 10;

export interface ApiFailure {
  /** Absent when nothing answered. */
  status?: number;
  message: string;
}

export type ApiResult<T> = { data: T; failure?: undefined } | { data?: undefined; failure: ApiFailure };

/** Who asks, and about whom. */
export interface ApiAccess {
  token?: string;
  keyName?: string;
}

export function isDenial(failure?: ApiFailure): boolean {
  return failure?.status === 401 || failure?.status === 402 || failure?.status === 403;
}

export function toReportPath(name: string, { keyName }: ApiAccess, query: Record<string, string> = {}): string {
  return `tiergate/${name}?${new URLSearchParams(keyName ? { ...query, keyName } : query)}`;
}

export async function callApi<T>(path: string, { token }: ApiAccess, body?: object): Promise<ApiResult<T>> {
  try {
    const response = await fetch(path, {
      method: body ? 'POST' : 'GET',
      headers: {
        ...(token && { authorization: `Bearer ${token}` }),
        ...(body && { 'content-type': 'application/json' }),
      },
      body: body && JSON.stringify(body),
      cache: 'no-store',
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    if (response.ok) return { data: (await response.json()) as T };
    // A gateway in front may answer in its own way.
    const said = (await response.json().catch(() => undefined)) as { error?: { message?: string } } | undefined;
    return { failure: { status: response.status, message: said?.error?.message ?? `HTTP ${response.status}.` } };
  } catch {
    return { failure: { message: 'tiergate does not answer. Is it still running?' } };
  }
}

/**
 * The last good answer stays through a failure. Polling pauses in a hidden tab, and ends when access is denied.
 * A change of `refreshKey` makes it ask at once.
 */
export function usePoll<T>(
  path: string,
  access: ApiAccess,
  everyMs: number,
  refreshKey = '',
): { data?: T; failure?: ApiFailure } {
  const [state, setState] = useState<{ path?: string; data?: T; failure?: ApiFailure }>({});
  const { token } = access;

  useEffect(() => {
    let timer: number | undefined;
    let failures = 0;
    let asking = false;
    let ended = false;

    async function poll(): Promise<void> {
      clearTimeout(timer);
      if (document.hidden || asking || ended) return;
      asking = true;
      const started = performance.now();
      const { data, failure } = await callApi<T>(path, { token });
      asking = false;
      if (ended) return;
      setState((old) => ({ path, data: data ?? (old.path === path ? old.data : undefined), failure }));
      ended = isDenial(failure);
      // An error is a line in the server's log, so those are spaced out. Asking a server that is gone costs nothing.
      failures = failure?.status ? failures + 1 : 0;
      const delayMs = Math.max(BACKOFF_FACTOR * (performance.now() - started), everyMs * 2 ** failures);
      timer = window.setTimeout(poll, Math.min(delayMs, Math.max(everyMs, MAX_POLL_INTERVAL_MS)));
    }

    document.addEventListener('visibilitychange', poll);
    void poll();
    return () => {
      ended = true;
      clearTimeout(timer);
      document.removeEventListener('visibilitychange', poll);
    };
  }, [path, token, everyMs, refreshKey]);

  return state.path === path ? state : {};
}
