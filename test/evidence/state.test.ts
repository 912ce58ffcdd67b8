import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { EVIDENCE_KINDS, PHASES } from '../../src/core/work.ts';
import { reduce } from '../../src/evidence/reduce.ts';
import { spark } from '../../src/evidence/spark.ts';
import { NO_WORK } from '../../src/evidence/state.ts';
import { buildStatus } from '../../src/evidence/status.ts';

const DAY = 24 * 3_600_000;
const edit = (file = 'calc.js', more = {}) => ({ type: 'mutation', files: [file], by: 'me', ...more });
const tests = {
  ...{ directory: '', targets: [], members: [], filters: [], formats: ['node'], languages: ['javascript'] },
  ...{ recursive: false, updatesSnapshots: false, shown: true, cut: false },
};
const result =
  (result) =>
  (name = 'npm test', more = {}) => ({
    type: 'evidence',
    name,
    kind: 'test',
    result,
    detail: '',
    by: 'me',
    ...(!more.kind && { tests }),
    ...more,
  });
const [pass, fail, unknown] = ['pass', 'fail', 'unknown'].map(result);
const phase = (phase, more = {}) => ({ type: 'phase', phase, ...more });
const skill = (skill) => ({ type: 'route', skill, phase: 'executing' });
const WHOLE = { covers: ['suite'] };
const PART = { partOf: ['suite'] };

/** The nth event happens at time n. */
const after = (events) => events.reduce((state, event, index) => reduce(state, { at: index + 1, ...event }), NO_WORK);
const status = (events, now = 100) => buildStatus('w', { state: after(events), sawTree: false }, now);

describe('verified', () => {
  test.each([
    ['nothing', [], false],
    ['a pass after the edit', [edit(), pass()], true],
    ['a pass before the edit', [pass(), edit()], false],
    ['an unknown result', [edit(), unknown()], false],
    ['a narrower pass beside a failing suite', [edit(), fail('npm test', WHOLE), pass('one', PART)], false],
    ['a passing build beside a failing suite', [edit(), fail(), pass('tsc', { kind: 'build' })], false],
    ['the whole suite after a failing part', [edit(), fail('one', PART), pass('npm test', WHOLE)], true],
    ['the whole suite after another failing check', [edit(), fail('e2e'), pass('npm test', WHOLE)], false],
    ['an unknown result after a failure', [edit(), fail(), unknown(), pass('one')], false],
    [
      'a dismissed failure',
      [edit(), fail(), pass('one'), { type: 'dismiss', name: 'npm test', reason: 'flaky' }],
      true,
    ],
    ['a passing build beside tests that could not be read', [edit(), pass('tsc', { kind: 'build' }), unknown()], false],
    ['a passing build alone', [edit(), pass('tsc', { kind: 'build' })], false],
    ['a claim', [edit(), pass('seen', { kind: 'observation', claim: true })], true],
    [
      'a background pass from before a failure',
      [edit(), { type: 'started', run: 'r' }, fail(), pass('npm test', { run: 'r' })],
      false,
    ],
    [
      "research under a failing test's name",
      [edit(), pass('one'), fail(), pass('npm test', { kind: 'research' })],
      false,
    ],
    ['a passing linter alone', [edit(), pass('lint', { kind: 'lint' })], false],
    ['a failing linter', [edit(), pass(), fail('lint', { kind: 'lint' })], false],
    ...['research', 'receipt', 'handoff', 'security'].map((kind) => [
      `a ${kind} pass`,
      [edit(), pass('x', { kind })],
      false,
    ]),
    ['a claimed security pass on an audit', [skill('security'), pass('scan', { kind: 'security', claim: true })], true],
    ['a security pass on a fix', [skill('security'), edit(), pass('scan', { kind: 'security' })], false],
    ["another's edit while it ran", [edit(), edit('b.js', { by: 'other' }), pass('npm test', { startedAt: 1 })], false],
    ["a subagent's edit while it ran", [edit('b.js', { subagent: 'a' }), pass('npm test', { startedAt: 0 })], false],
    ['its own edit just before, in the same batch', [edit(), pass('npm test', { startedAt: 0 })], true],
    [
      'an edit while it ran in the background',
      [edit(), { type: 'started', run: 'r' }, edit(), pass('npm test', { run: 'r' })],
      false,
    ],
    ['a background pass', [edit(), { type: 'started', run: 'r' }, pass('npm test', { run: 'r' })], true],
    ['a background pass whose start is unknown', [edit(), pass('npm test', { run: 'r' })], false],
    [
      'a late pass from before a newer failure',
      [{ type: 'started', run: 'r' }, edit(), fail(), pass('one'), pass('npm test', { run: 'r' })],
      false,
    ],
  ])('%s: %#', (_, events, verified) => expect(status(events).verified).toBe(verified));

  test('a failure that nobody reruns goes on blocking, but is no loop after a day', () => {
    const events = [edit(), fail(), fail(), pass('one')];
    expect(status(events, DAY)).toMatchObject({ verified: false, phase: 'recovering' });
    expect(status(events, DAY + 10)).toMatchObject({ verified: false, phase: 'executing', failureStreak: 0 });
  });

  test('an audit, and a build beside tests that were set aside, may finish without being verified', () => {
    const built = [edit(), pass('tsc', { kind: 'build' }), unknown('npm test', { tests: undefined })];
    expect(status(built).mayFinish).toBe(false);
    for (const events of [
      [skill('security'), pass('scan', { kind: 'security' })],
      [...built, { type: 'dismiss', name: 'npm test', reason: 'there are none' }],
    ]) {
      expect(status(events)).toMatchObject({ verified: false, coverage: 'partial', mayFinish: true });
    }
  });

  test('the state stays small, and forgets no failure to stay so', () => {
    const passes = Array.from({ length: 500 }, (_, n) => [edit(`f${n}.js`), pass(`check ${n}`)]).flat();
    expect(JSON.stringify(after([fail(), ...passes])).length).toBeLessThan(12_000);
    expect(status([fail(), ...passes], 2000).verified).toBe(false);
  });
});

