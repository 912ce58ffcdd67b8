// Each fault strikes a real server while it has a request in flight.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { shippedPath } from '../../src/lib/package.ts';
import { toShellWord } from '../../src/lib/shell-quote.ts';
import { clientOf, settledSpend, startCluster } from '../budget/cluster.ts';
import { rawDatabase, suspend } from '../store/fixtures.ts';
import { runCli } from '../support/cli.ts';
import { agent } from '../support/clients.ts';
import { startPostgres } from '../support/postgres.ts';
import { SONNET } from '../support/proxy.ts';
import { ENGINES, scratchStore } from '../support/stores.ts';
import { soon } from '../support/wait.ts';

const onLinux = test.runIf(process.platform === 'linux');
const ask = (server) => agent(server, { model: SONNET }).say('Fix the bug');

/** A request that the upstream answers only on `finish`. */
async function inFlight({ claude }, server) {
  const gate = new AbortController();
  const before = claude.calls.length;
  claude.next({ text: 'Done.', stallAfter: 'content', stallMs: once(gate.signal, 'abort') });
  const answer = ask(server);
  await soon(() => expect(claude.calls).toHaveLength(before + 1));
  return {
    answer,
    finish() {
      gate.abort();
      return answer;
    },
  };
}

/** `strike` breaks the store, and returns how to mend it. */
async function survives(storeUrl, strike, complaint) {
  const cluster = await startCluster(storeUrl, 50);
  const server = await cluster.serve();
  const request = await inFlight(cluster, server);
  const mend = await strike(server);
  const [finished, turnedAway, health] = await Promise.all([
    request.finish(),
    ask(server),
    fetch(`${server.url}/health`),
  ]);
  expect(finished).toMatchObject({ text: 'Done.', stop: 'done' });
  expect(turnedAway.error).toMatch(complaint);
  expect(cluster.claude.calls).toHaveLength(1);
  expect([health.status, (await health.json()).store.ok]).toEqual([503, false]);

  await mend();
  await settledSpend(server);
  expect((await ask(server)).stop).toBe('done');
  expect(await settledSpend(server)).toBeCloseTo(cluster.billedUsd(), 8);
}

describe('a store that fails and comes back', () => {
  onLinux('a disk that takes no more', async () => {
    const limit = ({ child }, bytes) => execFileSync('prlimit', [`--pid=${child.pid}`, `--fsize=${bytes}:`]);
    const fill = (server) => {
      limit(server, 0);
      return () => limit(server, 'unlimited');
    };
    await survives(await scratchStore('sqlite'), fill, /Nothing was sent.*cannot be used/);
  });

  test('a file that another program keeps locked', async () => {
    const path = await scratchStore('sqlite');
    const lock = () => {
      const db = rawDatabase(path);
      db.exec('PRAGMA busy_timeout = 5000; BEGIN IMMEDIATE');
      return () => db.exec('ROLLBACK');
    };
    await survives(path, lock, /keeping it locked/);
  });

  test('a folder that is moved away', async () => {
    const path = await scratchStore('sqlite');
    const move = () => {
      renameSync(dirname(path), `${dirname(path)}-away`);
      return () => renameSync(`${dirname(path)}-away`, dirname(path));
    };
    await survives(path, move, /moved, replaced or deleted/);
  });

  test('a PostgreSQL server that crashes', async () => {
    const postgres = await startPostgres();
    onTestFinished(postgres.remove);
    await survives(postgres.url, () => postgres.stop('immediate').then(() => postgres.start), /Nothing was sent/);
  });
});

test('a file that is damaged under a running server is reported, and never written over', async () => {
  const path = await scratchStore('sqlite');
  const cluster = await startCluster(path, 50);
  const server = await cluster.serve();
  await ask(server);
  const db = rawDatabase(path);
  db.exec('PRAGMA busy_timeout = 5000; PRAGMA wal_checkpoint(TRUNCATE)');
  const noise = Buffer.alloc(statSync(path).size, 'noise');
  writeFileSync(path, noise);

  expect((await ask(server)).error).toContain('is damaged');
  expect((await fetch(`${server.url}/health`)).status).toBe(503);
  expect(cluster.claude.calls).toHaveLength(1);
  server.child.kill();
  await server.exited;
  expect(await runCli(['serve', '0'], cluster)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('is damaged'),
  });
  expect(readFileSync(path).equals(noise)).toBe(true);
});

describe.each(ENGINES)('on %s', (engine) => {
  test('a suspended server keeps its hold, and settles it when it is resumed', async () => {
    const url = await scratchStore(engine);
    const cluster = await startCluster(url, 50);
    const [sleeper, other] = await Promise.all([cluster.serve(), cluster.serve()]);
    const request = await inFlight(cluster, sleeper);
    await suspend(sleeper.child, url);
    const answer = request.finish();
    // Longer than a server is given to reconnect to PostgreSQL.
    await sleep(engine === 'postgres' ? 3500 : 200);
    expect((await other.get('/health')).budgets[0]).toSatisfy(({ spentUsd, heldUsd }) => spentUsd === 0 && heldUsd > 0);
    expect((await ask(other)).stop).toBe('done');
    sleeper.child.kill('SIGCONT');
    expect((await answer).stop).toBe('done');
    expect(await settledSpend(other)).toBeCloseTo(cluster.billedUsd(), 8);
  });

  test('on SIGTERM a request has until the deadline, and one that misses it is charged for what was seen', async () => {
    const cluster = await startCluster(await scratchStore(engine), 50, { server: { shutdownMs: 5000 } });
    const server = await cluster.serve();
    const [quick, slow] = [await inFlight(cluster, server), await inFlight(cluster, server)];
    server.child.kill('SIGTERM');
    await soon(() => expect(server.output.stderr).toContain('SIGTERM'));
    expect((await quick.finish()).stop).toBe('done');
    expect((await slow.answer).error).toContain('shutting down');
    expect((await server.exited).code).toBe(0);
    const attempts = (await cluster.records()).flatMap((record) => record.attempts);
    expect(attempts).toMatchObject([
      { outcome: 'ok', estimated: false },
      { outcome: 'aborted', estimated: true },
    ]);
    expect(attempts[1].cost / 1e9).toSatisfy((usd) => usd >= cluster.claude.calls[1].costUsd && usd < 0.05);
  });
});

onLinux('a server whose terminal is closed finishes its request, records it and ends', async () => {
  const cluster = await startCluster(await scratchStore('sqlite'), 50);
  const command = [process.execPath, shippedPath('bin', 'tiergate.js'), 'serve', '0'].map(toShellWord).join(' ');
  const env = { ...cluster.env, PATH: process.env.PATH, HOME: cluster.home, TIERGATE_HOME: cluster.home };
  const terminal = spawn('script', ['-qfc', `exec ${command}`, '/dev/null'], { env, cwd: cluster.home });
  onTestFinished(() => void terminal.kill('SIGKILL'));
  let screen = '';
  terminal.stdout.on('data', (text) => {
    screen += text;
  });
  const url = await soon(() => /listening on (http:[\d/.:]+)\s/.exec(screen)[1]);
  const request = await inFlight(cluster, clientOf(url));
  terminal.kill('SIGKILL');
  await soon(async () => expect(await clientOf(url).get('/health')).toMatchObject({ draining: true }));
  expect((await request.finish()).stop).toBe('done');
  await soon(() => expect(fetch(`${url}/health`)).rejects.toThrow());
  const [{ attempts }] = await cluster.records();
  expect(attempts).toMatchObject([{ outcome: 'ok', cost: Math.round(cluster.billedUsd() * 1e9) }]);
});
