// The loop beside a person who works in the same repository, and on days when things are down.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { verdict } from '../support/adviser.ts';
import { askedIn, does, FIXED, finds, fixes, orders, startLoop } from './support.ts';

const FAILS = verdict({ verdict: 'fail', reason: 'No.' });
const DOWN = { status: 529, error: 'overloaded_error' };
const failure = (code, message) => ({ code, stderr: expect.stringContaining(message) });

describe("a person's branches", () => {
  test('no work is built on work that has not been accepted', async () => {
    const loop = await startLoop();
    loop.script.verify = FAILS;
    const [{ id, branch }] = (await loop.json('tick')).items;
    loop.claude.calls.length = 0;
    loop.git('checkout', '-q', branch);
    expect(await loop.run('tick')).toMatchObject(failure(4, `The checkout is on ${branch}`));
    loop.git('checkout', '-q', '-b', 'look');
    expect(await loop.run('tick')).toMatchObject(failure(4, `the work of item ${id}`));
    expect([loop.stages(), (await loop.json('queue')).length]).toEqual([[], 1]);
  });

  test('a commit added to a branch of the loop survives its failure, a retry and a rejection', async () => {
    const loop = await startLoop();
    loop.script.verify = DOWN;
    const [{ id, branch, state }] = (await loop.json('tick')).items;
    expect(state).toBe('pending');
    loop.git('checkout', '-q', branch);
    loop.commit();
    const mine = loop.git('rev-parse', 'HEAD');
    loop.git('checkout', '-q', 'main');
    loop.script.verify = FAILS;
    expect((await loop.json('tick')).items).toMatchObject([{ state: 'waiting', branch }]);
    expect(await loop.run('queue', 'retry', id)).toMatchObject(failure(1, 'has new commits'));
    expect((await loop.run('queue', 'reject', id)).stdout).toContain('so it is kept');
    expect(loop.git('rev-parse', branch)).toBe(mine);
    expect(await loop.json('trust')).toMatchObject([{ runs: 1 }]);
  });

  test('what a worker does with git stays in its clone, even with no sandbox', async () => {
    const loop = await startLoop();
    loop.git('branch', 'mine');
    loop.write('src/add.js', '// stashed\n');
    loop.git('stash');
    const before = loop.checkout();
    const run =
      'git branch -D mine; git push origin :mine; git stash pop; git stash clear; git tag v1; git switch -c stray';
    loop.script.work = fixes({}, { run });
    const [{ branch }] = (await loop.json('tick')).items;
    expect(loop.git('for-each-ref', '--format=%(refname:short)')).toBe(`main\nmine\n${branch}\nstash\n`);
    expect(loop.checkout()).toEqual(before);
  });

  test('work begun on no branch counts as merged into any, and a pending commit that was merged is not verified', async () => {
    const loop = await startLoop();
    loop.git('checkout', '-q', '--detach');
    loop.script.verify = DOWN;
    const [{ branch }] = (await loop.json('tick')).items;
    loop.git('checkout', '-q', 'main');
    loop.git('merge', '-q', branch);
    loop.script.triage = finds();
    expect(await loop.json('tick')).toMatchObject({ outcome: 'quiet', items: [{ state: 'merged' }] });
  });

  test('work that is retried gets a new branch, and counts as a run of its own', async () => {
    const loop = await startLoop();
    const [{ id, branch }] = (await loop.json('tick')).items;
    await loop.run('queue', 'retry', id);
    expect((await loop.json('tick')).items).toMatchObject([{ branch: `${branch}-try-2` }]);
    expect(await loop.json('trust')).toMatchObject([{ runs: 2 }]);
  });

  test('a branch named tiergate is reported before any spend', async () => {
    const loop = await startLoop();
    loop.git('branch', 'tiergate');
    expect(await loop.run('tick')).toMatchObject(failure(4, 'git branch -m tiergate'));
    expect(loop.stages()).toEqual([]);
  });

  test('commits that no remote has do not go out with shipped work', async () => {
    const loop = await startLoop();
    await loop.earn(20);
    loop.git('init', '-q', '--bare', join(loop.home, 'remote'));
    loop.git('remote', 'add', 'origin', join(loop.home, 'remote'));
    loop.git('push', '-q', 'origin', 'main');
    loop.commit();
    expect((await loop.json('tick')).items).toMatchObject([{ reason: expect.stringContaining('no remote has') }]);
    expect(loop.linesOf('shipped')).toEqual([]);

    loop.commit();
    loop.git('push', '-q', 'origin', 'main');
    loop.script.triage = finds('another');
    expect((await loop.json('tick')).items).toMatchObject([{ state: 'shipped' }]);
  });

  test('shipped work is listed, and not done again, until it is merged, even by a squash', async () => {
    const loop = await startLoop({ loop: { ship: null } });
    await loop.earn(20);
    const [{ id, branch }] = (await loop.json('tick')).items;
    loop.commit();
    expect(await loop.json('tick')).toEqual({ outcome: 'quiet', items: [] });
    expect((await loop.run('queue')).stdout).toContain(branch);
    loop.git('merge', '-q', '--squash', branch);
    loop.git('commit', '-q', '-m', 'Add');
    expect(await loop.json('queue', 'show', id)).toMatchObject({ state: 'merged' });
  });
});

