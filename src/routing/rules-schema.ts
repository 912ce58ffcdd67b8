// What a file of routing rules may hold.
import { z } from 'zod';
import { EFFORTS, TIERS } from '../core/model.ts';
import { INTENTS, TURN_KINDS } from '../core/turn.ts';

function oneOrMore<T extends z.ZodType>(item: T) {
  return z.union([item, z.array(item).min(1)]);
}

const name = z
  .string()
  .regex(/^[\w-]{1,40}$/, 'use up to 40 letters, digits and hyphens.')
  .toLowerCase();

const conditionSchema = z.strictObject({
  kind: oneOrMore(z.enum(TURN_KINDS)).optional(),
  intent: oneOrMore(z.enum(INTENTS)).optional(),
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
  effort: z.enum(EFFORTS).optional(),
  skill: z.string().optional(),
  alwaysMoves: z.boolean().optional(),
});

export const fileSchema = z.strictObject({ rules: z.array(ruleSchema).min(1) });

export type RoutingRule = z.infer<typeof ruleSchema>;
export type RuleCondition = z.infer<typeof conditionSchema>;
