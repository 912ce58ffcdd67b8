// However a process ends, the record is at or above the bill, and within twice the bill plus $1.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createServer as createTlsServer } from 'node:tls';
import { describe, expect, onTestFinished, test } from 'vitest';
import { settledSpend, startCluster } from '../budget/cluster.ts';
import { rawDatabase, rowsOf, suspend } from '../store/fixtures.ts';
import { agent, chatWire } from '../support/clients.ts';
import { clockAt } from '../support/clock.ts';
import { startPostgres } from '../support/postgres.ts';
import { FABLE, SMALL } from '../support/proxy.ts';
import { ENGINES, scratchStore } from '../support/stores.ts';
import { gate, soon } from '../support/wait.ts';

const onLinux = test.runIf(process.platform === 'linux');
const LONG = 'Keep to the conventions of the project. '.repeat(5000);
const BIG_LIMIT = { max_tokens: 128_000 };
const five = (server, options = {}) =>
  [1, 2, 3, 4, 5].map(() => agent(server, { model: FABLE, body: BIG_LIMIT, ...options }));
const sendAll = (clients) => clients.map((client, n) => client.say(`Fix bug ${n}`).catch(() => {}));
const stop = ({ child, exited }, signal = 'SIGKILL') => child.kill(signal) && exited;

async function expectNearBill(cluster, server?) {
  const [spent, bill] = [await settledSpend(server ?? (await cluster.serve())), cluster.billedUsd()];
  expect(spent).toBeGreaterThanOrEqual(bill);
  expect(spent).toBeLessThanOrEqual(2 * bill + 1);
  return spent;
}

/** Waits until the estimates saved for the open holds add up to an amount in dollars that `isExpected` accepts. */
function untilSaved({ env }, isExpected) {
  return soon(async () => {
    const holds = await rowsOf(env.TIERGATE_STORE_URL, 'holds');
    const costs = holds.map(({ claim }) => JSON.parse(claim).ifAbandoned.attempts.at(-1).cost);
    expect(costs.reduce((sum, cost) => sum + cost) / 1e9).toSatisfy(isExpected);
  });
}

