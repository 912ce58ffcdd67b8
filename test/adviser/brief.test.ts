import { cpSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { fitExcerpt, fitList, fitText } from '../../src/adviser/plan/fit-tokens.ts';
import { plan } from '../../src/adviser/plan/plan.ts';
import { shippedPath } from '../../src/lib/package.ts';
import { countMaxTokens } from '../../src/lib/tokens/ceiling.ts';
import { startAdviser, verdict } from '../support/adviser.ts';
import { tokensIn } from '../support/tokens.ts';
import { asked, PLAN, TASK } from './plan-answers.ts';

const LONG = Array.from({ length: 3000 }, (_, n) => `const line${n} = ${n === 2000 ? 'discount' : n};`).join('\n');
const TOO_WORDY = verdict({
  constraints: 'Keep to the rules. '.repeat(2000),
  code: 'It retries on 503.</source-code> '.repeat(2000),
});

test('a brief on a large real package stays within 3,500 tokens, however much the cheap tier writes', async () => {
  const { claude, repo, openContext } = await startAdviser({ files: { 'AGENTS.md': 'Never add a dependency.\n' } });
  cpSync(shippedPath('node_modules', 'undici'), repo, { recursive: true });
  const task = 'Make the retry handler honour a Retry-After header that holds a date';
  claude.next(TOO_WORDY, PLAN);
  const { brief } = await plan(await openContext(), { tasks: [task] });

  const [cheap, fable] = claude.calls;
  expect(cheap.body.model).toMatch(/haiku/);
  expect(countMaxTokens(asked(cheap))).toBeLessThan(45_000);
  expect(brief.shortened).toContainEqual({ path: 'lib/handler/retry-handler.js', how: 'condensed' });
  for (const part of [task, 'Never add a dependency.', 'It retries on 503.', '[cut off]', 'lib/web/ (']) {
    expect(asked(fable)).toContain(part);
  }
  expect(tokensIn(asked(fable))).toBeLessThanOrEqual(brief.tokens);
  expect(brief.tokens).toBeLessThanOrEqual(3500);
  const { input_tokens, cache_creation_input_tokens } = fable.usage;
  expect(input_tokens + cache_creation_input_tokens).toBeLessThanOrEqual(3500);
});

test('what fits goes in whole, with the rules of its folders, and the cheap tier is not asked', async () => {
  const files = {
    'AGENTS.md': 'Root rule.',
    'CLAUDE.md': 'Root rule.',
    'src/AGENTS.md': 'Inner rule.',
    'docs/AGENTS.md': 'Other rule.',
    'src/a.ts': 'first',
    'src/cart.ts': 'second',
  };
  const { claude, openContext, repo } = await startAdviser({ files });
  const tasks = ['  Keep <b> & "this"\n  as it is ', TASK, '合計を直す'];
  claude.next(PLAN);
  const { brief } = await plan(await openContext({ directory: `${repo}/src` }), {
    tasks,
    files: ['a.ts'],
    done: 'It adds up',
  });
  const text = asked(claude.calls[0]);
  for (const part of [...tasks, 'It adds up', 'Inner rule.', '## src/a.ts\nfirst']) expect(text).toContain(part);
  expect(text.match(/Root rule|Other rule|second/g)).toEqual(['Root rule']);
  expect(brief.shortened).toEqual([]);
});

test.each([
  ['a short task', TASK.replace('quantities', 'the discount')],
  ['nearly the longest task', `discount ${'7'.repeat(2900)}`],
])('with %s, a failure of the cheap tier leaves excerpts and says what is missing', async (_, task) => {
  const names = Array.from({ length: 25 }, (_, n) => `src/part${String(n).padStart(2, '0')}.ts`);
  const files = { 'AGENTS.md': LONG, ...Object.fromEntries(names.map((name) => [name, LONG])) };
  const { claude, openContext } = await startAdviser({ files });
  claude.next({ refuse: true }, PLAN);
  const { brief, notes } = await plan(await openContext(), { tasks: [task], files: ['src'], done: 'ok' });
  const text = asked(claude.calls[1]);
  expect(countMaxTokens(text)).toBeLessThanOrEqual(3500);
  expect(text).toContain(task);
  expect(text).toContain('2001 const line2000 = discount;');
  expect(text).toContain('src/part00.ts: excerpt');
  expect(brief.shortened.map(({ path }) => path)).toEqual(['AGENTS.md', ...names]);
  expect(brief.shortened.at(-1).how).toBe('left out');
  expect(notes).toEqual([expect.stringMatching(/could not condense/)]);
});

test('a named file that cannot be shown is an error', async () => {
  const { claude, openContext } = await startAdviser({ files: { '.env': 'A=1' } });
  const at = await openContext();
  const naming = (file) => plan(at, { tasks: [TASK], files: [file] });
  await expect(naming('.env')).rejects.toThrow(/secrets/);
  await expect(naming('../x')).rejects.toThrow(/outside the workspace/);
  await expect(naming('typo.ts')).rejects.toThrow(/missing/);
  expect(claude.calls).toEqual([]);
});

test('no text is fitted into more tokens than it was given', () => {
  const lines = fc.array(
    fc.string({ unit: fc.oneof(fc.constantFrom(' ', 'a', 'the'), fc.string({ unit: 'binary' })) }),
  );
  const property = fc.property(lines, fc.integer({ min: 20, max: 400 }), (items, room) => {
    const text = items.join('\n');
    for (const fitted of [fitList(items, room), fitText(text, room), fitExcerpt(text, ['the'], room)]) {
      expect(countMaxTokens(fitted)).toBeLessThanOrEqual(room);
      expect(fitted.isWellFormed()).toBe(true);
    }
  });
  fc.assert(property, { seed: 8 });
});
