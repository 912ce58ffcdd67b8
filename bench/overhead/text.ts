// Made-up prompts and tool output.
import { shippedPath } from '../../src/lib/package.ts';
import { readPrompts } from '../prompts.ts';
import type { Random } from '../random.ts';

const PROMPTS = Object.values(readPrompts(shippedPath('bench/prompts.jsonl'))).flat();
const WORDS = [...new Set(PROMPTS.join(' ').match(/\b[a-z]{3,}\b/g))];
const NOT_ASCII = ['→ café', '“größer”', '日本語', '— naïve', '🚀'];

export const pick = <Item>(random: Random, items: readonly Item[]) =>
  items[Math.floor(random() * items.length)] as Item;

function fill(length: number, next: (index: number) => string): string {
  let text = '';
  for (let index = 0; text.length < length; index++) text += next(index);
  return text;
}

export const prose = (random: Random, length: number) => fill(length, () => `${pick(random, WORDS)} `);

/** One of the labelled prompts, so that the routes vary, and then words drawn at random. */
export function prompt(random: Random, length: number): string {
  const opening = pick(random, PROMPTS).slice(0, length / 2);
  return `${opening}\n\n${prose(random, length - opening.length)}`;
}

export function listing(random: Random, length: number): string {
  const word = () => pick(random, WORDS);
  return fill(length, (line) => {
    const comment = random() < 0.05 ? ` // ${pick(random, NOT_ASCII)}` : '';
    return `${line + 1}\t  const ${word()} = await ${word()}.${word()}("${word()}", { ${word()}: ${line} });${comment}\n`;
  });
}

export function testRun(random: Random, length: number): string {
  const files = fill(length, () => ` ✓ test/${pick(random, WORDS)}.test.js (4 tests) 12ms\n`);
  const count = files.split('\n').length - 1;
  return `> vitest run\n\n${files}\n Test Files  ${count} passed (${count})\n      Tests  ${4 * count} passed (${4 * count})\n`;
}
