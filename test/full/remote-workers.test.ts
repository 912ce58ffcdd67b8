// Worker processes with homes and keys of their own, in the real sandbox, on a real PostgreSQL.
import { once } from 'node:events';
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openJobQueue } from '../../src/store/postgres/job-queue.ts';
import { askedIn, does, FIXED, finds, fixes, orders, startLoop } from '../loop/support.ts';
import { runCli, scratchHome, spawnCli } from '../support/cli.ts';
import { startPostgres } from '../support/postgres.ts';
import { askPostgres, scratchStore } from '../support/stores.ts';
import { guesses, solves, startTrial, taskOf } from '../trial/support.ts';

// Each case starts dozens of processes, which a busy machine makes ten times slower.
vi.setConfig({ testTimeout: 900_000 });

const until = (check) => vi.waitFor(check, { timeout: 400_000, interval: 200 });
const never = () => new Promise(() => {});
const SCRIPT_FOLDER = join(import.meta.dirname, '../loop');
const JUMPING_CLOCK = JSON.stringify(join(import.meta.dirname, '../support/jumping-clock.cjs'));
const LOOP_BALANCES = "SELECT spent FROM tiergate.balances WHERE account LIKE 'loop/%'";
const ANY_KEY = { anthropic: { apiKey: null } };
const itemOf = (body) => JSON.parse(askedIn({ body })).item;
const keyOf = ({ headers }) => headers['x-api-key'];
const statesOf = async (loop) => (await loop.json('worker', 'list')).jobs.map(({ state }) => state).reverse();
/** For jobs that are sent at once, which may be recorded in any order. */
const expectStates = (loop, ...states) => until(async () => expect((await statesOf(loop)).sort()).toEqual(states));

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

async function startShared({ url: given = undefined, ...options } = {}) {
  const url = given ?? (await scratchStore('postgres'));
  const loop = await startLoop({ ...ANY_KEY, ...options, settings: { store: { url } } });
  loop.script.conduct = (body) => orders({ item: /<item>\s*(\w+):/.exec(askedIn({ body }))[1] });
  return { ...loop, url };
}

