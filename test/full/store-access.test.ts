// What a running server writes to its store, and when that reaches the disk.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { shippedPath } from '../../src/lib/package.ts';
import { clientOf, startCluster } from '../budget/cluster.ts';
import { rawDatabase } from '../store/fixtures.ts';
import { agent } from '../support/clients.ts';
import { clockAt } from '../support/clock.ts';
import { askPostgres, ENGINES, scratchStore } from '../support/stores.ts';
import { soon } from '../support/wait.ts';

describe.each(ENGINES)('GET routes on %s', (engine) => {
  const PATHS = [
    '/health',
    '/metrics',
    ...['cost', 'requests', 'overview', 'trend'].map((name) => `/tiergate/${name}`),
  ];

  /** Returns a function that tells whether any row has been written since. */
  async function watchWrites(url) {
    const db = engine === 'sqlite' && rawDatabase(url);
    const read = async () =>
      JSON.stringify(
        db
          ? db.prepare('PRAGMA data_version').all()
          : await askPostgres(url, 'SELECT xmin::text, checks FROM tiergate.health'),
      );
    const before = await read();
    return async () => (await read()) !== before;
  }

  test('write nothing, and /health learns of a lock with no request to tell it', async () => {
    const url = await scratchStore(engine);
    const cluster = await startCluster(url, 50);
    // `cost` does store its comparison of an hour that has ended, so no hour may end during this test.
    Object.assign(cluster.env, clockAt(new Date().setUTCMinutes(15)));
    const server = await cluster.serve();
    await agent(server).say('Fix the bug');
    await sleep(1500);
    const wasWritten = await watchWrites(url);
    for (let round = 0; round < 20; round++) {
      for (const path of PATHS) expect((await fetch(server.url + path)).status).toBe(200);
    }
    await sleep(1200);
    expect(await wasWritten()).toBe(false);

    const status = async () => (await fetch(`${server.url}/health`)).status;
    if (engine === 'sqlite') rawDatabase(url).exec('PRAGMA busy_timeout = 5000; BEGIN IMMEDIATE');
    else void askPostgres(url, 'BEGIN; LOCK tiergate.health IN EXCLUSIVE MODE; SELECT pg_sleep(15)').catch(() => {});
    await soon(async () => expect(await status()).toBe(503));
    for (const path of PATHS.slice(1)) expect((await fetch(server.url + path)).status).toBe(200);
  });
});

describe('flushing', () => {
  /** Runs the command with a preload that reports each flush that goes through Node's thread pool. */
  function spawnWatched(cluster, args) {
    const preload = join(import.meta.dirname, '../store/report-flushes.cjs');
    const env = { ...cluster.env, HOME: cluster.home, TIERGATE_HOME: cluster.home };
    const child = spawn(process.execPath, ['--require', preload, shippedPath('bin', 'tiergate.js'), ...args], { env });
    onTestFinished(() => void child.kill('SIGKILL'));
    const seen = { text: '' };
    child.stdout.on('data', (text) => {
      seen.text += text;
    });
    return { child, seen, flushes: () => seen.text.match(/flushed .*\.db-wal/g)?.length ?? 0 };
  }

  test('a server flushes its spend by itself, many requests at a time', async () => {
    const cluster = await startCluster(await scratchStore('sqlite'), 50);
    const { seen, flushes } = spawnWatched(cluster, ['serve', '0']);
    const server = clientOf(await soon(() => /listening on (\S+)\n/.exec(seen.text)[1]));
    await sleep(1500);
    const before = flushes();
    await Promise.all(Array.from({ length: 40 }, () => agent(server).say('Fix the bug')));
    await soon(() => expect(flushes()).toBeGreaterThan(before));
    await sleep(1000);
    expect(flushes() - before).toBeLessThan(20);
  });

  test('a short command flushes before it ends', async () => {
    const cluster = await startCluster(await scratchStore('sqlite'), 50);
    await cluster.serve();
    const { child, flushes } = spawnWatched(cluster, ['budget', 'add', '5']);
    await once(child, 'close');
    expect(flushes()).toBeGreaterThan(0);
  });
});
