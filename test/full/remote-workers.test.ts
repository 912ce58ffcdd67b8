// Worker processes with homes and keys of their own, in the real sandbox, on a real PostgreSQL.
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openJobQueue } from '../../src/store/postgres/job-queue.ts';
import { askedIn, does, FIXED, finds, fixes, orders, startLoop } from '../loop/support.ts';
import { runCli, scratchHome, spawnCli } from '../support/cli.ts';
import { askPostgres, scratchStore } from '../support/stores.ts';
import { guesses, solves, startTrial, taskOf } from '../trial/support.ts';

const until = (check) => vi.waitFor(check, { timeout: 90_000, interval: 200 });
const never = () => new Promise(() => {});
const SCRIPT_FOLDER = join(import.meta.dirname, '../loop');
const ANY_KEY = { anthropic: { apiKey: null } };
const itemOf = (body) => JSON.parse(askedIn({ body })).item;
const keyOf = ({ headers }) => headers['x-api-key'];
const statesOf = async (loop) => (await loop.json('worker', 'list')).jobs.map(({ state }) => state).reverse();

/** Each worker pays with a key that is named after it. */
async function startWorker({ env, home: senderHome }, name, { args = [], settings = {}, variables = {} } = {}) {
  const { store, routing } = JSON.parse(readFileSync(join(senderHome, 'tiergate.yaml'), 'utf8'));
  const home = scratchHome(JSON.stringify({ store, routing, loop: { read: [SCRIPT_FOLDER] }, ...settings }));
  const own = { ...env, HOME: home, TIERGATE_HOME: home, ANTHROPIC_API_KEY: `sk-test-${name}`, ...variables };
  const worker = spawnCli(['worker', ...args], { home, env: own });
  await Promise.race([once(worker.child.stdout, 'data'), worker.exited]);
  expect(worker.output.stdout, worker.output.stderr).toContain('takes jobs');
  return worker;
}

async function startShared(options = {}) {
  const url = await scratchStore('postgres');
  const loop = await startLoop({ ...ANY_KEY, ...options, settings: { store: { url } } });
  loop.script.conduct = (body) => orders({ item: /<item>\s*(\w+):/.exec(askedIn({ body }))[1] });
  return { ...loop, url };
}

test('two workers finish ten items while one is killed, and each item is judged once, under the one cap', async () => {
  const loop = await startShared({ loop: { dailyUsd: 5 } });
  const items = Array.from({ length: 10 }, (_, index) => `Fix number ${index}`);
  const [doomed, survivor] = await Promise.all([startWorker(loop, 'doomed'), startWorker(loop, 'survivor')]);
  loop.script.triage = finds(...items);
  const { respond } = loop.claude;
  let interrupted: string | undefined;
  let answered = 0;
  loop.claude.respond = (body, call) => {
    if (keyOf(call) !== 'sk-test-doomed' || answered++ === 0) return respond(body, call);
    // It is killed in the middle of a request, once it has finished a job.
    interrupted ??= itemOf(body);
    until(() => expect(doomed.output.stderr).toContain('is done')).then(() => doomed.child.kill('SIGKILL'));
    return never();
  };
  loop.script.work = (body) => fixes({ 'src/item.txt': itemOf(body) });

  const ticked = await loop.run('tick');
  expect(ticked.code, ticked.stderr).toBe(0);
  expect(ticked.stderr).toContain(`${interrupted}" was lost`);
  const queue = await loop.json('queue');
  expect(queue.map(({ item }) => item).sort()).toEqual(items);
  for (const { item, branch, reason } of queue) {
    expect(reason).toContain('passed');
    expect(loop.git('show', `${branch}:src/item.txt`)).toBe(item);
    expect(loop.callsOf('verify').filter((call) => askedIn(call).includes(`+${item}`))).toHaveLength(1);
  }
  expect(await loop.json('trust')).toMatchObject([{ skill: 'debug', runs: 10 }]);
  expect(new Set(loop.callsOf('work').map(keyOf))).toEqual(new Set(['sk-test-doomed', 'sk-test-survivor']));
  const { workers, jobs } = await loop.json('worker', 'list');
  expect(workers).toMatchObject([{ name: expect.stringContaining(`:${survivor.child.pid}`), slots: 2 }]);
  expect(jobs.filter(({ state }) => state === 'done')).toHaveLength(10);
  expect(new Set(jobs.filter(({ state }) => state === 'done').map(({ worker }) => worker)).size).toBe(2);
  loop.expectTidy();

  const balances = "SELECT spent FROM tiergate.balances WHERE account LIKE 'loop/%'";
  const [{ spent }, ...others] = await askPostgres(loop.url, balances);
  expect(others).toEqual([]);
  expect(spent / 1e9).toBeGreaterThanOrEqual(loop.claude.billedUsd() - 1e-8);
  expect(spent / 1e9).toBeLessThanOrEqual(5);
  expect(await askPostgres(loop.url, 'SELECT id FROM tiergate_jobs.job')).toEqual([]);
  survivor.child.kill('SIGTERM');
  expect((await survivor.exited).code).toBe(0);
  expect(readdirSync(join(survivor.home, 'worktrees'))).toEqual([]);
});

