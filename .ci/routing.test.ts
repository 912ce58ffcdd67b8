// The intent model is what its script builds, and it meets its bars on real prompts that nothing was tuned on.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { shippedPath } from '../src/lib/package.ts';
import { MODEL_FILE } from '../src/routing/classifier/intent-model.ts';
import { runCli, scratchHome } from '../test/support/cli.ts';

const sha256 = (data) => createHash('sha256').update(data).digest();
const prompts = readFileSync(new URL('../../shared/routing/dev.jsonl', import.meta.url), 'utf8')
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line));

/** Split by repository owner. Errors may be studied on the other part only. */
const isReported = ({ source }) => sha256(source.split('/')[0].toLowerCase())[0] % 2 === 1;

test('the model is rebuilt byte for byte, in 3 MB or less', () => {
  const rebuilt = join(scratchHome(), 'intents.model');
  execFileSync(process.execPath, [shippedPath('dist', 'training', 'train.js'), rebuilt]);
  const shipped = readFileSync(shippedPath(...MODEL_FILE));
  expect(sha256(readFileSync(rebuilt)).toString('hex'), 'Run `npm run train`.').toBe(sha256(shipped).toString('hex'));
  expect(shipped.length).toBeLessThanOrEqual(3_000_000);
});

test('no example is an evaluation prompt, stock phrases aside', () => {
  const wordsOf = (text) => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  const evaluated = new Set(prompts.map(({ text }) => wordsOf(text).join(' ')));
  const folder = shippedPath('training', 'examples');
  const copies = readdirSync(folder)
    .flatMap((name) => readFileSync(join(folder, name), 'utf8').split('\n'))
    .map((line) => wordsOf(line.replaceAll('\\n', ' ')))
    .filter((words) => words.length > 5 && evaluated.has(words.join(' ')));
  expect(copies.length).toBe(0);
});

test('the bars hold on the reported part', async () => {
  const file = join(scratchHome(), 'reported.jsonl');
  const lines = prompts.filter(isReported).map((prompt) => JSON.stringify(prompt));
  writeFileSync(file, lines.join('\n'));
  const { intent, tier, wronglyCheap } = JSON.parse((await runCli(['eval', file, '--json'])).stdout);
  expect.soft(intent.lenient.accuracy).toBeGreaterThanOrEqual(0.65);
  expect.soft(tier.lenient.macroF1).toBeGreaterThanOrEqual(0.62);
  expect.soft(wronglyCheap.share).toBeLessThanOrEqual(0.01);
});
