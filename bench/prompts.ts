// Labelled prompts, from a file with one {"text", "intent"} object a line.
import { z } from 'zod';
import { INTENTS, type Intent } from '../src/core/turn.ts';
import { UsageError } from '../src/lib/errors.ts';
import { readJsonLines } from './json-lines.ts';

export type Prompts = Record<Intent, string[]>;

const promptSchema = z.object({
  text: z.string().trim().min(1),
  intent: z.string().trim().toLowerCase().pipe(z.enum(INTENTS)),
});

export function readPrompts(file: string): Prompts {
  const prompts = Object.fromEntries(INTENTS.map((intent) => [intent, [] as string[]])) as Prompts;
  for (const { text, intent } of readJsonLines(file, promptSchema, 'prompt')) prompts[intent].push(text);
  const missing = INTENTS.filter((intent) => prompts[intent].length === 0);
  if (missing.length > 0) throw new UsageError(`${file}: add at least one prompt for ${missing.join(', ')}.`);
  return prompts;
}
