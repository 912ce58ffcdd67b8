// Labelled prompts, from a file with one {"text", "intent"} object a line.
import { readFileSync } from 'node:fs';
import { INTENTS, type Intent } from '../src/core/turn.ts';
import { UsageError } from '../src/lib/errors.ts';
import { parseObject } from '../src/lib/json.ts';

export type Prompts = Record<Intent, string[]>;

export function readPrompts(file: string): Prompts {
  const prompts = Object.fromEntries(INTENTS.map((intent) => [intent, [] as string[]])) as Prompts;
  for (const [index, line] of readFileSync(file, 'utf8').split('\n').entries()) {
    if (!line.trim()) continue;
    const { text, intent: label } = parseObject(line.trim()) ?? {};
    const intent = INTENTS.find((known) => known === String(label).trim().toLowerCase());
    if (typeof text !== 'string' || !text.trim() || !intent) {
      throw new UsageError(
        `${file}:${index + 1}: write a JSON object in UTF-8 with "text" and an "intent" out of ${INTENTS.join(', ')}.`,
      );
    }
    prompts[intent].push(text);
  }
  const missing = INTENTS.filter((intent) => prompts[intent].length === 0);
  if (missing.length > 0) throw new UsageError(`${file}: add at least one prompt for ${missing.join(', ')}.`);
  return prompts;
}