test("the workspace's daily cap stops workers that would each stay below it", async () => {
  const worker = [process.execPath, join(SCRIPT_FOLDER, 'spender.cjs')];
  const loop = await startShared({ loop: { dailyUsd: 3, worker } });
  await Promise.all(['one', 'two'].map((name) => startWorker(loop, name, { args: ['--concurrency', '1'] })));
  loop.script.triage = finds('First', 'Second');
  const payers = () => new Set(loop.callsOf('work').map(keyOf));
  const arrived = new Set();
  loop.script.work = async (body) => {
    arrived.add(itemOf(body));
    await until(() => expect(arrived.size).toBe(2));
    return { text: 'word '.repeat(6000) };
  };
  const { code, stderr } = await loop.run('tick');
  expect(code, stderr).toBe(3);
  expect(loop.linesOf('notified').join()).toContain('dailyUsd');
  expect(payers()).toEqual(new Set(['sk-test-one', 'sk-test-two']));
  expect(loop.claude.billedUsd()).toBeGreaterThan(2.5);
  expect(loop.claude.billedUsd()).toBeLessThanOrEqual(3);
});

test('a tick starts no more jobs at once than its cap can pay for', async () => {
  const loop = await startShared({ loop: { dailyUsd: 1.9 } });
  await startWorker(loop, 'one');
  loop.script.triage = finds('First', 'Second');
  loop.script.work = (body) => fixes({ 'src/item.txt': itemOf(body) });
  const { code, stderr } = await loop.run('tick');
  expect(code, stderr).toBe(0);
  expect((await loop.json('worker', 'list')).jobs).toMatchObject([{ state: 'done' }, { state: 'done' }]);
  expect(loop.stages().slice(-6)).toEqual(['conduct', 'work', 'verify', 'conduct', 'work', 'verify']);
});

test('with no live worker a tick works here, and a worker declines a variable that it was not told to give', async () => {
  const env = { DEPLOY_TOKEN: 'the-senders-own-value' };
  const loop = await startShared({ env, loop: { env: ['DEPLOY_TOKEN'] } });
  expect((await loop.json('tick')).outcome).toBe('done');
  expect(await askPostgres(loop.url, "SELECT 1 FROM pg_namespace WHERE nspname = 'tiergate_jobs'")).toEqual([]);

  await startWorker(loop, 'strict');
  loop.commit();
  loop.script.triage = finds('Another');
  const { code, stderr } = await loop.run('tick');
  expect(code, stderr).toBe(0);
  expect(stderr).toMatch(/runs on this machine.*`--env DEPLOY_TOKEN`/);
  expect(loop.callsOf('work').map(keyOf)).toEqual(['sk-test-anthropic', 'sk-test-anthropic']);
  expect(await statesOf(loop)).toEqual(['declined']);
});

test('a worker whose key is refused fails no item', async () => {
  const loop = await startShared({ anthropic: {} });
  await startWorker(loop, 'revoked');
  const { code, stderr } = await loop.run('tick');
  expect(code, stderr).toBe(0);
  expect(await statesOf(loop)).toEqual(['declined']);
  expect(await loop.json('trust')).toMatchObject([{ runs: 1, passes: 1 }]);
});

test("a job has the history and the worker's own variables, carries no secret, and can be cancelled", async () => {
  const env = { DEPLOY_TOKEN: 'the-senders-own-value' };
  const loop = await startShared({ env, loop: { env: ['DEPLOY_TOKEN'] } });
  loop.git('tag', '-a', 'v1', '-m', 'One');
  loop.commit();
  const options = { args: ['--env', 'DEPLOY_TOKEN'], variables: { DEPLOY_TOKEN: 'the-workers-own-value' } };
  const worker = await startWorker(loop, 'one', options);
  const { conduct } = loop.script;
  loop.script.conduct = (body) => orders({ ...JSON.parse(conduct(body).text), spec: `Use ${env.DEPLOY_TOKEN}.` });
  loop.script.triage = finds('Finishes', 'Hangs');
  const probe = `git describe; printenv DEPLOY_TOKEN | cut -c1-11; ls ${worker.home}/tiergate.yaml ${loop.repo}/src; true`;
  loop.script.work = (body) => (itemOf(body) === 'Hangs' ? never() : fixes({}, { run: probe }));
  const tick = loop.spawn('tick');
  await until(async () => expect(await statesOf(loop)).toEqual(['done', 'running']));

  const stored = JSON.stringify(await askPostgres(loop.url, 'SELECT data FROM tiergate_jobs.job'));
  expect(stored).toContain('DEPLOY_TOKEN');
  for (const secret of [env.DEPLOY_TOKEN, 'sk-test', 'test-password']) expect(stored).not.toContain(secret);
  const [hanging, finished] = (await loop.json('worker', 'list')).jobs;
  const logs = await loop.run('worker', 'logs', finished.id.slice(0, 8));
  expect(logs.stdout).toMatch(/^v1-1-g\w+\nthe-workers\nDone\.$/m);
  expect(await loop.json('worker', 'logs', hanging.id)).toMatchObject({ state: 'running', kind: 'work' });

  expect(await loop.json('worker', 'cancel', hanging.id)).toEqual({ id: hanging.id, cancelled: true });
  expect((await tick.exited).code).toBe(0);
  await until(() => expect(worker.output.stderr).toContain(`${hanging.id} was stopped`));
  expect((await loop.json('queue')).find(({ item }) => item === 'Hangs').reason).toBe('Its job was cancelled');
  expect((await loop.run('worker', 'cancel', hanging.id)).code).toBe(1);
  expect((await loop.run('worker', 'logs', 'nothing')).code).toBe(2);
  expect((await loop.run('worker', 'list')).stdout).toMatch(/cancelled .* Hangs/);
});

