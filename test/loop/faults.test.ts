import { describe, expect, test } from 'vitest';
import { verdict } from '../support/adviser.ts';
import { askedIn, does, FIXED, finds, fixes, isRunning, orders, startLoop } from './support.ts';

const WAIT = { timeout: 60_000 };
/** Hangs the first time only, and leaves the id of a child in a session of its own. */
const HANGS_ONCE = `test -e "$HOME/pids" || "${process.execPath}" -e "
  const child = child_process.spawn('sleep', ['600'], { detached: true, stdio: 'ignore' });
  fs.writeFileSync(process.env.HOME + '/pids', process.pid + '\\n' + child.pid)"`;

async function expectFailure(loop, code, message, ...args) {
  const before = [loop.checkout(), loop.git('branch')];
  const ticked = await loop.run(...(args.length > 0 ? args : ['tick']));
  expect([ticked.code, ticked.stderr]).toEqual([code, expect.stringContaining(message)]);
  expect(ticked.stderr).not.toContain('an internal error in tiergate');
  expect([loop.checkout(), loop.git('branch')]).toEqual(before);
  loop.expectTidy();
}

describe('exit codes', () => {
  test('1 at the iteration cap, and the next tick takes up the rest without a new triage', async () => {
    const loop = await startLoop({ loop: { maxIterations: 1 } });
    loop.script.triage = finds('first', 'second');
    loop.script.conduct = (body) => orders({ item: /<item>\n(\w+):/.exec(askedIn({ body }))[1] });
    expect((await loop.run('tick')).code).toBe(1);
    expect((await loop.run('tick')).code).toBe(0);
    expect((await loop.json('queue')).map(({ item }) => item)).toEqual(['first', 'second']);
    expect(loop.callsOf('triage')).toHaveLength(1);
  });

  test('2 for another model as conductor', async () => {
    const loop = await startLoop();
    loop.script.conduct = { ...orders(), model: 'claude-opus-5-6' };
    await expectFailure(loop, 2, 'WAKE (substituted): claude-opus-5-6 answered in place of claude-fable-5-2');
    expect(loop.stages()).toEqual(['triage', 'conduct']);
    expect(loop.linesOf('notified')).toHaveLength(1);
  });

  test('2 for another model as verifier, whose pass does not count, and the work is kept for the real one', async () => {
    const loop = await startLoop();
    await loop.earn(20);
    loop.script.verify = [{ ...loop.script.verify, model: 'claude-opus-5-6' }, loop.script.verify];
    expect((await loop.run('tick')).code).toBe(2);
    expect(loop.linesOf('shipped')).toEqual([]);
    expect((await loop.json('tick')).items).toMatchObject([{ state: 'shipped' }]);
    expect(loop.stages().join(' ')).toBe('triage conduct work verify verify');
  });

  test("3 for the loop's budget, which lasts across ticks and notifies the user once a day", async () => {
    const loop = await startLoop({ loop: { dailyUsd: 0.05 } });
    await expectFailure(loop, 3, 'WAKE (budget)');
    await expectFailure(loop, 3, 'raise dailyUsd in .tiergate/loop.yaml');
    expect(loop.stages()).toEqual(['triage']);
    expect(loop.linesOf('notified')).toHaveLength(1);
  });

  test("3 when the worker's calls reach the loop's budget", async () => {
    const loop = await startLoop({ loop: { dailyUsd: 1 } });
    loop.script.conduct = { ...orders(), usage: { input_tokens: 130_000, output_tokens: 10 } };
    await expectFailure(loop, 3, "daily budget of this workspace's loop");
    expect(loop.stages()).toEqual(['triage', 'conduct']);
  });

  test("3 for the user's own budget, which the loop's file cannot raise", async () => {
    const loop = await startLoop({ loop: { dailyUsd: 1000 }, settings: { budgets: { dailyUsd: 0.05 } } });
    await expectFailure(loop, 3, 'budgets.dailyUsd');
  });

  test.each([
    ['an unknown flag', {}, "unknown option '--now'", ['tick', '--now']],
    ['a provider in the settings', { providers: {} }, 'providers: unknown key'],
    ['Fable as the worker', { workerTier: 'fable' }, 'Fable never verifies its own work'],
    ['no gate', { gate: [] }, 'has no gate'],
    ['a missing agent', { worker: ['no-such-agent'] }, 'The worker, no-such-agent, is not a command'],
    ['an unknown voter', { quorum: ['cheap', 'cheap', 'nobody'] }, 'models.nobody is not in the settings'],
  ])('4 for %s, before any spend', async (_, settings, message, args = []) => {
    const loop = await startLoop({ loop: settings });
    await expectFailure(loop, 4, message, ...args);
    expect(loop.stages()).toEqual([]);
  });

  test('4 for no key and no repository', async () => {
    const loop = await startLoop({ env: { ANTHROPIC_API_KEY: '' } });
    await expectFailure(loop, 4, 'ANTHROPIC_API_KEY is not set');
    await expectFailure(loop, 4, 'is not in a git repository', 'tick', '--workspace', loop.home);
  });

  test.each([
    ['is no JSON', { text: 'Sure!' }, 'is malformed'],
    ['has an unknown action', orders({ action: 'deploy' }), 'is malformed (action'],
    ['has a path for a skill', orders({ skill: '../../x' }), 'its skill is not a plain name'],
    ['has no spec', orders({ spec: ' ' }), 'its spec is empty'],
    ['is a refusal', { refuse: true }, 'refused'],
  ])('4 for a work order that %s, which is paid for twice at most', async (_, reply, message) => {
    const loop = await startLoop();
    loop.script.conduct = reply;
    await expectFailure(loop, 4, message);
    await expectFailure(loop, 4, 'WAKE (failures)');
    expect(await loop.json('tick')).toMatchObject({ outcome: 'nothing-new' });
    expect(loop.stages()).toEqual(['triage', 'conduct', 'conduct']);
  });

  test.each([
    ['names it', (id) => orders({ item: id, spec: ' ' })],
    ['names nothing', () => ({ text: 'Sure!' })],
  ])('4 for an item whose order is always malformed and %s, which queues no other item', async (_, malformed) => {
    const loop = await startLoop();
    loop.script.triage = finds('first', 'cursed', 'last');
    loop.script.conduct = (body) => {
      const cursed = /<item>\n(\w+): cursed/.exec(askedIn({ body }));
      return cursed ? malformed(cursed[1]) : orders({ action: 'queue', spec: 'Taste.' });
    };
    const codes = [];
    for (let ticks = 0; ticks < 5; ticks++) codes.push((await loop.run('tick')).code);
    expect(Object.fromEntries((await loop.json('queue')).map(({ item, reason }) => [item, reason]))).toEqual({
      first: 'Fable leaves it to a person: Taste.',
      cursed: expect.stringMatching(/^Failed twice: .*malformed/),
      last: 'Fable leaves it to a person: Taste.',
    });
    expect(codes).toEqual([4, 4, 4, 4, 0]);
  });

  test('4 for one malformed order, after which the items can still be joined', async () => {
    const loop = await startLoop();
    loop.script.triage = finds('first', 'second');
    loop.script.conduct = () => ({ text: 'Sure!' });
    expect((await loop.run('tick')).code).toBe(4);
    loop.script.conduct = (body) =>
      orders({ item: [...askedIn({ body }).matchAll(/<item>\n(\w+):/g)].map(([, id]) => id).join(', ') });
    expect((await loop.run('tick')).code).toBe(0);
    expect((await loop.json('queue')).map(({ item }) => item)).toEqual(['first; second']);
  });

  test('4 for a worker that hangs, whose whole tree is ended', async () => {
    const loop = await startLoop({ loop: { workerMinutes: 0.1 } });
    loop.script.work = fixes({}, { run: HANGS_ONCE });
    await expectFailure(loop, 4, 'The worker ran out of time');
    expect(loop.linesOf('pids').map(isRunning)).toEqual([false, false]);
    expect(await loop.json('trust')).toEqual([]);
  });

  test('4 for a worker or a setup that fails, with what it printed', async () => {
    const loop = await startLoop();
    loop.script.work = does({ run: 'echo out of cheese; exit 3' });
    await expectFailure(loop, 4, 'out of cheese');
    loop.configure({ setup: 'echo no network; exit 1' });
    await expectFailure(loop, 4, 'no network');
  });

  test('4 for a gate that lacks a program, which costs no trust and keeps the work', async () => {
    const loop = await startLoop({ loop: { gate: ['tools/check'] } });
    await loop.earn(20);
    const stderr = expect.stringContaining('The gate cannot run on a fresh checkout');
    expect(await loop.run('tick')).toMatchObject({ code: 4, stderr });
    expect(loop.git('show', `${loop.branches()[0]}:src/add.js`)).toBe(FIXED);
    loop.expectTidy();
    expect(await loop.json('trust')).toMatchObject([{ runs: 20, level: 'auto' }]);
    loop.configure({ setup: 'mkdir -p tools && echo "sh check.sh" > tools/check && chmod +x tools/check' });
    expect((await loop.json('tick')).items).toMatchObject([{ state: 'shipped' }]);
    expect(loop.stages()).toEqual(['triage', 'conduct', 'work', 'verify', 'verify']);
  });

  test.each([
    ['lacks a program behind the check that the work mends', { gate: ['sh check.sh', 'tools/lint'] }],
    ['is not executable', { gate: ['./check.sh'] }],
    ['has a setup that breaks after the work', { setup: 'test ! -e "$HOME/offline" && touch "$HOME/offline"' }],
  ])('4 for a gate that %s, which costs no trust', async (_, settings) => {
    const loop = await startLoop({ loop: settings });
    const { code, stderr } = await loop.run('tick');
    expect(await loop.json('trust')).toEqual([]);
    expect([code, stderr]).toEqual([4, expect.stringContaining('The gate cannot run on a fresh checkout')]);
    expect(loop.git('show', `${loop.branches()[0]}:src/add.js`)).toBe(FIXED);
  });

  test('0 for a setup that only the work breaks, which costs trust', async () => {
    const loop = await startLoop({ loop: { setup: 'test ! -e notes.txt' } });
    loop.script.work = fixes({ 'notes.txt': 'x\n' });
    expect((await loop.run('tick')).code).toBe(0);
    expect(await loop.json('trust')).toMatchObject([{ runs: 2, passes: 0 }]);
  });

  test('0 for a program that only the work lacks, which costs trust', async () => {
    const loop = await startLoop();
    loop.script.work = does({ write: { 'src/add.js': 'process.exit(127);\n' } });
    loop.configure({ gate: ['node test/add.test.js'] });
    expect((await loop.run('tick')).code).toBe(0);
    expect(await loop.json('trust')).toMatchObject([{ runs: 2, passes: 0 }]);
  });

  test('4 for a second tick at the same time, which does not disturb the first', async () => {
    const loop = await startLoop();
    let release: () => void;
    const delayMs = new Promise((resolve) => {
      release = resolve;
    });
    loop.script.work = { ...fixes(), delayMs };
    const first = loop.spawn('tick', '--json');
    await expect.poll(loop.stages, WAIT).toContain('work');
    expect(await loop.run('tick')).toMatchObject({
      code: 4,
      stderr: expect.stringContaining('Another tick is running'),
    });
    expect(await loop.json('queue')).toEqual([]);
    release();
    expect(JSON.parse((await first.exited).stdout).items).toMatchObject([
      { reason: expect.stringMatching(/^A draft that passed/) },
    ]);
  });
});

