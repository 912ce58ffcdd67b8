// Through the real command, against the strict simulator.
import { existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { reads, startAdviser, verdict } from '../support/adviser.ts';
import { runCli, scratchHome } from '../support/cli.ts';

const SPECIFICATION = 'Total 50 carts a second.';
const RECORD = '.tiergate/decisions/0001-keep-one-process.md';
const score = (value, figure, source) => ({ score: value, figures: [{ figure, source }] });
const option = (name, meetsFigures) => ({ name, description: 'A design.', meetsFigures, why: 'A reason.' });
const SOUND = {
  scores: {
    scale: score(1, '50 carts a second', 'specification'),
    separability: score(2, '1 domain', 'repository'),
    resourceIntensity: score(1, '1 ms of CPU a cart', 'assumed'),
  },
  options: [option('A script', false), option('One process', true), option('Services', true)],
  recommended: 'One process',
  title: 'Keep one process',
  justification: 'It is small.',
  falsifier: 'More than 5,000 carts a second.',
  boundaries: [
    { rule: 'The cart imports nothing', predicate: 'touch ran && ! grep -q import src/cart.ts' },
    { rule: 'Totals stay simple', predicate: null },
  ],
  evidence: ['src/cart.ts:2', 'src/other.ts:9'],
  unverified: [],
};

async function start() {
  const adviser = await startAdviser();
  const { claude, run, home, repo, env } = adviser;
  function evaluate(fields, ...args) {
    claude.next(reads('src/cart.ts', 1, 2), verdict({ ...SOUND, ...fields }));
    return run('arch-eval', ...args);
  }
  async function startSession() {
    const input = JSON.stringify({ session_id: 'lead', cwd: join(repo, 'src') });
    const { stdout } = await runCli(['hook', 'session-start'], { home, env, input });
    return JSON.parse(stdout).hookSpecificOutput.additionalContext.split('\n');
  }
  return { ...adviser, evaluate, startSession, read: (path) => readFileSync(join(repo, path), 'utf8') };
}

test('it reports the figures, the options and checked citations, and writes nothing', async () => {
  const { claude, evaluate, write, repo } = await start();
  write('the spec.md', `${SPECIFICATION} The key is sk-test-anthropic.`);
  const { code, stdout } = await evaluate({ justification: 'Small.\nNONE FITS \u001b[2J' }, 'the spec.md');
  expect(code).toBe(0);
  expect(stdout).toMatch(/^RECOMMENDED: One process\n\nWhy .*: Small. NONE FITS \[2J\n/);
  expect(stdout).toContain('## Resource intensity: 1 of 5\n\n- 1 ms of CPU a cart (assumed)\n');
  expect(stdout).toContain('- A script: A design. Misses the figures');
  expect(stdout).toContain('a second.\n- Evidence: src/cart.ts:2, src/other.ts:9 (not read)\n');
  const { body } = claude.calls[0];
  expect(body.model).toContain('fable');
  expect(JSON.stringify(body.messages)).toContain(`${SPECIFICATION} The key is [key removed]`);
  expect([claude.rejections, existsSync(join(repo, '.tiergate'))]).toEqual([[], false]);
});

test('--save writes a record, proposes goals without running them, and the start hook names it', async () => {
  const { evaluate, run, read, write, repo, startSession } = await start();
  const first = await evaluate({}, SPECIFICATION, '--save', '--json');
  expect(first.code).toBe(0);
  expect(JSON.parse(first.stdout).saved).toEqual({
    file: RECORD,
    status: 'accepted',
    goals: [
      { rule: 'The cart imports nothing', goal: 'the-cart-imports-nothing' },
      { rule: 'Totals stay simple', goal: null },
    ],
  });
  expect(read(RECORD)).toMatch(/^# Keep one process\n\nStatus: accepted\n\nDate: \d{4}-.*50 carts a second/s);
  const goal = JSON.parse((await run('goals', 'show', 'the-cart-imports-nothing', '--json')).stdout);
  expect(goal).toMatchObject({ status: 'proposed', origin: RECORD, predicate: SOUND.boundaries[0].predicate });
  expect(existsSync(join(repo, 'ran'))).toBe(false);

  await evaluate({ title: 'Add a queue' }, SPECIFICATION, '--save');
  const second = '.tiergate/decisions/0002-add-a-queue.md';
  expect(readdirSync(join(repo, '.tiergate/goals'))).toHaveLength(1);
  expect(await startSession()).toContain(
    `Architecture decision to follow: Add a queue (${second}, and 1 more accepted in .tiergate/decisions).`,
  );
  write(second, read(second).replace('accepted', 'superseded'));
  write(RECORD, `\ufeff${read(RECORD).replace('Status: accepted', '**Status:** Accepted').replaceAll('\n', '\r\n')}`);
  write('.tiergate/decisions/0003-too-large.md', 'x'.repeat(2 ** 21));
  expect(await startSession()).toContain(`Architecture decision to follow: Keep one process (${RECORD}).`);
});

test('a recommendation that cites nothing it read exits 10, and cannot have its record count as accepted', async () => {
  const { evaluate, read, startSession } = await start();
  const fields = { evidence: ['src/cart.ts:3'], boundaries: [{ rule: 'Status: accepted', predicate: null }] };
  const { code, stdout } = await evaluate(fields, SPECIFICATION, '--save');
  expect([code, stdout]).toEqual([10, expect.stringMatching(/^UNSUPPORTED: One process.*no citation/)]);
  expect(read(RECORD)).toContain('Status: proposed');
  expect((await startSession()).join()).not.toContain('Architecture');
});

test('it exits 11 and saves nothing if no option fits', async () => {
  const { evaluate, repo } = await start();
  const fields = { options: [option('A', false), option('B', false)], recommended: null };
  const { code, stdout } = await evaluate(fields, SPECIFICATION, '--save', '--json');
  expect([code, JSON.parse(stdout)]).toMatchObject([11, { verdict: 'none-fits', saved: null }]);
  expect(existsSync(join(repo, '.tiergate'))).toBe(false);
});

test.each([
  ['recommended', { recommended: 'Services' }],
  ['options', { options: [option('One process', true)] }],
  ['scores.scale.figures', { scores: { ...SOUND.scores, scale: { score: 1, figures: [] } } }],
])('an answer with a flaw in %s exits 2, and saves nothing', async (field, fields) => {
  const { evaluate, repo } = await start();
  const { code, stdout, stderr } = await evaluate(fields, SPECIFICATION, '--save');
  expect([code, stdout, stderr]).toEqual([2, '', expect.stringContaining(`malformed (${field}`)]);
  expect(existsSync(join(repo, '.tiergate'))).toBe(false);
});

test('bad input, and a folder that leads elsewhere, are refused before any spend', async () => {
  const { claude, run, write, repo } = await start();
  write('.env', 'A=1');
  write('long.md', 'a '.repeat(40_000));
  symlinkSync(scratchHome(), join(repo, '.tiergate'));
  const cases = [
    [['spce.md'], 'no such file'],
    [['docs/my spéc.md'], 'no such file'],
    [['.env'], 'may hold secrets'],
    [['long.md'], 'the limit is 64000'],
    [[' '], 'is empty'],
    [[SPECIFICATION, '--save'], 'is a link'],
  ];
  for (const [args, message] of cases) {
    expect(await run('arch-eval', ...args)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
  }
  expect(claude.calls).toEqual([]);
});
