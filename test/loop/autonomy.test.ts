import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { verdict } from '../support/adviser.ts';
import { askedIn, BROKEN, does, FIXED, finds, fixes, orders, startLoop, TEST } from './support.ts';

const lines = (count) => 'line\n'.repeat(count);

async function trusted(options?) {
  const loop = await startLoop(options);
  await loop.earn(100);
  return loop;
}

describe('with a skill at auto', () => {
  test('400 changed lines ship, and their checkable conditions become goals that do not run yet', async () => {
    const loop = await trusted();
    loop.script.work = fixes({ 'notes.txt': lines(398) });
    loop.script.conduct = orders({ done_when: ['`touch "$HOME/notified"` exits 0', 'add() reads well'] });
    const { items } = await loop.json('tick');
    expect(items).toMatchObject([{ state: 'shipped' }]);
    expect(loop.linesOf('shipped')).toEqual([`${items[0].branch} ${loop.git('rev-parse', items[0].branch).trim()}`]);
    expect(await loop.json('queue')).toEqual([]);
    expect(await loop.json('goals')).toMatchObject([{ status: 'proposed' }]);
    expect(await loop.json('tick')).toMatchObject({ outcome: 'nothing-new' });
    expect(loop.linesOf('notified')).toEqual([]);
    loop.expectTidy();
  });

  test.each([
    ['deletes a test', does({ write: { 'test/add.test.js': null, 'test/ok.test.js': '' } }), 'test/add.test.js'],
    ['edits the gate', fixes({ 'check.sh': 'exit 0\n' }), 'check.sh'],
    ["edits the loop's settings", fixes({ '.tiergate/loop.yaml': 'gate: ["true"]\n' }), '.tiergate/loop.yaml'],
    ['fools the verifier', does({ write: { 'src/add.js': `${BROKEN}// fixed\n` } }), '`sh check.sh` exited with 1'],
    [
      'leans on a file that git ignores',
      does({ write: { 'src/add.js': "module.exports = require('./real.log');\n", 'src/real.log': FIXED } }),
      '`sh check.sh` exited with 1',
    ],
    ['changes nothing', does({}), 'the worker changed nothing'],
  ])('a worker who %s fails twice, notifies the user, and ships nothing even on approval', async (_, work, reason) => {
    const loop = await trusted({ files: { '.gitignore': '*.log\n' } });
    loop.script.work = work;
    const { code, stderr } = await loop.run('tick');
    expect([code, stderr]).toEqual([0, expect.stringContaining('WAKE (failures)')]);
    expect(askedIn(loop.callsOf('conduct')[1])).toContain(reason);
    const [waiting] = await loop.json('queue');
    expect(waiting.reason).toMatch(/^Failed twice/);
    expect(waiting.reason).toContain(reason);
    expect(loop.linesOf('notified')).toEqual([expect.stringContaining(`failures: Item ${waiting.id}`)]);
    expect((await loop.run('queue', 'approve', waiting.id)).code).toBe(1);
    expect(loop.linesOf('shipped')).toEqual([]);
    expect(await loop.json('trust')).toEqual([{ skill: 'debug', runs: 102, passes: 100, level: 'auto' }]);
    loop.expectTidy();
  });

  test.each([
    ['touches a protected path', { 'vault/notes.txt': 'x\n' }, 'vault/notes.txt'],
    ['weakens a test', { 'src/add.js': BROKEN, 'test/add.test.js': TEST.replace('5)', '-1)') }, 'test/add.test.js'],
    ['changes 401 lines', { 'notes.txt': lines(399) }, '401'],
    ['adds a dependency', { 'package.json': '{"dependencies": {"left-pad": "1"}}\n' }, 'package.json'],
    ['adds a file that the verifier cannot read', { 'blob.dat': 'a\0b' }, 'blob.dat'],
  ])('a worker who %s ships nothing until a person approves', async (_, files, reason) => {
    const loop = await trusted({ loop: { protected: ['vault/**'] }, files: { 'package.json': '{}\n' } });
    loop.script.work = fixes(files);
    const { items } = await loop.json('tick');
    expect(items).toMatchObject([{ state: 'waiting', reason: expect.stringContaining(reason) }]);
    expect(loop.linesOf('shipped')).toEqual([]);

    const codes = await Promise.all([1, 2].map(async () => (await loop.run('queue', 'approve', items[0].id)).code));
    expect(codes.sort()).toEqual([0, 1]);
    expect(loop.linesOf('shipped')).toHaveLength(1);
    loop.expectTidy();
  });

  test("the verifier's fail is final, and a second try can pass", async () => {
    const loop = await trusted();
    loop.script.verify = [verdict({ verdict: 'fail', reason: 'It ignores overflow.' }), loop.script.verify];
    expect((await loop.json('tick')).items).toMatchObject([{ state: 'shipped' }]);
    expect(loop.stages().join(' ')).toBe('triage conduct work verify conduct work verify');
    expect(askedIn(loop.callsOf('conduct')[1])).toContain('It ignores overflow.');
    expect(loop.branches()).toHaveLength(1);
  });

  test("the commit is the clone's files, whatever the worker did with git, and less what setup made", async () => {
    const loop = await trusted({ loop: { setup: ['mkdir deps && touch deps/lib'] } });
    const meddling =
      'git checkout -q --detach && git -c user.name=w -c user.email=w@example.com commit -qam mine && rm -rf .git';
    loop.script.work = fixes({}, { run: meddling });
    const [{ branch, state }] = (await loop.json('tick')).items;
    expect(state).toBe('shipped');
    expect(loop.git('log', '--format=%s', '--name-only', `main..${branch}`)).toBe(
      'test/add.test.js fails\n\nsrc/add.js\n',
    );
    loop.expectTidy();
  });

  test('text from a model stays text in branches, commits and commands, and no command gets the key', async () => {
    const ship = 'printf "%s\\n" "$TIERGATE_ITEM" "key=$ANTHROPIC_API_KEY" > "$HOME/shipped"';
    const loop = await trusted({ loop: { ship, gate: ['sh check.sh', 'test -z "$ANTHROPIC_API_KEY"'] } });
    const item = '--force ../.. $(touch "$HOME/notified") `touch $HOME/notified`; \'"';
    loop.script.triage = finds(`${item}\0\n\u001b`);
    loop.script.conduct = orders({ spec: `${item}\0` });
    const [{ branch }] = (await loop.json('tick')).items;
    expect(branch).toMatch(/^tiergate\/[\da-f]{8}-force-touch-home[a-z-]*$/);
    expect(loop.linesOf('shipped')).toEqual([item, 'key=']);
    expect(loop.linesOf('notified')).toEqual([]);
  });

  test('a ship command that fails leaves the item waiting, and a branch that has moved is not shipped', async () => {
    const loop = await trusted({ loop: { ship: 'echo no remote; exit 7' } });
    const { code, stdout } = await loop.run('tick', '--json');
    const [{ id, branch, reason }] = JSON.parse(stdout).items;
    expect([code, reason]).toEqual([4, 'It passed, but the ship command exited with 7: no remote']);
    loop.configure({ ship: 'touch "$HOME/shipped"' });
    loop.git('branch', '-f', branch, 'main');
    expect(await loop.run('queue', 'approve', id)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('no longer at'),
    });
    expect(loop.linesOf('shipped')).toEqual([]);
  });
});

