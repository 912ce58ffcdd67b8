import { describe, expect, test } from 'vitest';
import { verdict } from '../support/adviser.ts';
import { askedIn, BROKEN, does, FIXED, fixes, startLoop, TEST } from './support.ts';

describe('ratchet', () => {
  const todos = (count, code = FIXED) => ({ 'src/add.js': code + '// TODO\n'.repeat(count) });
  const leaves = (count, code?) => does({ write: todos(count, code) });
  const METRIC = ['ratchet', '--metric', 'grep -c TODO src/add.js'];

  test('keeps only what improves the number and passes the gate, and ships on approval', async () => {
    const loop = await startLoop({ files: todos(3) });
    loop.script.work = [
      leaves(4),
      leaves(0, BROKEN),
      leaves(2),
      does({}),
      does({ write: { ...todos(0), 'check.sh': '' } }),
      leaves(0),
    ];
    const before = loop.checkout();
    const { tries, items, ...result } = await loop.json(...METRIC, '--target', '0');
    expect(result).toEqual({ outcome: 'reached', direction: 'down', start: 3, best: 0 });
    expect(tries.map(({ kept }) => kept)).toEqual([false, false, true, false, false, true]);
    expect(askedIn(loop.callsOf('work')[3])).toContain('now gives 2');
    expect(new Set(loop.stages())).toEqual(new Set(['work']));
    const [{ id, branch, state }] = items;
    expect([state, loop.git('rev-list', '--count', `main..${branch}`)]).toEqual(['waiting', '2\n']);
    expect(loop.git('show', `${branch}:src/add.js`)).toBe(FIXED);
    expect(loop.checkout()).toEqual(before);
    expect((await loop.run('queue', 'approve', id)).code).toBe(0);
    expect(loop.linesOf('shipped')).toHaveLength(1);
    loop.expectTidy();
  });

  test('gives up after three tries without a gain, with the branch at its best', async () => {
    const loop = await startLoop({ files: todos(3) });
    loop.script.work = [leaves(2), leaves(5)];
    expect((await loop.run(...METRIC, '--target', '0')).code).toBe(1);
    expect(loop.stages()).toHaveLength(4);
    expect(loop.git('show', `${loop.branches()[0]}:src/add.js`)).toBe(todos(2)['src/add.js']);
  });

  test('brings up to date a branch that was checked out meanwhile, and sees its commits squashed', async () => {
    const loop = await startLoop({ files: todos(3) });
    loop.script.work = () => {
      const [branch] = loop.branches().filter((name) => name.includes('ratchet'));
      if (branch) loop.git('checkout', '-q', branch);
      return leaves(branch ? 0 : 2);
    };
    expect((await loop.run(...METRIC, '--target', '0')).stderr).toContain('is in use');
    loop.git('checkout', '-q', 'main');
    const [{ branch }] = await loop.json('queue');
    expect(loop.git('show', `${branch}:src/add.js`)).toBe(FIXED);
    loop.git('merge', '-q', '--squash', branch);
    loop.git('commit', '-q', '-m', 'Tidy');
    expect(await loop.json('queue')).toEqual([]);
  });

  test('spends nothing on a gate that lacks a program', async () => {
    const loop = await startLoop({ files: todos(3), loop: { gate: ['tools/check'] } });
    const stderr = expect.stringContaining('The gate cannot run on a fresh checkout');
    expect(await loop.run(...METRIC, '--target', '0')).toMatchObject({ code: 4, stderr });
    expect([loop.stages(), loop.branches(), await loop.json('queue')]).toEqual([[], [], []]);
    loop.expectTidy();
  });

  test('warns of a gate that fails already, until a try has fixed it', async () => {
    const loop = await startLoop({ files: todos(3, BROKEN) });
    loop.script.work = [leaves(2), leaves(0)];
    const warning = 'Before any change, the gate command `sh check.sh` exited with 1.';
    expect(await loop.run(...METRIC, '--target', '0')).toMatchObject({
      code: 0,
      stderr: expect.stringContaining(warning),
    });
    expect(loop.callsOf('work').map((call) => askedIn(call).includes(warning))).toEqual([true, false]);
  });

  test('sets up one clone before the first try', async () => {
    const loop = await startLoop({ files: todos(3), loop: { setup: 'echo once >> "$HOME/setups"' } });
    loop.script.work = leaves(0);
    expect((await loop.run(...METRIC, '--target', '0')).code).toBe(0);
    // The start, the worker, and the measuring of its work.
    expect(loop.linesOf('setups')).toHaveLength(3);
  });

  test('keeps no direction from a run that gained nothing', async () => {
    const loop = await startLoop({ files: todos(3) });
    loop.script.work = leaves(0);
    expect(await loop.json(...METRIC, '--target', '10')).toMatchObject({ outcome: 'gave-up', direction: 'up' });
    expect(await loop.json(...METRIC, '--target', '0')).toMatchObject({ outcome: 'reached', best: 0 });
  });

  test('keeps its gains when the worker then fails', async () => {
    const loop = await startLoop({ files: todos(3) });
    loop.script.work = [leaves(2), leaves(5), does({ run: 'exit 1' })];
    expect((await loop.run(...METRIC, '--target', '0')).code).toBe(4);
    const [{ branch }] = await loop.json('queue');
    expect(loop.git('show', `${branch}:src/add.js`)).toBe(todos(2)['src/add.js']);
    loop.expectTidy();
  });

  test('does not pull a number back to a target that it has passed', async () => {
    const loop = await startLoop({ files: todos(3) });
    expect(await loop.json(...METRIC, '--target', '5', '--direction', 'down')).toMatchObject({
      outcome: 'reached',
      tries: [],
    });
    expect(await loop.json(...METRIC, '--target', '4')).toMatchObject({ outcome: 'reached', tries: [] });
    expect(loop.branches()).toEqual([]);
  });

  test.each([
    [['--metric', 'echo none', '--target', '0'], 'printed no number'],
    [['--metric', 'echo 1 failing; false\necho 0', '--target', '0'], 'a step of the metric failed'],
    [['--metric', 'echo 1', '--target', 'low'], '--target must be a plain number'],
    [['--target', '0'], "required option '--metric"],
  ])('refuses %j', async (args, message) => {
    const loop = await startLoop();
    expect(await loop.run('ratchet', ...args)).toMatchObject({ code: 4, stderr: expect.stringContaining(message) });
    expect([loop.stages(), loop.branches()]).toEqual([[], []]);
  });
});

