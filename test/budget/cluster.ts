// Real `tiergate serve` processes on one store, in front of the simulators.
import { expect, onTestFinished, vi } from 'vitest';
import { openStore } from '../../src/store/open.ts';
import { scratchHome, serveCli } from '../support/cli.ts';
import { SMALL } from '../support/proxy.ts';
import { startAnthropic, startOpenAI } from '../support/simulators.ts';
import { settingsOf } from '../support/stores.ts';

/** A zone where it is about noon, so that no test runs into the end of a day. */
function noonZone() {
  const behind = new Date().getUTCHours() - 12;
  return `Etc/GMT${behind < 0 ? '' : '+'}${behind}`;
}

export function clientOf(url) {
  return {
    url,
    get: async (path) => (await fetch(url + path)).json(),
    post: (path, body, init) =>
      fetch(url + path, {
        ...init,
        method: 'POST',
        headers: { 'content-type': 'application/json', ...init?.headers },
        body: JSON.stringify(body),
      }),
  };
}

export async function startCluster(storeUrl, dailyUsd, more = {}) {
  const [claude, host] = await Promise.all([startAnthropic(), startOpenAI()]);
  onTestFinished(() => Promise.all([claude.close(), host.close()]));
  const prices = { input: 0.3, output: 1.2, cacheRead: 0.006 };
  const settings = {
    budgets: { dailyUsd, timezone: noonZone() },
    providers: { host: { api: 'openai-chat', baseUrl: `${host.url}/v1`, apiKeyEnv: 'HOST_KEY' } },
    models: { [SMALL]: { provider: 'host', prices, context: 200_000, maxOutput: 16_000 } },
    // The judge's calls would take a test's scripted replies.
    routing: { judge: false },
    ...more,
  };
  const home = scratchHome(JSON.stringify(settings));
  const env = {
    TIERGATE_STORE_URL: storeUrl,
    TIERGATE_ANTHROPIC_BASE_URL: claude.url,
    ANTHROPIC_API_KEY: 'sk-test-anthropic',
    HOST_KEY: 'sk-test-openai',
  };

  async function serve() {
    const running = await serveCli({ home, env });
    return { ...running, ...clientOf(running.url) };
  }

  /** Oldest first. */
  async function records() {
    const store = await openStore(settingsOf(storeUrl));
    return (await store.requests({ limit: 100_000 }).finally(store.close)).reverse();
  }

  const billedUsd = () => claude.billedUsd() + host.billedUsd();
  return { claude, host, home, env, serve, records, billedUsd };
}

/** Waits until the server is well and nothing is held, and returns the day's spend. */
export function settledSpend(server) {
  const read = async () => {
    const { store, budgets } = await server.get('/health');
    expect([store.ok, budgets[0]?.heldUsd]).toEqual([true, 0]);
    return budgets[0].spentUsd;
  };
  return vi.waitFor(read, { timeout: 20_000, interval: 100 });
}
