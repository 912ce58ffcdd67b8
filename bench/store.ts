// Whether a store slows down as it fills: npm run bench:store -- [--requests N] [--postgres URL]
// bench/README.md gives the method.
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate as breathe } from 'node:timers/promises';
import { parseArgs, promisify } from 'node:util';
import pg from 'pg';
import { pino } from 'pino';
import { startServer } from '../routes/server.ts';
import { createCalendar } from '../src/budget/calendar.ts';
import { listCaps } from '../src/budget/caps.ts';
import { formatTable } from '../src/cli/table.ts';
import { loadConfig } from '../src/config/load.ts';
import { toUsd } from '../src/core/money.ts';
import type { RequestRecord } from '../src/core/record.ts';
import { getErrorMessage } from '../src/lib/errors.ts';
import { shippedPath } from '../src/lib/package.ts';
import type { CostReport } from '../src/reports/cost.ts';
import type { OutcomeReport } from '../src/reports/outcomes.ts';
import { openStore } from '../src/store/open.ts';
import type { Hold, Store } from '../src/store/store.ts';
import { wholeNumber } from './flags.ts';
import { KEYS, teamRequests } from './team.ts';
import { fillWorkspaces } from './workspaces.ts';

/** A little under the 90 days that records are kept, so that none is pruned during the run. */
const HISTORY_MS = (90 * 24 - 6) * 3_600_000;
const ROUNDS = 20;
const HOLDS_PER_ROUND = 250;
const RUNS_PER_COMMAND = 5;
const COMMANDS = [
  'cost',
  'cost --by hour',
  ...['tier', 'workspace', 'key', 'day', 'hour --csv'].map((by) => `cost --since 90d --by ${by}`),
  `cost --since 90d --key ${KEYS[0]?.name}`,
  'outcomes',
  'outcomes --since 90d',
];
const RUNS_PER_POLL = 21;
/** What the dashboard asks for. */
const POLLS = [
  'requests?limit=50',
  'conversations?limit=8',
  'cost?against=none',
  'cost',
  'overview',
  'trend?days=1',
  'trend?days=30',
  'outcomes',
];

const undo: (() => unknown)[] = [];
const interrupted = new AbortController();
process.once('SIGINT', () => interrupted.abort(new Error('Interrupted.')));

/** A database of its own, so that nothing that is already on the server is touched. */
async function scratchDatabase(server: string): Promise<string> {
  async function run(statement: string): Promise<void> {
    const client = new pg.Client(server);
    await client.connect();
    await client.query(statement).finally(() => client.end());
  }
  const name = `tiergate_bench_${randomUUID().slice(0, 8)}`;
  await run(`CREATE DATABASE ${name}`);
  undo.push(() => run(`DROP DATABASE ${name} WITH (FORCE)`));
  return Object.assign(new URL(server), { pathname: name }).href;
}

async function scratchStore(postgres?: string) {
  const home = mkdtempSync(join(tmpdir(), 'tiergate-bench-'));
  undo.push(() => rmSync(home, { recursive: true, force: true }));
  const env = { TIERGATE_HOME: home, TIERGATE_STORE_URL: postgres && (await scratchDatabase(postgres)) };
  const config = loadConfig({ env });
  const store = await openStore(config.store);
  undo.push(() => store.close());
  for (const key of KEYS) await store.changeKey(key.name, () => key);
  const calendar = createCalendar(config.budgets.timezone);

  function holdFor({ at, key, conversation, attempts }: RequestRecord): Hold {
    const spender = {
      at,
      tiers: attempts.slice(-1).flatMap(({ tier }) => tier ?? []),
      key: KEYS.find(({ name }) => name === key),
      conversation: { id: conversation, key },
    };
    return {
      id: randomUUID(),
      accounts: listCaps(config.budgets, calendar, spender).map((cap) => cap.account),
      amount: 1e9,
    };
  }
  return { store, env, holdFor, next: teamRequests(config.catalogue) };
}
type Scratch = Awaited<ReturnType<typeof scratchStore>>;

async function timed(work: () => Promise<unknown>): Promise<number> {
  interrupted.signal.throwIfAborted();
  const started = performance.now();
  await work();
  return performance.now() - started;
}

function quantile(times: number[], share: number): number {
  return times.toSorted((a, b) => a - b)[Math.floor((times.length - 1) * share)] ?? Number.NaN;
}

/** Settles each request, which also fills the balances. Returns what they cost. */
async function fill({ store, holdFor, next }: Scratch, count: number): Promise<number> {
  const start = Date.now() - HISTORY_MS;
  let cost = 0;
  for (let n = 1; n <= count; n++) {
    const record = next(start + Math.floor((n / count) * HISTORY_MS));
    await store.settle(holdFor(record), record);
    for (const attempt of record.attempts) cost += attempt.cost;
    if (n % 1000 === 0) await breathe();
    if (n % 100_000 === 0) console.error(`${n} of ${count} requests written`);
    interrupted.signal.throwIfAborted();
  }
  return toUsd(cost);
}

async function runCommand({ env }: Scratch, command: string): Promise<string> {
  const args = [shippedPath('bin', 'tiergate.js'), ...command.split(' ')];
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('TIERGATE_'));
  const options = { env: { ...Object.fromEntries(inherited), ...env }, maxBuffer: 2 ** 26 };
  return (await promisify(execFile)(process.execPath, args, options)).stdout;
}