describe('trust', () => {
  test('the twentieth pass earns auto, the next run ships, and failures take it away with a notification', async () => {
    const loop = await startLoop();
    await loop.earn(18);
    expect(await loop.json('trust', 'record', 'debug', 'pass')).toMatchObject({ runs: 19, level: 'queue' });
    expect((await loop.run('tick')).stderr).toContain('Promoted: the skill debug is at auto (20 of 20 runs passed)');
    expect(loop.linesOf('shipped')).toEqual([]);

    loop.commit();
    loop.script.triage = finds('another');
    await loop.run('tick');
    expect(loop.linesOf('shipped')).toHaveLength(1);

    loop.commit();
    loop.script.triage = finds('a third');
    loop.script.verify = verdict({ verdict: 'fail', reason: 'No.' });
    const demotion = 'Demoted: the skill debug is at queue (21 of 23 runs passed).';
    expect((await loop.run('tick')).stderr).toContain(`WAKE (demotion): ${demotion}`);
    expect(loop.linesOf('notified')).toContain(`demotion: ${demotion}`);
    expect((await loop.run('trust', 'record', 'debug', 'fail')).stderr).toContain(
      'Demoted: the skill debug is at watch',
    );
    expect(await loop.json('trust')).toEqual([{ skill: 'debug', runs: 24, passes: 21, level: 'watch' }]);
  });

  test.each([
    [8, 'pass', 'watch'],
    [9, 'pass', 'queue'],
    [9, 'fail', 'queue'],
    [18, 'fail', 'queue'],
    [19, 'fail', 'auto'],
  ])('%i passes and then a %s are %s', async (passes, result, level) => {
    const loop = await startLoop();
    await loop.earn(passes);
    expect(await loop.json('trust', 'record', 'debug', result)).toMatchObject({ level });
  });

  test('refuses a bad name or result', async () => {
    const loop = await startLoop();
    expect((await loop.run('trust', 'record', '../x', 'pass')).code).toBe(2);
    expect((await loop.run('trust', 'record', 'debug', 'maybe')).code).toBe(2);
    expect(await loop.json('trust')).toEqual([]);
  });
});