test("a killed tick's job stops, and its item is judged once by the next tick, under the diff policy", async () => {
  const loop = await startShared();
  const worker = await startWorker(loop, 'one');
  const killed = loop.spawn('tick');
  loop.script.work = () => killed.child.kill('SIGKILL') && never();
  await until(() => expect(worker.output.stderr).toContain('was stopped'));
  expect(await statesOf(loop)).toEqual(['abandoned']);

  loop.script.work = [does({ write: { 'test/add.test.js': null } }), fixes()];
  const { code, stderr } = await loop.run('tick');
  expect(code, stderr).toBe(0);
  expect(await statesOf(loop)).toEqual(['abandoned', 'done', 'done']);
  expect(loop.callsOf('verify')).toHaveLength(1);
  expect(loop.branches().map((branch) => loop.git('show', `${branch}:src/add.js`))).toEqual([FIXED]);
});

test('a worker that is suspended is given up on, and its late result is ignored', async () => {
  const loop = await startShared({ loop: { workerMinutes: 0.25, commandMinutes: 0.1 } });
  const slow = await startWorker(loop, 'slow');
  let other: Promise<unknown> | undefined;
  loop.script.work = () => {
    if (other) return fixes();
    slow.child.kill('SIGSTOP');
    other = startWorker(loop, 'other');
    return fixes({ 'src/late.txt': 'late' });
  };
  const { code, stderr } = await loop.run('tick');
  expect(code, stderr).toBe(0);
  slow.child.kill('SIGCONT');
  await until(() => expect(slow.output.stderr).toMatch(/Job \S+ /));
  expect(await statesOf(loop)).toEqual(['lost', 'done']);
  expect(loop.branches().map((branch) => loop.git('diff', '--name-only', 'main', branch))).toEqual(['src/add.js\n']);
  expect(loop.callsOf('verify')).toHaveLength(1);
});

test("a trial's agents run on a worker under the trial's budget, and are judged here", async () => {
  const trial = await startTrial(['one', 'two'], { ...ANY_KEY, engine: 'postgres' });
  await startWorker(trial, 'one');
  trial.script.work = (body) => (taskOf(body) === 'one' ? solves(body) : guesses(body));
  const poor = await trial.trial('--arms', 'sonnet', '--budget', '0.000001');
  expect(poor.code, poor.stderr).toBe(3);
  expect(trial.claude.calls).toEqual([]);

  const { code, stderr, outcomes, report } = await trial.trial('--budget', '5');
  expect(code, stderr).toBe(0);
  expect(outcomes).toEqual(['missed', 'solved']);
  expect(trial.claude.calls.map(keyOf)).toEqual(['sk-test-one', 'sk-test-one']);
  expect(report.spentUsd).toBeCloseTo(trial.claude.billedUsd(), 7);
  expect(report.arms).toMatchObject([{ costUsd: expect.closeTo(report.spentUsd, 7), requests: { sonnet: 2 } }]);
});

test('a worker needs PostgreSQL and its sandbox, and runs no job that has no live sender', async () => {
  const loop = await startShared();
  const unconfined = await loop.run('worker-serve');
  expect(unconfined).toMatchObject({ code: 2, stderr: expect.stringContaining('only in its sandbox') });
  for (const args of [[], ['list'], ['cancel', 'a']])
    expect(await runCli(['worker', ...args])).toMatchObject({ code: 2, stderr: expect.stringContaining('PostgreSQL') });
  for (const [flag, value] of [
    ['--concurrency', '0'],
    ['--env', 'A=b'],
  ])
    expect(await loop.run('worker', flag, value)).toMatchObject({ code: 2, stderr: expect.stringContaining(flag) });
  const down = { env: { TIERGATE_STORE_URL: loop.url.replace(/test_\w+$/, 'absent') } };
  expect((await runCli(['worker', 'list'], down)).code).toBe(1);

  const worker = await startWorker(loop, 'one');
  const queue = await openJobQueue(loop.url);
  onTestFinished(queue.close);
  const id = crypto.randomUUID();
  await queue.send('jobs', id, { text: '\0' });
  await until(async () => expect((await queue.read('jobs', id)).state).toBe('failed'));
  expect(worker.child.exitCode).toBeNull();
});