test("the commit holds all that the worker changed and nothing of setup's, whatever git's settings", async () => {
  const setup = 'echo changed > lock.txt && mkdir -p docs && touch docs/made.html';
  const loop = await startLoop({ loop: { setup }, files: { 'lock.txt': 'x\n', 'old/gone.txt': 'x\n' } });
  loop.git('sparse-checkout', 'set', 'src');
  loop.git('config', 'core.ignoreStat', 'true');
  loop.script.work = fixes({ 'docs/é guide.md': 'x\n', 'old/gone.txt': null });
  const [{ branch, reason }] = (await loop.json('tick')).items;
  expect(reason).toMatch(/^A draft that passed/);
  expect(loop.git('diff', '-z', '--no-renames', '--name-status', 'main', branch).split('\0').join(' ')).toBe(
    'A docs/é guide.md D old/gone.txt M src/add.js ',
  );
  expect(loop.git('show', `${branch}:src/add.js`)).toBe(FIXED);
});

test('one order can cover several items', async () => {
  const loop = await startLoop();
  loop.script.triage = finds('first', 'second');
  loop.script.conduct = (body) =>
    orders({
      item: askedIn({ body })
        .match(/(?<=<item>\n)\w+/g)
        .join(', '),
    });
  expect((await loop.json('tick')).items).toMatchObject([
    { state: 'waiting', item: 'first; second' },
    { state: 'dropped' },
  ]);
  expect(loop.stages()).toEqual(['triage', 'conduct', 'work', 'verify']);
});

test('a new line deep in a long signal, and a commit under twenty others, reach triage', async () => {
  const loop = await startLoop({ loop: { signals: 'cat "$HOME/issues"' } });
  const issues = Array.from({ length: 500 }, (_, number) => `${number} ${'An old and wordy request. '.repeat(3)}`);
  loop.script.triage = finds();
  writeFileSync(join(loop.home, 'issues'), issues.join('\n'));
  await loop.run('tick');
  writeFileSync(join(loop.home, 'issues'), issues.toSpliced(250, 0, 'It crashes').join('\n'));
  for (let number = 0; number < 25; number++) loop.git('commit', '-q', '--allow-empty', '-m', `Step ${number}.`);
  await loop.run('tick');
  const asked = askedIn(loop.callsOf('triage')[1]);
  expect(asked).toContain('It crashes\n(exit code 0; 500 lines are as before');
  expect(asked).toContain('Step 0.');
});

test('secrets that a command prints reach neither a model nor the store', async () => {
  const env = { DATABASE_URL: 'postgres://app:hunter2@db/app', DEPLOY_TOKEN: 'a-made-up-token' };
  const loop = await startLoop({
    env,
    loop: { env: Object.keys(env), gate: 'echo "$DATABASE_URL $DEPLOY_TOKEN"; exit 1' },
  });
  const [{ id }] = (await loop.json('tick')).items;
  const seen = JSON.stringify([loop.claude.calls.map(({ body }) => body), await loop.json('queue', 'show', id)]);
  expect(seen).toContain('postgres://app:[password removed]@db/app [key removed]');
  expect(seen).not.toMatch(/hunter2|a-made-up-token/);
});

