import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runCli, scratchHome } from '../support/cli.ts';

const PROMPTS = [
  { text: 'Review the diff', intent: 'review', pick: 'random' },
  { text: 'Fix the crash', intent: 'execute', also: ['debug'], pick: 'random' },
  { text: 'hello', intent: 'debug', pick: 'sought' },
  { text: 'go on', intent: 'continue', pick: 'sought' },
];
const CLEAN = PROMPTS.map((prompt) => JSON.stringify(prompt)).join('\n');

function evaluate(contents, ...flags) {
  const home = scratchHome();
  writeFileSync(join(home, 'prompts.jsonl'), contents);
  return runCli(['eval', 'prompts.jsonl', ...flags], { home, cwd: home });
}

test('scores intents and tiers, strictly and leniently, and each pick apart', async () => {
  const { command, data } = JSON.parse((await evaluate(CLEAN, '--json-v1')).stdout);
  expect(command).toBe('eval');
  expect(data).toMatchObject({
    rows: 4,
    intent: { strict: { accuracy: 0.5 }, lenient: { accuracy: 0.75 } },
    tier: { lenient: { accuracy: 0.75, confusions: [{ wanted: 'sonnet', got: 'cheap', count: 1 }] } },
    wronglyCheap: { count: 1, of: 3 },
  });
  expect(data.tier.lenient.macroF1).toBeCloseTo((0 + 1 + 1 + 2 / 3) / 4);
  expect(data.tier.lenient.classes.at(-1)).toMatchObject({ name: 'sonnet', recall: 0.5, precision: 1 });
  expect(data.picks.map(({ pick, intent }) => `${pick} ${intent.lenient.accuracy}`)).toEqual([
    'random 1',
    'sought 0.5',
  ]);
});

test('holds a profile to its own tiers', async () => {
  const prompts = `${CLEAN}\n{"text": "Add a --json flag", "intent": "execute"}`;
  const { tier, wronglyCheap } = JSON.parse((await evaluate(prompts, '--json', '--profile', 'thrifty')).stdout);
  expect(tier.lenient.confusions).toEqual([{ wanted: 'sonnet', got: 'cheap', count: 1 }]);
  expect(wronglyCheap).toMatchObject({ count: 1, of: 2 });
});

test('prints the same tables for a file with a byte-order mark, CRLF, blank lines and capitals', async () => {
  const untidy = `\ufeff${CLEAN.replaceAll('\n', '\r\n\r\n').replace('"intent":"review"', '"Intent":" Review"')}\r\n`;
  const [clean, other] = await Promise.all([evaluate(CLEAN), evaluate(untidy)]);
  expect(clean.stdout).toMatch(/intent accuracy, lenient +75\.0 +100\.0 +50\.0\n/);
  expect(other).toEqual(clean);
});

test('names every bad line, and scores nothing', async () => {
  const { code, stdout, stderr } = await evaluate(`${CLEAN}\n{"text":"a","intent":"plna"}\n{oops\n{"intent":"plan"}`);
  expect([code, stdout]).toEqual([2, '']);
  expect(stderr).toMatch(/line 5: "intent" must be one of plan.*\n.*line 6: not a JSON object.*\n.*line 7: "text"/);
});

test('refuses a file with no prompts', async () => {
  expect(await evaluate('\n')).toMatchObject({ code: 2, stderr: expect.stringContaining('has no prompts') });
});