async function timeCommands(empty: Scratch, full: Scratch): Promise<string[]> {
  const rows = [['ms', 'empty, median', 'full, median', 'full, slowest']];
  for (const command of COMMANDS) {
    const [onEmpty, onFull]: [number[], number[]] = [[], []];
    for (let run = 0; run < RUNS_PER_COMMAND; run++) {
      onEmpty.push(await timed(() => runCommand(empty, command)));
      onFull.push(await timed(() => runCommand(full, command)));
    }
    const figures = [quantile(onEmpty, 0.5), quantile(onFull, 0.5), quantile(onFull, 1)];
    rows.push([command, ...figures.map((ms) => ms.toFixed(0))]);
  }
  return formatTable(rows, [1, 2, 3]);
}

async function serve({ env }: Scratch): Promise<(path: string) => Promise<unknown>> {
  const server = await startServer(loadConfig({ env, port: '0' }), pino({ level: 'silent' }));
  undo.push(() => server.close());
  return async (path) => {
    const response = await fetch(`${server.url}/tiergate/${path}`);
    if (!response.ok) throw new Error(`${path} gave ${response.status}.`);
    return response.json();
  };
}

async function timePolls(empty: Scratch, full: Scratch): Promise<string[]> {
  const [askEmpty, askFull] = [await serve(empty), await serve(full)];
  const [newest] = await full.store.requests({ limit: 1 });
  const rows = [["the dashboard's polls, ms", 'empty, median', 'full, median']];
  for (const path of [...POLLS, `requests?limit=300&conversation=${newest?.conversation}`]) {
    const [onEmpty, onFull]: [number[], number[]] = [[], []];
    for (let run = 0; run < RUNS_PER_POLL; run++) {
      onEmpty.push(await timed(() => askEmpty(path)));
      onFull.push(await timed(() => askFull(path)));
    }
    rows.push([path, ...[onEmpty, onFull].map((times) => quantile(times, 0.5).toFixed(1))]);
  }
  return formatTable(rows, [1, 2]);
}

async function holdAndSettle(store: Store, hold: Hold, record: RequestRecord): Promise<void> {
  await store.hold(hold.accounts, () => ({ hold, ifAbandoned: record }));
  await store.settle(hold, record);
}

async function timeRound({ store, holdFor, next }: Scratch): Promise<number[]> {
  const times: number[] = [];
  for (let n = 0; n < HOLDS_PER_ROUND; n++) {
    const record = next(Date.now());
    const hold = holdFor(record);
    times.push(await timed(() => holdAndSettle(store, hold, record)));
  }
  // The upkeep that a round sets off must not fall into the other store's round.
  await store.check();
  return times;
}

async function timeHolds(empty: Scratch, full: Scratch): Promise<string[]> {
  const [onEmpty, onFull]: [number[], number[]] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    onEmpty.push(...(await timeRound(empty)));
    onFull.push(...(await timeRound(full)));
  }
  const measures: Record<string, (times: number[]) => number> = {
    median: (times) => quantile(times, 0.5),
    mean: (times) => times.reduce((sum, ms) => sum + ms) / times.length,
    '99th percentile': (times) => quantile(times, 0.99),
  };
  const rows = Object.entries(measures).map(([name, of]) => [
    name,
    ...[of(onEmpty), of(onFull), of(onFull) / of(onEmpty)].map((figure) => figure.toFixed(2)),
  ]);
  return formatTable([['hold and settle, ms', 'empty', 'full', 'ratio'], ...rows], [1, 2, 3]);
}

async function main(): Promise<void> {
  const { values } = parseArgs({
    options: { requests: { type: 'string', default: '1000000' }, postgres: { type: 'string' } },
  });
  const count = wholeNumber('requests', values.requests, 10_000_000);
  const [empty, full] = [await scratchStore(values.postgres), await scratchStore(values.postgres)];
  const totalUsd = await fill(full, count);
  await fillWorkspaces(full.store);

  const firstStarted = performance.now();
  const reported = JSON.parse(await runCommand(full, 'cost --since 90d --json')) as CostReport;
  const firstSeconds = (performance.now() - firstStarted) / 1000;
  if (reported.baseline?.actualUsd !== totalUsd) throw new Error('The baseline does not cover every request.');
  if (reported.requests !== count || reported.totalUsd !== totalUsd) {
    throw new Error(
      `Wrote ${count} requests for $${totalUsd}, but cost gives ${reported.requests} for $${reported.totalUsd}.`,
    );
  }
  const { total } = JSON.parse(await runCommand(full, 'outcomes --since 90d --json')) as OutcomeReport;
  if (total.usd !== totalUsd) throw new Error(`Wrote turns for $${totalUsd}, but outcomes gives $${total.usd}.`);
  console.log(
    `${values.postgres ? 'PostgreSQL' : 'SQLite'}: ${count} requests over 90 days, and cost adds them up exactly.`,
  );
  console.log(`The first report, which compares every record with the baseline, took ${firstSeconds.toFixed(1)} s.`);
  console.log(['', ...(await timeCommands(empty, full))].join('\n'));
  console.log(['', ...(await timePolls(empty, full))].join('\n'));
  console.log(['', ...(await timeHolds(empty, full))].join('\n'));
}

try {
  await main();
} catch (error) {
  console.error(getErrorMessage(error));
  process.exitCode = 1;
} finally {
  for (const step of undo.reverse()) await step();
}