describe('recovery', () => {
  test('begins at two failures of one check, survives edits, and ends with its pass', () => {
    expect(status([skill('debug'), edit(), fail('a'), fail('b')])).toMatchObject({
      phase: 'verifying',
      failureStreak: 1,
    });
    const looping = [skill('debug'), edit(), fail(), edit(), fail(), edit(), pass('one')];
    expect(status(looping)).toMatchObject({ phase: 'recovering', skill: 'recover', failureStreak: 2 });
    expect(status([...looping, pass()])).toMatchObject({ phase: 'verifying', skill: 'debug', failureStreak: 0 });
  });

  test.each([[[skill('tdd'), edit()]], [[edit('test/a.test.js')]]])(
    'a test written to fail is not a miss',
    (before) => {
      expect(status([...before, fail(), edit(), fail()])).toMatchObject({ failureStreak: 1, verified: false });
    },
  );
});

describe('complete', () => {
  test('is reached only from verifying, and an edit reopens it', () => {
    expect(status([phase('complete')]).phase).toBe('idle');
    expect(status([phase('verifying'), phase('complete')]).phase).toBe('complete');
    expect(status([phase('verifying', { substantial: true }), phase('complete')]).phase).toBe('verifying');
    expect(status([edit(), pass(), phase('complete'), edit()])).toMatchObject({
      phase: 'executing',
      mutationGeneration: 2,
      verified: false,
    });
  });

  test('does not lift a failure', () => {
    const build = pass('tsc', { kind: 'build' });
    const events = [build, fail(), phase('complete')];
    expect(status(events)).toMatchObject({ phase: 'complete', verified: false });
    expect(status([...events, edit(), build]).verified).toBe(false);
  });

  test("leaves the next task none of the last one's proof", () => {
    const next = [
      { type: 'card', text: 'old' },
      edit(),
      pass(),
      phase('complete'),
      phase('verifying', { substantial: true }),
    ];
    expect(status([...next, phase('complete')])).toMatchObject({
      phase: 'verifying',
      card: null,
      verified: false,
      checks: [],
    });
  });

  test('cannot be reached on edited work, in any order of events, without a pass that began after the last edit', () => {
    const name = fc.constantFrom('a', 'b');
    const by = fc.constantFrom('me', 'other', undefined);
    const run = fc.constantFrom('r', 's');
    const suites = fc.constantFrom([], ['suite']);
    const event = fc.oneof(
      fc.record({ type: fc.constant('mutation'), files: fc.constantFrom([], ['a.js'], ['a.test.js']), by }),
      fc.record({ type: fc.constant('started'), run, by }),
      {
        weight: 3,
        arbitrary: fc.record({
          type: fc.constant('evidence'),
          ...{ name, by, covers: suites, partOf: suites, run: fc.option(run, { nil: undefined, freq: 2 }) },
          kind: fc.constantFrom('test', ...EVIDENCE_KINDS),
          result: fc.constantFrom('pass', 'pass', 'fail', 'unknown'),
          ago: fc.nat(4),
        }),
      },
      fc.record({ type: fc.constant('dismiss'), name, reason: fc.constant('x') }),
      fc.record({ type: fc.constant('card'), text: fc.constantFrom(null, 'x') }),
      fc.record({
        type: fc.constant('route'),
        skill: fc.constantFrom('security', 'tdd'),
        phase: fc.constantFrom(...PHASES),
      }),
      {
        weight: 3,
        arbitrary: fc.record({
          type: fc.constant('phase'),
          phase: fc.constantFrom('complete', 'complete', 'complete', ...PHASES),
          substantial: fc.boolean(),
        }),
      },
    );
    let completions = 0;

    fc.assert(
      fc.property(fc.array(event, { maxLength: 40, size: 'max' }), (events) => {
        let state = NO_WORK;
        // The oracle: the edits so far, and whether a proving pass saw all of them.
        const edits = [];
        const starts = new Map();
        let proven = true;
        for (const [at, step] of events.entries()) {
          const startedAt = at - (step.ago ?? 0);
          state = reduce(state, { ...step, at, startedAt: step.type === 'evidence' ? startedAt : undefined });
          if (step.type === 'mutation') {
            edits.push({ at, by: step.by });
            proven = false;
          }
          if (step.type === 'started') starts.set(step.run, at);
          if (step.result === 'pass' && ['test', 'build', 'runtime', 'review', 'observation'].includes(step.kind)) {
            const saw = (made) =>
              step.run ? made.at < starts.get(step.run) : made.at <= startedAt || (step.by && made.by === step.by);
            proven ||= edits.every(saw);
          }
          if (state.phase !== 'complete') continue;
          expect(proven).toBe(true);
          if (edits.splice(0).length > 0) completions++;
        }
      }),
      { seed: 4, numRuns: 4000 },
    );
    expect(completions).toBeGreaterThan(100);
  });
});

