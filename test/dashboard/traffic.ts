// A working week, sent through the proxy to the simulator, and a loop's state beside it.
import { loadConfig } from '../../src/config/load.ts';
import type { RequestRecord } from '../../src/core/record.ts';
import { saveMirroredGoals } from '../../src/loop/goals/records.ts';
import { createItem, saveItem } from '../../src/loop/state/items.ts';
import { addTrustRun } from '../../src/loop/state/trust.ts';
import { openStore } from '../../src/store/open.ts';
import type { Store } from '../../src/store/store.ts';
import { agent } from '../support/clients.ts';
import { type ProxyOptions, startProxy, type Proxy as Tiergate } from '../support/proxy.ts';
import { scratchStore } from '../support/stores.ts';
import { EDIT, FAILS, PASSES, work } from '../support/work.ts';

const HOUR_MS = 3_600_000;
const READ = [
  { name: 'bash', input: { command: 'cat src/cart.js' } },
  'export const total = (items) => 0;\n'.repeat(150),
];

export function agentIn(proxy: Tiergate, workspace: string, conversation: string, { headers = {}, ...options } = {}) {
  const named = { 'x-tiergate-workspace': workspace, 'x-tiergate-conversation': conversation };
  return agent(proxy, { headers: { ...named, ...headers }, ...options });
}

export async function withStore<T>({ home }: { home: string }, use: (store: Store) => Promise<T>): Promise<T> {
  const store = await openStore(loadConfig({ env: { TIERGATE_HOME: home } }).store);
  return use(store).finally(() => store.close());
}

/** The store is named in the settings file, where `withStore`, `addKey` and the commands find it too. */
export async function startProxyOn(engine: string, options: ProxyOptions = {}) {
  return startProxy({ ...options, settings: { ...options.settings, store: { url: await scratchStore(engine) } } });
}

export function saveRecords(proxy: Tiergate, records: RequestRecord[]) {
  return withStore(proxy, (store) => Promise.all(records.map((record) => store.saveRequest(record))));
}

/** A plan, its building with a tool loop, and a turn that Opus refuses and Sonnet answers. */
export async function planAndBuild(proxy: Tiergate, client = agentIn(proxy, '/srv/app', 'checkout')) {
  await work(proxy.claude, client, 'Plan the move of our sessions to Redis', [READ, READ]);
  await work(proxy.claude, client, 'Looks good, go ahead', [EDIT, FAILS, EDIT, PASSES]);
  proxy.claude.next({ refuse: { category: 'cyber' } });
  await client.say('Audit the login for security holes');
  return client;
}

export function fillLoop(proxy: Tiergate, workspace: string, { item, skill, goal }: Record<string, string>) {
  return withStore(proxy, async (store) => {
    const shelf = { store, workspace };
    const order = { skill, spec: item, done_when: [] };
    await saveItem(shelf, createItem(item), {
      state: 'waiting',
      reason: `the skill ${skill} is at queue`,
      branch: `loop/${skill}`,
      order,
    });
    for (let run = 0; run < 12; run++) await addTrustRun({ services: { store }, workspace }, skill, run > 0);
    await saveMirroredGoals(shelf, [{ name: goal, status: 'satisfied', lastPass: new Date().toISOString() }]);
  });
}

/** The week ends today. Each day starts at nine, in UTC, and the clock moves only with the traffic. */
export async function workingWeek(options: ProxyOptions = {}) {
  const midnight = new Date().setUTCHours(0, 0, 0, 0);
  let time = midnight - 6 * 24 * HOUR_MS;
  const now = () => time;
  const budgets = { dailyUsd: 20, monthlyUsd: 300, tierDailyUsd: { fable: 5 }, timezone: 'UTC' };
  const proxy = await startProxy({ settings: { budgets }, anthropic: { now }, clock: { now }, ...options });
  const post = proxy.post;
  proxy.post = (...request) => {
    time += 17_000;
    return post(...request);
  };
  const system = 'You are a coding agent. Work in small steps, and follow the conventions of the project.\n'.repeat(
    900,
  );
  // As coding agents do, it asks for its history to be cached.
  const body = { cache_control: { type: 'ephemeral' } };
  const asks = [
    ['Design the retry policy for webhooks', [READ]],
    ['Add a discount field to the cart', [READ, EDIT, PASSES]],
    ['Polish the wording of the sign-up page', [READ, EDIT]],
    ['Summarise this changelog', []],
    ['Fix the failing invoice test', [READ, FAILS, EDIT, FAILS]],
  ] as const;
  const sessions = [
    [9, [0, 1]],
    [10, [1, 2, 4]],
    [11, [1, 3, 4]],
    [13, [0, 2, 3]],
    [14, [1, 2, 1, 4]],
    [15, [3, 4]],
  ] as const;
  const days = [4, 6, 5, 1, 2, 5, 6].flatMap((length, day) =>
    sessions.slice(0, length).map((session) => [day, ...session] as const),
  );
  for (const [day, hour, picks] of days) {
    time = midnight + ((day - 6) * 24 + hour) * HOUR_MS;
    for (const [index, pick] of picks.entries()) {
      const [words, steps] = asks[pick];
      const workspace = ['/srv/billing', '/srv/billing', '/srv/website', '/srv/website', '/srv/billing'][pick];
      const inside = steps.map(([call, result]) => [
        JSON.parse(JSON.stringify(call).replace('/srv/app', workspace)),
        result,
      ]);
      const name = `task-${day}-${hour}-${index}`;
      await work(proxy.claude, agentIn(proxy, workspace, name, { system: `${name}\n${system}`, body }), words, inside);
    }
  }
  time = midnight + 16 * HOUR_MS;
  await planAndBuild(proxy, agentIn(proxy, '/srv/app', 'redis-sessions', { system, body }));
  await fillLoop(proxy, '/srv/billing', {
    item: 'Fix the flaky invoice test',
    skill: 'fix-flaky-test',
    goal: 'tests-pass',
  });
  return { proxy, now: time };
}