test('secrets that are written into the gate reach neither a model nor the store', async () => {
  const loop = await startLoop({ loop: { gate: 'sh -c "exit 1" check DB_PASS=swordfish' } });
  const [{ id }] = (await loop.json('tick')).items;
  const stored = JSON.stringify(await loop.json('queue', 'show', id));
  expect(stored).toContain('DB_PASS=[password removed]');
  expect(stored + JSON.stringify(loop.callsOf('conduct').map(({ body }) => body))).not.toContain('swordfish');
});

describe('when something is down', () => {
  test('the order is kept and the item is not queued, and a person hears of it at the third tick', async () => {
    const loop = await startLoop();
    const { work } = loop.script;
    loop.script.work = DOWN;
    for (const woken of [0, 0, 1, 1]) {
      expect((await loop.run('tick')).code).toBe(4);
      expect(loop.linesOf('notified')).toHaveLength(woken);
    }
    expect(loop.linesOf('notified')[0]).toMatch(/^stalled: The loop has failed 3 times in a row/);
    loop.script.work = work;
    expect((await loop.json('tick')).items).toMatchObject([{ reason: expect.stringMatching(/^A draft that passed/) }]);
    expect(loop.callsOf('conduct')).toHaveLength(1);
  });

  test('a notification that failed is sent once it can be, and a queued item can be tried again', async () => {
    const loop = await startLoop({ loop: { notify: 'exit 1' } });
    const { verify } = loop.script;
    loop.script.verify = FAILS;
    const [{ id }] = (await loop.json('tick')).items;
    loop.configure({ notify: 'cat >> "$HOME/notified"' });
    await loop.run('tick');
    expect((await loop.run('queue', 'retry', id)).code).toBe(0);
    loop.script.verify = [FAILS, verify];
    expect((await loop.json('tick')).items).toMatchObject([
      { id, reason: expect.stringMatching(/^A draft that passed/) },
    ]);
    expect(loop.linesOf('notified')).toEqual([expect.stringContaining('failed twice')]);
    expect(loop.branches()).toHaveLength(1);
  });

  test('orders that go unused as HEAD moves are paid for twice at most', async () => {
    const loop = await startLoop({ loop: { setup: 'exit 1' } });
    for (let ticks = 0; ticks < 4; ticks++) {
      loop.commit();
      await loop.run('tick');
    }
    expect(loop.callsOf('conduct')).toHaveLength(2);
    expect(await loop.json('queue')).toMatchObject([{ reason: expect.stringContaining('the setup command') }]);
  });

  test('an item that Fable gives up on after a failure is left to a person', async () => {
    const loop = await startLoop();
    Object.assign(loop.script, { verify: FAILS, conduct: [orders(), orders({ action: 'stop', spec: 'Too hard.' })] });
    await loop.run('tick');
    expect(await loop.json('queue')).toMatchObject([{ reason: 'Fable stopped: Too hard.' }]);
  });

  test('inputs that triage refuses are left to a person, and not read again', async () => {
    const loop = await startLoop();
    loop.script.triage = { refuse: true };
    expect((await loop.json('tick')).items).toMatchObject([
      { state: 'waiting', reason: expect.stringContaining('refused') },
    ]);
    expect(await loop.json('tick')).toMatchObject({ outcome: 'nothing-new' });
  });

  test('a worker that fails because it lacks a secret still notifies the user', async () => {
    const loop = await startLoop();
    loop.script.work = does({ run: 'echo "NEEDS SECRET: the token"; exit 1' });
    expect(await loop.run('tick')).toMatchObject(failure(0, 'WAKE (secret)'));
  });
});

test('a tick leaves alone a `goals verify` that runs beside it', async () => {
  const loop = await startLoop();
  loop.script.triage = finds();
  const predicate = 'test -e "$HOME/began" || { echo > "$HOME/began"; until test -e "$HOME/go"; do sleep 0.1; done; }';
  await loop.run('goals', 'add', 'slow', '--predicate', predicate);
  const verifying = loop.run('goals', 'verify');
  await expect.poll(() => loop.linesOf('began'), { timeout: 30_000 }).toHaveLength(1);
  await loop.run('tick');
  writeFileSync(join(loop.home, 'go'), '');
  expect((await verifying).code).toBe(0);
});