test('two workers finish ten items while one is killed, and each item is judged once, under the one cap', async () => {
  const loop = await startShared({ loop: { dailyUsd: 5 } });
  const items = Array.from({ length: 10 }, (_, index) => `Fix number ${index}`);
  const doomed = await startWorker(loop, 'doomed');
  loop.script.triage = finds(...items);
  const { respond } = loop.claude;
  let interrupted: string | undefined;
  let answered = 0;
  loop.claude.respond = (body, call) => {
    if (keyOf(call) !== 'sk-test-doomed' || answered++ === 0) return respond(body, call);
    interrupted ??= itemOf(body);
    return never();
  };
  loop.script.work = (body) => fixes({ 'src/item.txt': itemOf(body) });

  // The first worker is alone until it has finished a job and is in the middle of another, so that it surely gets two.
  const tick = loop.spawn('tick');
  await until(() => expect(interrupted && doomed.output.stderr).toContain('is done'));
  const survivor = await startWorker(loop, 'survivor');
  doomed.child.kill('SIGKILL');
  const ticked = await tick.exited;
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

  const [{ spent }, ...others] = await askPostgres(loop.url, LOOP_BALANCES);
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
  await expectStates(loop, 'done', 'running');

  const stored = JSON.stringify(await askPostgres(loop.url, 'SELECT data FROM tiergate_jobs.job'));
  expect(stored).toContain('DEPLOY_TOKEN');
  for (const secret of [env.DEPLOY_TOKEN, 'sk-test', 'test-password']) expect(stored).not.toContain(secret);
  const { jobs } = await loop.json('worker', 'list');
  const [hanging, finished] = ['Hangs', 'Finishes'].map((item) => jobs.find(({ title }) => title.endsWith(item)));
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

test.for([
  ['SIGKILL', 'abandoned'],
  ['SIGINT', 'withdrawn'],
])('after %s a tick keeps finished work and stops the rest, which the next one does', async ([signal, state]) => {
  const loop = await startShared({ loop: { dailyUsd: 10 } });
  const worker = await startWorker(loop, 'one', { args: ['--concurrency', '3'] });
  const { verify } = loop.script;
  const isVerifying = () => until(() => expect(loop.callsOf('verify')).toHaveLength(1));
  loop.script.triage = finds('Early', 'Late', 'Hangs');
  loop.script.verify = never;
  loop.script.work = async (body) => {
    if (itemOf(body) === 'Hangs') return never();
    // This result arrives while the tick is busy with another.
    if (itemOf(body) === 'Late') await isVerifying();
    return fixes();
  };
  const tick = loop.spawn('tick');
  await until(() => expect(loop.callsOf('work')).toHaveLength(3));
  await expectStates(loop, 'done', 'done', 'running');
  tick.child.kill(signal);
  expect((await tick.exited).code).toBe(signal === 'SIGINT' ? 4 : null);
  await until(() => expect(worker.output.stderr).toContain('was stopped'));
  await expectStates(loop, ...['done', 'done', state].sort());

  loop.script.verify = verify;
  // The diff policy refuses the first of these.
  loop.script.work = [does({ write: { 'test/add.test.js': null } }), fixes()];
  const { code, stderr } = await loop.run('tick');
  expect(code, stderr).toBe(0);
  const worked = loop.callsOf('work').map(({ body }) => itemOf(body));
  expect(worked.sort()).toEqual(['Early', 'Hangs', 'Hangs', 'Hangs', 'Late']);
  expect(loop.callsOf('verify')).toHaveLength(1 + 3);
  expect(loop.branches().map((branch) => loop.git('show', `${branch}:src/add.js`))).toEqual([FIXED, FIXED, FIXED]);
  expect(await loop.json('trust')).toMatchObject([{ runs: 4, passes: 3 }]);
  loop.expectTidy();
});

test('a suspended worker is given up on, the job that nobody takes runs here, and the late result is ignored', async () => {
  const loop = await startShared();
  const slow = await startWorker(loop, 'slow');
  loop.script.work = () => {
    loop.script.work = fixes();
    slow.child.kill('SIGSTOP');
    return fixes({ 'src/late.txt': 'late' });
  };
  const env = { ...loop.env, NODE_OPTIONS: `--require ${JUMPING_CLOCK}` };
  const tick = spawnCli(['tick'], { home: loop.home, env, cwd: loop.repo });
  await until(() => expect(loop.callsOf('work')).toHaveLength(1));
  await until(() => {
    tick.child.kill('SIGUSR2');
    expect(tick.output.stderr).toMatch(/was lost.*runs on this machine. No remote worker took it/s);
  });
  slow.child.kill('SIGCONT');
  const { code, stderr } = await tick.exited;
  expect(code, stderr).toBe(0);
  await until(() => expect(slow.output.stderr).toMatch(/Job \S+ /));
  expect(await statesOf(loop)).toEqual(['lost', 'withdrawn']);
  expect(loop.callsOf('work').map(keyOf)).toEqual(['sk-test-slow', 'sk-test-anthropic']);
  expect(loop.branches().map((branch) => loop.git('diff', '--name-only', 'main', branch))).toEqual(['src/add.js\n']);
  expect(loop.callsOf('verify')).toHaveLength(1);
});

test('work that ends while PostgreSQL is down is delivered when it is back, and is paid for once', async () => {
  const server = await startPostgres();
  onTestFinished(server.remove);
  const loop = await startShared({ url: server.url });
  const worker = await startWorker(loop, 'one');
  let isDown = false;
  loop.script.work = async () => {
    await server.stop('immediate');
    isDown = true;
    return fixes();
  };
  const tick = loop.spawn('tick');
  await until(() => expect(isDown && readdirSync(join(worker.home, 'worktrees'))).toEqual([]));
  await server.start();
  const { code, stderr } = await tick.exited;
  expect(code, stderr).toBe(0);
  expect(loop.callsOf('work').map(keyOf), stderr).toEqual(['sk-test-one']);
  expect(await loop.json('queue')).toMatchObject([{ reason: expect.stringContaining('passed') }]);
  expect(await loop.json('worker', 'list')).toMatchObject({ workers: [{ slots: 2 }], jobs: [{ state: 'done' }] });
  await until(async () => {
    const [{ spent }] = await askPostgres(server.url, LOOP_BALANCES);
    expect(spent / 1e9).toBeCloseTo(loop.claude.billedUsd(), 7);
  });
});

test("a trial's agents run on a worker under the trial's budget, and are judged here", async () => {
  const trial = await startTrial(['one', 'two'], { ...ANY_KEY, engine: 'postgres', loop: { dailyUsd: 0 } });
  await startWorker(trial, 'one');
  trial.script.work = async (body) => {
    // Both run at once, since the loop's cap is not the trial's.
    await until(() => expect(trial.claude.calls).toHaveLength(2));
    return taskOf(body) === 'one' ? solves(body) : guesses(body);
  };
  const poor = await trial.trial('--arms', 'sonnet', '--budget', '0.000001');
  expect(poor.code, poor.stderr).toBe(3);
  expect(trial.claude.calls).toEqual([]);
  // That budget does not pay for two jobs at once.
  expect(await statesOf(trial)).toEqual(['declined']);

  const { code, stderr, outcomes, report } = await trial.trial('--budget', '5');
  expect(code, stderr).toBe(0);
  expect(outcomes).toEqual(['missed', 'solved']);
  expect(trial.claude.calls.map(keyOf)).toEqual(['sk-test-one', 'sk-test-one']);
  expect(report.spentUsd).toBeCloseTo(trial.claude.billedUsd(), 7);
  expect(report.arms).toMatchObject([{ costUsd: expect.closeTo(report.spentUsd, 7), requests: { sonnet: 2 } }]);
});

test('a trial that is killed before it has judged the work of a remote worker does not pay for it again', async () => {
  const flags = scratchHome();
  const files = { 'test/start.sh': `while [ -e ${flags}/hold ]; do sleep 0.1; done\n` };
  const settings = { loop: { read: [flags] } };
  const trial = await startTrial(['one'], { ...ANY_KEY, engine: 'postgres', files, settings });
  await startWorker(trial, 'one');
  trial.script.work = (body) => {
    writeFileSync(join(flags, 'hold'), '');
    return body.model.includes('opus') ? solves(body) : guesses(body);
  };
  const killed = trial.spawn('trial', '--arms', 'opus,sonnet', '--budget', '5');
  await expectStates(trial, 'done', 'done');
  killed.child.kill('SIGKILL');
  await killed.exited;
  rmSync(join(flags, 'hold'));

  const { code, stderr, outcomes, report } = await trial.trial('--budget', '5');
  expect([code, outcomes], stderr).toEqual([0, ['solved missed']]);
  expect(trial.claude.calls).toHaveLength(2);
  expect(report.arms[0].costUsd + report.arms[1].costUsd).toBeCloseTo(trial.claude.billedUsd(), 7);
});

test('a worker needs PostgreSQL, its sandbox, a key and its variables, and runs no job that has no live sender', async () => {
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
  const bare = { env: { PATH: process.env.PATH, TIERGATE_STORE_URL: loop.url } };
  for (const [args, missing] of [
    [[], 'ANTHROPIC_API_KEY is not set'],
    [['--env', 'NPM_TOKEN'], 'NPM_TOKEN, which is not set'],
  ])
    expect(await runCli(['worker', ...args], bare)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(missing),
    });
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