describe('after kill -9', () => {
  const stalls = (stage) => (loop) => {
    loop.script[stage] = [{ ...loop.script[stage], stallAfter: 1 }, loop.script[stage]];
    return () => loop.stages().includes(stage);
  };
  const hangs = (arrange) => (loop) => {
    arrange(loop);
    return () => loop.linesOf('pids').length === 2;
  };

  async function killedIn(arrange, signal = 'SIGKILL') {
    const loop = await startLoop();
    await loop.earn(20);
    const isThere = arrange(loop);
    const before = loop.checkout();
    const killed = loop.spawn('tick');
    await expect.poll(isThere, WAIT).toBe(true);
    killed.child.kill(signal);
    return { loop, before, code: (await killed.exited).code };
  }

  async function expectNothingAstray(loop, before) {
    loop.expectTidy();
    expect(loop.linesOf('pids').filter(isRunning)).toEqual([]);
    expect(loop.checkout()).toEqual(before);
    expect((await loop.json('cost')).budgets).toMatchObject([{ scope: 'daily', heldUsd: 0 }]);
  }

  test.each([
    ['a signal', hangs((loop) => loop.configure({ signals: [HANGS_ONCE] })), 'triage conduct work verify'],
    ['triage', stalls('triage'), 'triage triage conduct work verify'],
    ['conduct', stalls('conduct'), 'triage conduct conduct work verify'],
    ['setup', hangs((loop) => loop.configure({ setup: [HANGS_ONCE] })), 'triage conduct work verify'],
    ["the worker's call", stalls('work'), 'triage conduct work work verify'],
    [
      "the worker's command",
      hangs(({ script }) => Object.assign(script, { work: fixes({}, { run: HANGS_ONCE }) })),
      'triage conduct work work verify',
    ],
    ['verify', stalls('verify'), 'triage conduct work verify verify'],
    [
      'the gate',
      hangs((loop) => loop.configure({ gate: [HANGS_ONCE, 'sh check.sh'] })),
      'triage conduct work verify verify',
    ],
  ])('in %s, the next tick finishes the item', async (_, arrange, stages) => {
    const { loop, before } = await killedIn(arrange);
    const { items } = await loop.json('tick');
    expect(items).toMatchObject([{ state: 'shipped' }]);
    expect(loop.stages().join(' ')).toBe(stages);
    expect(loop.branches()).toEqual([items[0].branch]);
    expect(loop.git('show', `${items[0].branch}:src/add.js`)).toBe(FIXED);
    expect(await loop.json('trust')).toMatchObject([{ runs: 21 }]);
    await expectNothingAstray(loop, before);
  });

  test('in the ship command, a person decides whether it runs again', async () => {
    const { loop, before } = await killedIn(
      hangs((loop) => loop.configure({ ship: `echo once >> "$HOME/shipped"; ${HANGS_ONCE}` })),
    );
    expect((await loop.json('tick')).items).toMatchObject([
      { state: 'waiting', reason: expect.stringContaining('shipping was interrupted') },
    ]);
    expect(loop.linesOf('shipped')).toEqual(['once']);
    await expectNothingAstray(loop, before);
  });

  test('SIGTERM, unlike it, clears up at once', async () => {
    const arrange = hangs(({ script }) => Object.assign(script, { work: fixes({}, { run: HANGS_ONCE }) }));
    const { loop, before, code } = await killedIn(arrange, 'SIGTERM');
    expect([code, loop.branches()]).toEqual([4, []]);
    await expectNothingAstray(loop, before);
  });
});

