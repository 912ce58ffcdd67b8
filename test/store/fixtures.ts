import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import Database from 'libsql';
import { expect, onTestFinished } from 'vitest';
import { toNanos } from '../../src/core/money.ts';
import { NO_USAGE } from '../../src/core/record.ts';
import { openStore } from '../../src/store/open.ts';
import { askPostgres, settingsOf } from '../support/stores.ts';
import { soon } from '../support/wait.ts';

export function storePath() {
  const folder = mkdtempSync(join(tmpdir(), 'tiergate-store-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return join(folder, 'home', 'tiergate.db');
}

/** By default nothing is old enough to prune, so that tests can use fixed dates. */
export async function open(path = storePath(), retentionDays = 36_500) {
  const store = await openStore(settingsOf(path, retentionDays));
  onTestFinished(() => store.close());
  return store;
}

/** A second connection, for looking at the file or getting in the store's way. */
export function rawDatabase(path) {
  const db = new Database(path);
  onTestFinished(() => void db.close());
  return db;
}

export async function rowsOf(url, table) {
  if (url.startsWith('postgres:')) return askPostgres(url, `SELECT * FROM tiergate.${table}`);
  const db = new Database(url, { timeout: 5000 });
  try {
    return db.prepare(`SELECT * FROM ${table}`).all();
  } finally {
    db.close();
  }
}

async function expectNoOpenWrite(url) {
  if (url.startsWith('postgres:')) {
    const others = 'FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()';
    expect(
      await askPostgres(url, `SELECT query ${others} AND backend_type = 'client backend' AND state <> 'idle'`),
    ).toEqual([]);
  } else rawDatabase(url).exec('PRAGMA busy_timeout = 50; BEGIN IMMEDIATE; ROLLBACK');
}

/** Suspends a process between two of its writes. In the middle of one it would keep the store locked. */
export function suspend(child, url) {
  return soon(async () => {
    child.kill('SIGSTOP');
    await expectNoOpenWrite(url).catch((error) => {
      child.kill('SIGCONT');
      throw error;
    });
  });
}

export function record(fields = {}) {
  return {
    id: crypto.randomUUID(),
    at: Date.now(),
    dialect: 'messages',
    agent: null,
    conversation: 'c1',
    workspace: null,
    subagent: false,
    rule: 'default',
    skill: null,
    reasons: [],
    outcome: 'ok',
    attempts: [],
    ...fields,
  };
}

export function attempt(usd, fields = {}) {
  const cost = toNanos(usd);
  return {
    tier: 'fable',
    model: 'big',
    outcome: 'ok',
    cost,
    estimated: false,
    usage: NO_USAGE,
    notes: [],
    ms: 1,
    ...fields,
  };
}

export const DAY = 86_400_000;

export async function place(store, amount, request = record()) {
  const hold = { id: crypto.randomUUID(), accounts: ['a'], amount };
  const ifAbandoned = { ...request, attempts: [...request.attempts, attempt(amount / 1e9)] };
  await store.hold(hold.accounts, () => ({ hold, ifAbandoned }));
  return hold;
}

export async function totalCost(store) {
  return (await store.spend({ since: 0, until: 1e5 * DAY })).byKind.reduce((sum, row) => sum + row.cost, 0);
}

export async function sweptBalance(store, account = 'a') {
  await store.sweep();
  return (await store.balances([account]))[0];
}

/** Starts spender.js, which runs the built code, and waits until it has loaded. */
export async function spender(job) {
  const script = fileURLToPath(new URL('spender.js', import.meta.url));
  const child = spawn(process.execPath, [script, JSON.stringify(job)], { stdio: ['pipe', 'pipe', 'inherit'] });
  const exited = once(child, 'exit');
  const kill = async () => {
    child.kill('SIGKILL');
    await exited;
  };
  onTestFinished(kill);
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  await lines.next();
  async function go() {
    child.stdin.write('\n');
    return JSON.parse((await lines.next()).value);
  }
  return { child, go, kill };
}
