// Session shapes: the times, token counts and words of an agent's requests. bench/README.md gives the file's format.
import { z } from 'zod';
import { INTENTS } from '../../src/core/turn.ts';
import { UsageError } from '../../src/lib/errors.ts';
import { readJsonLines } from '../json-lines.ts';

/** The largest context window and answer of the simulated models. */
const MAX_PROMPT_TOKENS = 1_000_000;
export const MAX_OUTPUT_TOKENS = 128_000;
const MAX_GAP_SECONDS = 366 * 86_400;

const tokens = z.int().min(0).max(MAX_PROMPT_TOKENS);
const flag = z.literal([true, false, 1, 0]).transform(Boolean).optional();
const name = z.string().trim().min(1);

const requestSchema = z
  .object({
    gap: z.number().min(0).max(MAX_GAP_SECONDS).default(0),
    kind: z.enum(['human', 'step', 'compaction', 'subagent']),
    sub: z.int().min(0).optional(),
    role: z.string().optional(),
    text: name.optional(),
    label: z.enum(INTENTS).optional(),
    prompt: tokens.min(1),
    read: tokens.optional(),
    res: tokens.optional(),
    keep: tokens.optional(),
    out: tokens.max(MAX_OUTPUT_TOKENS).default(0),
    tools: z.array(z.string()).max(200).default([]),
    ro: flag,
    edited: flag,
    plan: flag,
    approved: flag,
  })
  .refine(({ kind, text, label }) => kind !== 'human' || (text && label), 'a human request needs "text" and "label"');

const sessionSchema = z.object({ id: name, owner: name.optional(), requests: z.array(requestSchema).min(1) });

export type RequestShape = z.infer<typeof requestSchema>;
export type Session = z.infer<typeof sessionSchema>;

export function readSessions(file: string): Session[] {
  return readJsonLines(file, sessionSchema, 'session');
}

/** The owners are sorted and counted from 0. A session without an owner is its own. */
export function selectHalf(sessions: Session[], half: 'even' | 'odd'): Session[] {
  const getOwner = ({ owner, id }: Session) => owner ?? id;
  const owners = [...new Set(sessions.map(getOwner))].sort();
  const chosen = new Set(owners.filter((_, index) => index % 2 === (half === 'even' ? 0 : 1)));
  if (chosen.size === 0) throw new UsageError('The sessions have only one owner, so there is no odd half.');
  return sessions.filter((session) => chosen.has(getOwner(session)));
}
