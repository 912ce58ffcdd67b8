// What a routing rule may hold, in a rules file or under `routing.extraRules`.
import { z } from 'zod';
import { EFFORTS, TIERS } from '../core/model.ts';
import type { RuleCondition } from '../core/rule.ts';
import { DIFFICULTIES, INTENTS, TURN_KINDS } from '../core/turn.ts';

function oneOrMore<T extends z.ZodType>(item: T) {
  return z.union([item, z.array(item).min(1)]);
}

const name = z
  .string()
  .regex(/^[\w-]{1,40}$/, 'a name is sent in a header, so use up to 40 ASCII letters, digits and hyphens.')
  .toLowerCase();

const phrase = z
  .string()
  .trim()
  .min(1)
  .max(200, 'must be a word or a phrase of up to 200 characters.')
  .refine(
    (text) => !/^\/.+\/\w*$|^\^|\||\\[bdsw]|^\*|\*.|\.\*/s.test(text),
    'takes plain words, and * only at the end, as in "migrat*". For alternatives write a list, such as [a, b].',
  );

const folder = z
  .string()
  .trim()
  .min(1)
  .max(1000, 'must be a path of up to 1,000 characters.')
  .refine((path) => !/^[$%]/.test(path), 'variables are not expanded. Write ~ for your home folder, or the full path.');

const conditionSchema: z.ZodType<RuleCondition> = z.strictObject({
  kind: oneOrMore(z.enum(TURN_KINDS)).optional(),
  intent: oneOrMore(z.enum(INTENTS)).optional(),
  difficulty: oneOrMore(z.enum(DIFFICULTIES)).optional(),
  text: oneOrMore(phrase).optional(),
  workspace: oneOrMore(folder).optional(),
  confidenceAtLeast: z.number().min(0).max(1).optional(),
  newTokensOver: z.number().min(0).optional(),
  subagent: z.boolean().optional(),
  planMode: z.boolean().optional(),
  planAccepted: z.boolean().optional(),
  edited: z.boolean().optional(),
  statesDone: z.boolean().optional(),
  needsSkill: z.boolean().optional(),
  stillWrong: z.boolean().optional(),
  missed: z.boolean().optional(),
  escalated: z.boolean().optional(),
  previousRule: oneOrMore(name).optional(),
  previousTier: oneOrMore(z.enum(TIERS)).optional(),
});

const ruleSchema = z.strictObject({
  name,
  when: oneOrMore(conditionSchema).optional(),
  tier: z.enum([...TIERS, 'last-answered', 'conversation', 'escalated']),
  atLeast: z.enum(TIERS).optional(),
  effort: z.enum([...EFFORTS, 'higher']).optional(),
  skill: z.string().optional(),
  alwaysMoves: z.boolean().optional(),
});

export const fileSchema = z.strictObject({ rules: z.array(ruleSchema).min(1) });

export const extraRulesSchema = z.array(ruleSchema.partial({ name: true }));
