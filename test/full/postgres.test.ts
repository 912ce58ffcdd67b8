// What can go wrong with a store that is a server.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { StoreError } from '../../src/lib/errors.ts';
import { attempt, open, place, record, sweptBalance, totalCost } from '../store/fixtures.ts';
import { runCli } from '../support/cli.ts';
import { startPostgres } from '../support/postgres.ts';
import { askPostgres, scratchStore } from '../support/stores.ts';

/** The same database by way of a relay, through which a test can disturb what the client sends. */
async function relayed(url, onSent = (_text, _client) => true) {
  const target = new URL(url);
  const sockets = new Set();
  let up = true;
  const relay = createServer((client) => {
    if (!up) return client.destroy();
    const server = connect(Number(target.port), target.hostname);
    for (const socket of [client, server]) sockets.add(socket.on('error', () => {}));
    client.on('data', (bytes) => onSent(bytes.toString('latin1'), client) && server.write(bytes));
    client.on('close', () => server.end());
    server.pipe(client);
  }).listen(0, '127.0.0.1');
  await once(relay, 'listening');
  const setUp = (state) => {
    up = state;
    if (!up) for (const socket of sockets) socket.destroy();
  };
  onTestFinished(() => void relay.close());
  return { url: url.replace(`:${target.port}/`, `:${relay.address().port}/`), setUp };
}

describe('opening', () => {
  test.each([
    ['a wrong password', (url) => url.replace('test-password', 'SECRET'), /Check the user and password/],
    ['a missing database', (url) => `${url}_missing`, /Create the database/],
  ])('%s is named with its fix, and no password is shown', async (_, spoil, fix) => {
    const env = { TIERGATE_STORE_URL: spoil(await scratchStore('postgres')) };
    const { code, stderr } = await runCli(['cost'], { env });
    expect(code).toBe(1);
    expect(stderr).toMatch(fix);
    expect(stderr).not.toMatch(/SECRET|test-password/);
  });

  test("it keeps to its own schema, and leaves another program's alone", async () => {
    const [shared, taken] = [await scratchStore('postgres'), await scratchStore('postgres')];
    await askPostgres(shared, 'CREATE TABLE requests (theirs TEXT)');
    await (await open(shared)).saveRequest(record());
    expect(await askPostgres(shared, 'SELECT * FROM public.requests')).toEqual([]);
    await askPostgres(taken, 'CREATE SCHEMA tiergate; CREATE TABLE tiergate.recipes (name TEXT)');
    await expect(open(taken)).rejects.toThrow(/another program/);
  });

  test('a newer format is refused', async () => {
    const url = await scratchStore('postgres');
    await open(url);
    await askPostgres(url, 'UPDATE tiergate.format SET version = 999');
    await expect(open(url)).rejects.toThrow(/newer tiergate/);
  });
});

describe('errors', () => {
  test('a crash of the server delays a write, and takes no live process for dead', async () => {
    const server = await startPostgres();
    onTestFinished(server.remove);
    const [store, other] = [await open(server.url), await open(server.url)];
    const request = record();
    const hold = await place(store, 5e9, request);
    await server.stop('immediate');
    const raised = other.raise('a', 7);
    await server.start();
    await raised;
    for (let round = 0; round < 40; round++) {
      expect(await sweptBalance(other)).toEqual({ spent: 0, held: 5e9, raised: 7 });
      await sleep(100);
    }
    await store.settle(hold, { ...request, attempts: [attempt(1)] });
    expect(await sweptBalance(other)).toEqual({ spent: 1e9, held: 0, raised: 7 });
  });

  test('a process that loses only the connection with its lock is not taken for dead', async () => {
    const url = await scratchStore('postgres');
    const [store, other] = [await open(url), await open(url)];
    await place(store, 5e9);
    const ended = await askPostgres(
      url,
      `SELECT pg_terminate_backend(pid, 1000) FROM pg_locks
       WHERE locktype = 'advisory' AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`,
    );
    expect(ended).toHaveLength(1);
    expect(await sweptBalance(other)).toMatchObject({ spent: 0, held: 5e9 });
  });

  test('a process that is cut off is charged as if dead, and corrects that when it is back', async () => {
    const url = await scratchStore('postgres');
    const relay = await relayed(url);
    const [store, other] = [await open(relay.url), await open(url)];
    const request = record();
    const hold = await place(store, 5e9, request);
    relay.setUp(false);
    await expect(store.check()).rejects.toThrow(/cannot be used.*is running/);
    await expect.poll(() => sweptBalance(other), { timeout: 9000 }).toMatchObject({ spent: 5e9, held: 0 });
    relay.setUp(true);
    await store.settle(hold, { ...request, attempts: [attempt(1)] });
    expect(await totalCost(other)).toBe(1e9);
    await place(store, 2e9);
    expect(await sweptBalance(other)).toMatchObject({ spent: 1e9, held: 2e9 });
  });

  test('a hold whose commit lands unanswered is withdrawn', async () => {
    const url = await scratchStore('postgres');
    let armed = false;
    const relay = await relayed(url, (text, client) => {
      if (armed && text.includes('COMMIT')) {
        armed = false;
        client.destroy();
      }
      return true;
    });
    const [store, other] = [await open(relay.url), await open(url)];
    armed = true;
    await expect(place(store, 5e9)).rejects.toThrow(StoreError);
    await expect.poll(() => sweptBalance(other), { interval: 10 }).toMatchObject({ held: 5e9 });
    await expect.poll(() => sweptBalance(other), { timeout: 9000 }).toMatchObject({ spent: 0, held: 0 });
  });

  test('a process that stalls inside a transaction does not keep the others out', async () => {
    const url = await scratchStore('postgres');
    let stall: (() => void) | undefined;
    const relay = await relayed(url, (text) => {
      if (!stall || !text.includes('INSERT INTO holds')) return true;
      stall();
      stall = undefined;
      return false;
    });
    const [store, other] = [await open(relay.url), await open(url)];
    const stalled = new Promise<void>((resolve) => {
      stall = resolve;
    });
    const late = place(store, 1e9);
    await stalled;
    await place(other, 2e9);
    await late;
    expect(await sweptBalance(other)).toMatchObject({ spent: 0, held: 3e9 });
  });
});