test.each([
  [[edit(), pass(), phase('complete')], {}, null, 'scope-complete-silent', 'none'],
  [
    [edit(), fail(), fail()],
    {},
    'diagnose why npm test fails before editing again',
    'failure-loop-diagnose-required',
    'failure-loop',
  ],
  [[edit(), fail(), pass('one')], {}, 'fix what npm test reports', 'failing-check-unaddressed', 'latest-evidence'],
  [[edit('package.json')], {}, 'run the build: package.json changed', 'build-verification-stale', 'mutation-delta'],
  [
    [edit(), pass('scan', { kind: 'security' })],
    {},
    'prove the behaviour: run the tests that cover calc.js',
    'security-does-not-prove-functional-repair',
    'missing-gate',
  ],
  [
    [pass('npm test', WHOLE), pass('one', PART), edit()],
    {},
    'rerun npm test',
    'verification-stale-after-mutation',
    'mutation-delta',
  ],
  [[fail('e2e'), edit(), pass()], {}, 'rerun e2e', 'verification-stale-after-mutation', 'mutation-delta'],
  [[skill('tdd')], {}, 'write a failing test first', 'tdd-failing-test-required', 'missing-gate'],
  [[skill('review'), pass()], {}, 'review the diff', 'review-diff-required', 'missing-gate'],
  [[skill('research')], {}, 'read the official docs', 'research-source-required', 'missing-gate'],
  [[skill('delegate')], {}, 'delegate the independent parts', 'delegation-required', 'missing-gate'],
  [[skill('release')], {}, 'check release readiness', 'release-readiness-required', 'missing-gate'],
  [[skill('handoff')], {}, 'write the handoff', 'handoff-required', 'missing-gate'],
  [[edit(), pass()], { openItems: ['Add retries'] }, 'take up: Add retries', 'open-card-remaining', 'active-card'],
  [[edit(), pass()], {}, 'complete the work: tiergate state complete', 'ready-to-complete', 'lifecycle-state'],
  [[], { intent: 'debug' }, 'reproduce the bug', 'intake-debug', 'user-intent'],
  [[], { intent: 'chat' }, null, 'silent-no-obvious-move', 'none'],
])('spark %#: $2', (events, prompting, suggestion, reasonCode, source) => {
  expect(spark(after(events), { now: 100, ...prompting })).toMatchObject({
    suggestion,
    reasonCode,
    source,
    silent: !suggestion,
  });
});