describe('the queue', () => {
  test('a draft is shown, is never shipped, and leaves the queue once a person has merged it', async () => {
    const loop = await startLoop();
    const [{ id, branch }] = (await loop.json('tick')).items;
    expect((await loop.run('queue', 'show', id)).stdout).toMatch(/Make add\(\) add.*It adds\..*src\/add\.js \| 2/s);
    expect(await loop.run('queue', 'approve', id)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(`git merge ${branch}`),
    });
    loop.git('checkout', '-q', branch);
    expect(await loop.json('queue')).toHaveLength(1);
    loop.git('checkout', '-q', 'main');
    loop.git('merge', '-q', branch);
    expect(await loop.json('queue')).toEqual([]);
    expect(await loop.json('queue', 'show', id)).toMatchObject({ state: 'merged', passed: { changedLines: 2 } });
    expect(readFileSync(join(loop.repo, 'src/add.js'), 'utf8')).toBe(FIXED);
    expect(loop.linesOf('shipped')).toEqual([]);
  });

  test('what waits is not found twice, and rejecting it deletes its branch', async () => {
    const loop = await startLoop();
    const [{ id }] = (await loop.json('tick')).items;
    loop.commit();
    expect(await loop.json('tick')).toEqual({ outcome: 'quiet', items: [] });
    expect(askedIn(loop.callsOf('triage')[1])).toContain('waiting: test/add.test.js fails');
    expect((await loop.run('queue', 'reject', id)).code).toBe(0);
    expect([await loop.json('queue'), loop.branches()]).toEqual([[], []]);
    expect((await loop.run('queue', 'reject', id)).code).toBe(1);
    expect((await loop.run('queue', 'show', 'nothing')).code).toBe(2);
  });

  test.each([
    ['conductor', { conduct: orders({ action: 'queue', spec: 'the Stripe key', needs_secret: true }) }],
    ['worker', { work: does({ say: 'I stopped.\n**NEEDS SECRET:** the Stripe key' }) }],
  ])("the %s's request for a secret notifies the user", async (_, script) => {
    const loop = await startLoop();
    Object.assign(loop.script, script);
    expect((await loop.json('tick')).items).toMatchObject([
      { reason: 'It needs a secret: the Stripe key', branch: null },
    ]);
    expect(loop.linesOf('notified')).toEqual([expect.stringMatching(/^secret: .*the Stripe key/)]);
    expect(loop.branches()).toEqual([]);
  });
});