describe('spar', () => {
  const NAIVE = 'exports.add = (a, b) => Math.abs(a) + b;\n';
  const BLOW = { 'test/negative.test.js': TEST.replace('(2, 3), 5', '(-2, 3), 1') };

  async function spar(...work) {
    const loop = await startLoop({ files: { 'src/add.js': NAIVE } });
    loop.script.work = work;
    const { items } = await loop.json('spar');
    loop.expectTidy();
    return { loop, ...items[0] };
  }

  test("the builder's fix for the breaker's test is verified, gated and queued", async () => {
    const { loop, reason, branch } = await spar(does({ write: BLOW }), fixes());
    expect(reason).toMatch(/^A draft that passed/);
    expect((await loop.run('spar')).stderr).toContain('is already about this commit');
    expect(loop.stages()).toEqual(['work', 'work', 'verify']);
    expect(loop.callsOf('work').map((call) => JSON.parse(askedIn(call)).role)).toEqual(['break', 'build']);
    expect(loop.git('log', '--format=', '--name-only', `main..${branch}`)).toBe('src/add.js\ntest/negative.test.js\n');
  });

  test.each([
    ['finds nothing', does({}), 'found no bug'],
    ['fixes the code', fixes(BLOW), 'it changes src/add.js, which is not a test'],
    ['writes a test that passes', does({ write: { 'test/again.test.js': TEST } }), 'test passes'],
  ])('a breaker who %s calls no builder', async (_, breaker, why) => {
    const { loop, state, reason } = await spar(breaker);
    expect([state, reason]).toEqual(['dropped', expect.stringContaining(why)]);
    expect([loop.stages(), loop.branches()]).toEqual([['work'], []]);
  });

  test.each([
    [
      'touches the test',
      fixes({ 'test/negative.test.js': `${BLOW['test/negative.test.js']}// agreed\n` }),
      "changed the breaker's test",
    ],
    ['disagrees', does({ say: 'DISAGREE: sizes are never negative' }), 'sizes are never negative'],
  ])('a builder who %s leaves it to a person, and nothing can ship', async (_, builder, why) => {
    const { loop, id, state, reason } = await spar(does({ write: BLOW }), builder);
    expect([state, reason]).toEqual(['waiting', expect.stringContaining(why)]);
    expect((await loop.run('queue', 'approve', id)).code).toBe(1);
  });

  test.each([
    ['the builder', 'work', 1, 'work work work verify'],
    ['the verifier', 'verify', 0, 'work work verify verify'],
  ])('killed while it waits for %s, it is finished by the next', async (_, stage, index, stages) => {
    const loop = await startLoop({ files: { 'src/add.js': NAIVE } });
    Object.assign(loop.script, { work: [does({ write: BLOW }), fixes()], verify: [loop.script.verify] });
    loop.script[stage].splice(index, 0, { ...loop.script[stage][index], stallAfter: 1 });
    const killed = loop.spawn('spar');
    await expect.poll(() => loop.callsOf(stage), { timeout: 60_000 }).toHaveLength(index + 1);
    killed.child.kill('SIGKILL');
    await killed.exited;
    const [{ id, reason }] = await loop.json('queue');
    loop.commit();

    expect((await loop.json('spar')).items).toMatchObject([
      { id, reason: expect.stringMatching(/^A draft that passed/) },
    ]);
    expect(reason).toContain('`tiergate spar`');
    expect(loop.stages().join(' ')).toBe(stages);
    expect(await loop.json('trust')).toMatchObject([{ skill: 'spar', runs: 1, passes: 1 }]);
    loop.script.work = does({});
    expect(await loop.json('spar')).toMatchObject({ outcome: 'quiet' });
    loop.expectTidy();
  });

  test.each([
    ['builder crashes', { work: [does({ write: BLOW }), does({ run: 'exit 1' })] }, 'work work work'],
    ['verifier babbles', { work: [does({ write: BLOW }), fixes()], verify: { text: '?' } }, 'work work verify verify'],
  ])('one whose %s is paid for twice, and then waits for a person', async (_, script, stages) => {
    const loop = await startLoop({ files: { 'src/add.js': NAIVE } });
    Object.assign(loop.script, script);
    for (let runs = 0; runs < 3; runs++) await loop.run('spar');
    expect(loop.stages().join(' ')).toBe(stages);
    expect(await loop.json('queue')).toMatchObject([{ reason: expect.stringMatching(/^Failed twice/) }]);
    expect(loop.linesOf('notified')).toEqual([expect.stringMatching(/^failures: /)]);
  });

  test('a breaker who needs a secret notifies the user', async () => {
    const { loop, state } = await spar(does({ say: 'NEEDS SECRET: the token' }));
    expect([state, loop.linesOf('notified')]).toEqual(['waiting', [expect.stringMatching(/^secret: /)]]);
  });

  test('does not start on a gate that fails already', async () => {
    const loop = await startLoop();
    expect(await loop.run('spar')).toMatchObject({ code: 4, stderr: expect.stringContaining('would prove nothing') });
    expect(loop.stages()).toEqual([]);
  });
});

test("compost reads the week's failures, proposes three things at most and changes nothing", async () => {
  const loop = await startLoop();
  expect(await loop.json('compost')).toEqual({ failures: 0, read: 0, model: null, proposals: [] });
  expect(loop.stages()).toEqual([]);

  loop.script.verify = verdict({ verdict: 'fail', reason: 'It ignores overflow.' });
  await loop.run('goals', 'add', 'adds', '--predicate', 'sh check.sh');
  await loop.run('tick');
  const proposals = [1, 2, 3, 4].map((number) => ({ kind: 'goal', proposal: `true ${number}`, because: 'overflow' }));
  loop.script.compost = verdict({ proposals });
  const state = async () => [
    loop.git('status', '--porcelain', '-uall'),
    await loop.json('goals'),
    await loop.json('queue'),
  ];
  const before = await state();
  expect(await loop.json('compost')).toEqual({
    failures: 3,
    read: 3,
    model: 'claude-fable-5-2',
    proposals: proposals.slice(0, 3),
  });
  expect(askedIn(loop.callsOf('compost')[0])).toMatch(/The goal adds.*It ignores overflow/s);
  expect(await state()).toEqual(before);
});