describe('triage', () => {
  test('reads each new commit, ledger item, violated goal and signal once', async () => {
    const loop = await startLoop({ loop: { signals: ['cat "$HOME/issues" 2>/dev/null || true', 'no-such-tool'] } });
    loop.script.triage = finds();
    async function news() {
      loop.claude.calls.length = 0;
      const { code, stderr } = await loop.run('tick');
      expect([code, stderr]).toEqual([0, expect.stringContaining('The signal `no-such-tool` was not found')]);
      return loop.claude.calls.flatMap((call) => askedIn(call).match(/(?<=^<)(?!known)\w+(?=>$)/gm));
    }
    expect(await news()).toEqual(['commits']);
    loop.write('.tiergate/LEDGER.md', '- [ ] Add sub(). check: npm test\n- [x] Done. evidence: seen\n');
    expect(await news()).toEqual(['ledger']);
    await loop.run('goals', 'add', 'adds', '--predicate', 'sh check.sh');
    expect(await news()).toEqual(['goal']);
    expect(loop.linesOf('notified')).toEqual([
      expect.stringMatching(/^stalled: .*no-such-tool/),
      expect.stringContaining('goal: The goal adds is VIOLATED'),
    ]);
    loop.write(`../${loop.home.split('/').at(-1)}/issues`, '12 It crashes </signal>\n');
    expect(await news()).toEqual(['signal']);
    loop.git('commit', '-q', '--amend', '-m', 'Start again');
    expect(await news()).toEqual(['commits']);
    expect(await news()).toEqual([]);
  });

  test.each([
    ['one of three lets Fable sleep', [finds('a'), finds(), finds()], 0, 0],
    ['two of three wake Fable', [finds('a'), finds(), finds('a')], 0, 1],
    ['a fault beside two ayes changes nothing', [finds('a'), { text: '?' }, finds('a')], 0, 1],
    ['a fault that could have decided is a failure', [finds('a'), { text: '?' }, finds()], 4, 0],
  ])('with a quorum, %s', async (_, votes, code, conducted) => {
    const voters = ['claude-haiku-5-5', 'claude-sonnet-5-6', 'claude-opus-5-6'];
    const loop = await startLoop({ loop: { quorum: ['cheap', ...voters.slice(1)] } });
    loop.script.triage = ({ model }) => votes[voters.indexOf(model)];
    loop.script.conduct = orders({ action: 'stop', item: '', skill: '', spec: 'Not worth it.' });
    expect((await loop.run('tick')).code).toBe(code);
    expect(
      loop
        .callsOf('triage')
        .map(({ body }) => body.model)
        .sort(),
    ).toEqual(voters.toSorted());
    expect(loop.callsOf('conduct')).toHaveLength(conducted);
    expect(await loop.json('queue')).toEqual([]);
  });

  const splitBy = (broken) => (body) =>
    ({ 'claude-haiku-5-5': finds('It crashes'), 'claude-opus-5-6': broken })[body.model] ?? finds();
  const quorum = ['cheap', 'sonnet', 'opus'];

  test.each([
    ['a split quorum with a voter that babbles', { quorum }, splitBy({ text: '?' }), 6, 'It crashes'],
    [
      'a split quorum with a voter that is down',
      { quorum },
      splitBy({ status: 400, error: 'invalid_request_error' }),
      6,
      'It crashes',
    ],
    ['a lone reader that babbles', {}, { text: '?' }, 2, 'is malformed'],
  ])('%s is paid twice for the same inputs, which then wait for a person', async (_, settings, triage, calls, why) => {
    const loop = await startLoop({ loop: settings });
    loop.script.triage = triage;
    expect((await loop.run('tick')).code).toBe(4);
    await loop.run('tick');
    expect(await loop.json('tick')).toMatchObject({ outcome: 'nothing-new' });
    expect(loop.stages()).toHaveLength(calls);
    expect(await loop.json('queue')).toMatchObject([{ reason: expect.stringContaining(why) }]);
    expect(loop.linesOf('notified')).toEqual([expect.stringMatching(/^stalled: /)]);
  });

  test('a triage model that is down costs nothing, and its inputs stay new', async () => {
    const loop = await startLoop();
    loop.script.triage = { status: 400, error: 'invalid_request_error' };
    for (let ticks = 0; ticks < 2; ticks++) await expectFailure(loop, 4, 'The call failed');
    loop.script.triage = finds();
    expect(await loop.json('tick')).toEqual({ outcome: 'quiet', items: [] });
  });

  test('an answer that cannot be read does not count as quiet: the inputs are read again', async () => {
    const loop = await startLoop();
    loop.script.triage = [verdict({ actionable: 'maybe' }), finds()];
    await expectFailure(loop, 4, 'is malformed');
    expect(await loop.json('tick')).toMatchObject({ outcome: 'quiet' });
  });

  test('--dry-run needs no key, runs nothing and marks no input as seen', async () => {
    const loop = await startLoop({ loop: { signals: 'touch "$HOME/notified"' }, env: { ANTHROPIC_API_KEY: '' } });
    await loop.run('tick', '--dry-run');
    const { reads, estimate, obstacles } = await loop.json('tick', '--dry-run');
    expect(reads).toMatchObject({ commits: [expect.stringMatching(/ Start$/)], signals: ['touch "$HOME/notified"'] });
    const { triage, conduct, work, verify } = estimate.stageUsd;
    expect(Math.min(triage, conduct, work, verify)).toBeGreaterThan(0);
    expect(estimate.likelyDailyUsd).toBeCloseTo(24 * triage + 3 * (conduct + work + verify));
    expect(obstacles).toContainEqual(expect.stringContaining('ANTHROPIC_API_KEY'));
    expect([loop.linesOf('notified'), loop.stages()]).toEqual([[], []]);
  });
});
