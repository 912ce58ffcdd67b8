import { readdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { readRequestLog } from '../../src/reports/cost.ts';
import { attempt, open, record, spender, suspend } from '../store/fixtures.ts';
import { ask, NOON, setUp } from './fixtures.ts';

/** A server, and another process that holds $1 for the second attempt of a request. */
async function withHolder() {
  const server = await setUp({ daily: 1.5e9 });
  const asks = [ask({ record: record({ at: NOON, attempts: [attempt(0, { outcome: 'refused' })] }) })];
  const holder = await spender({ path: server.path, budgets: server.budgets, now: NOON, asks, attempt: attempt(0.1) });
  expect((await holder.go()).kind).toBe('held');
  return { ...server, holder };
}

test('after kill -9 the estimate is charged, once, as a failed and estimated attempt', async () => {
  const { holder, store, daily } = await withHolder();
  await holder.kill();
  await store.sweep();
  expect(await readRequestLog(store)).toMatchObject([
    {
      outcome: 'failed',
      costUsd: 0.25,
      attempts: [{ outcome: 'refused' }, { outcome: 'failed', estimated: true, costUsd: 0.25, model: 'big' }],
    },
  ]);
  expect(await daily()).toMatchObject({ spentUsd: 0.25, heldUsd: 0 });
});

test('opening the store sweeps, and clears away the lock file', async () => {
  const { holder, path } = await withHolder();
  await holder.kill();
  expect(await (await open(path)).requests({ limit: 9 })).toMatchObject([{ outcome: 'failed' }]);
  expect(readdirSync(`${path}-holders`)).toEqual([]);
});

test('a request that waits on a process is released by its death', async () => {
  const { holder, reserve } = await withHolder();
  const waiting = reserve();
  await holder.kill();
  expect(await waiting).toMatchObject({ kind: 'held', maxOutput: 20_000 });
});

test.skipIf(process.platform === 'win32')('a suspended process has not died', async () => {
  const { holder, reserve, daily, path } = await withHolder();
  await suspend(holder.child, path);
  const waiting = reserve();
  await open(path);
  expect(await Promise.race([waiting, sleep(300, 'waiting')])).toBe('waiting');
  expect(await daily()).toMatchObject({ spentUsd: 0, heldUsd: 1 });
  holder.child.kill('SIGCONT');
  await holder.go();
  expect(await waiting).toMatchObject({ kind: 'held', maxOutput: 20_000 });
  expect((await daily()).spentUsd).toBe(0.1);
});

test('two processes use all of a cap and never pass it', async () => {
  const { path, budgets, daily } = await setUp({ daily: 10e9 });
  const asks = () => Array.from({ length: 40 }, () => ask({ maxOutput: 4000 }));
  const start = () => spender({ path, budgets, now: NOON, asks: asks(), attempt: attempt(0.2), holdMs: 50 });
  const children = await Promise.all([start(), start()]);
  const answers = (await Promise.all(children.map((child) => child.go()))).flat();
  expect(answers.filter((kind) => kind === 'held')).toHaveLength(50);
  expect(await daily()).toMatchObject({ spentUsd: 10, heldUsd: 0 });
});