describe.each(ENGINES)('kill -9 on %s', (engine) => {
  const start = async () => {
    const cluster = await startCluster(await scratchStore(engine), 500);
    return { cluster, server: await cluster.serve() };
  };

  test('after message_start, with a restart hours later', async () => {
    const { cluster, server } = await start();
    cluster.claude.respond = () => ({ text: 'Working on it.', stallAfter: 'content' });
    const clients = five(server, { system: LONG });
    await Promise.all(clients.map((client, n) => client.type(`Fix bug ${n}`).request()));
    await untilSaved(cluster, (cost) => cost >= cluster.billedUsd() && cost <= 2 * cluster.billedUsd() + 1);
    await stop(server);
    Object.assign(cluster.env, clockAt(Date.now() + 5 * 3_600_000));
    await expectNearBill(cluster);
  });

  test('before message_start, with a warm cache', async () => {
    const { cluster, server } = await start();
    const clients = five(server, { system: LONG });
    await Promise.all(sendAll(clients));
    const before = cluster.billedUsd();
    cluster.claude.respond = () => ({ stallAfter: 0 });
    sendAll(clients);
    await soon(() => expect(cluster.claude.calls.filter(({ costUsd }) => costUsd > 0)).toHaveLength(10));
    await stop(server);
    expect((await expectNearBill(cluster)) - before).toBeLessThan(2 * (cluster.billedUsd() - before) + 1);
  });

  test('before anything was sent', async () => {
    const cluster = await startCluster(await scratchStore(engine), 500);
    const sockets = [];
    const silent = createServer((socket) => sockets.push(socket.on('error', () => {}))).listen(0, '127.0.0.1');
    await once(silent, 'listening');
    onTestFinished(() => void silent.close());
    cluster.env.TIERGATE_ANTHROPIC_BASE_URL = `https://127.0.0.1:${silent.address().port}`;
    const server = await cluster.serve();
    sendAll(five(server, { system: LONG }));
    await soon(() => expect(sockets).toHaveLength(5));
    await untilSaved(cluster, (cost) => cost === 0);
    await stop(server);
    expect(await expectNearBill(cluster)).toBe(0);
  });

  test('at the first bytes of a request that had waited for its connection', async () => {
    const cluster = await startCluster(await scratchStore(engine), 500);
    const folder = mkdtempSync(join(tmpdir(), 'tiergate-tls-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const selfSigned = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1';
    execFileSync('openssl', `${selfSigned} -keyout key -out cert`.split(' '), { cwd: folder, stdio: 'pipe' });
    const [key, cert] = ['key', 'cert'].map((name) => readFileSync(join(folder, name)));
    const tls = createTlsServer({ key, cert }, (socket) => {
      socket.on('error', () => {}).once('data', () => server.child.kill('SIGKILL'));
    });
    const slow = createServer({ pauseOnConnect: true }, (socket) => {
      setTimeout(() => tls.emit('connection', socket), 1000);
    }).listen(0, '127.0.0.1');
    await once(slow, 'listening');
    onTestFinished(() => void slow.close());
    cluster.env.TIERGATE_ANTHROPIC_BASE_URL = `https://127.0.0.1:${slow.address().port}`;
    cluster.env.NODE_EXTRA_CA_CERTS = join(folder, 'cert');
    const server = await cluster.serve();
    sendAll([agent(server, { model: FABLE })]);
    await server.exited;
    expect(await expectNearBill(cluster)).toBeGreaterThan(0);
  });

  test('in calls that are not streamed, to Claude and to a Chat provider', async () => {
    const { cluster, server } = await start();
    cluster.claude.respond = cluster.host.respond = () => ({ usage: { output_tokens: 500 }, stallAfter: 0 });
    sendAll(five(server, { stream: false }));
    sendAll(five(server, { stream: false, wire: chatWire, model: SMALL, body: {} }));
    await soon(() => expect([cluster.claude.calls.length, cluster.host.calls.length]).toEqual([5, 5]));
    await sleep(3000);
    await stop(server);
    await expectNearBill(cluster);
  });

  test('of a process that was suspended while the model wrote on', async () => {
    const { cluster, server } = await start();
    const other = await cluster.serve();
    cluster.claude.respond = () => ({ text: 'Thinking.', usage: { output_tokens: 650 }, stallAfter: 'content' });
    await Promise.all(five(server).map((client) => client.type('Fix the bug').request()));
    await sleep(200);
    await suspend(server.child, cluster.env.TIERGATE_STORE_URL);
    await sleep(6500);
    await stop(server);
    await expectNearBill(cluster, other);
  });
});

describe('costs that the store could not take outlive the process', () => {
  /** Five long answers end while the store is broken. `strike` breaks it, and returns how to mend it. */
  async function outlives(storeUrl, signal, strike) {
    const cluster = await startCluster(storeUrl, 500);
    const server = await cluster.serve();
    const { open, opened } = gate();
    cluster.claude.respond = () => ({ usage: { output_tokens: 9000 }, delayMs: opened });
    const answers = sendAll(five(server));
    await soon(() => expect(cluster.claude.calls).toHaveLength(5));
    const mend = await strike(server);
    open();
    expect((await Promise.all(answers)).map((answer) => answer.stop)).toEqual(Array(5).fill('done'));
    await stop(server, signal);
    await mend?.(cluster);
    const restarted = await cluster.serve();
    await soon(async () => expect(await settledSpend(restarted)).toBeCloseTo(cluster.billedUsd(), 8));
    const attempts = (await cluster.records()).flatMap((record) => record.attempts);
    expect(attempts).toMatchObject(Array(5).fill({ outcome: 'ok', estimated: false, usage: { output: 9000 } }));
  }

  onLinux.each(['SIGTERM', 'SIGKILL'])('a disk that takes no more, and %s', async (signal) => {
    await outlives(await scratchStore('sqlite'), signal, ({ child }) => {
      execFileSync('prlimit', [`--pid=${child.pid}`, '--fsize=0:']);
    });
  });

  test('a locked file', async () => {
    const path = await scratchStore('sqlite');
    await outlives(path, 'SIGKILL', () => {
      const db = rawDatabase(path);
      db.exec('PRAGMA busy_timeout = 5000; BEGIN IMMEDIATE');
      return () => db.exec('ROLLBACK');
    });
  });

  test('a PostgreSQL server that is away, even if another machine charges the holds first', async () => {
    const postgres = await startPostgres();
    onTestFinished(postgres.remove);
    await outlives(postgres.url, 'SIGKILL', async () => {
      await postgres.stop('immediate');
      return async () => {
        await postgres.start();
        const elsewhere = await startCluster(postgres.url, 500);
        expect(await settledSpend(await elsewhere.serve())).toBeLessThan(1);
      };
    });
  });
});
