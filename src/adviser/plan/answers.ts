// The schemas of the adviser's answers.
import { z } from 'zod';

const MAX_FIXES = 5;

const nonEmptyText = z.string().trim().min(1);
const list = z.array(nonEmptyText).default([]);
const texts = z.array(z.string());

/**
 * A plan, its checkpoint and its review share one output format, since changing it would invalidate the prompt cache.
 */
export const CONVERSATION_FORMAT = z.object({
  summary: z.string(),
  verdict: z.enum(['PLAN', 'CONTINUE', 'AMEND', 'REPLAN', 'SHIP', 'FIX-THEN-SHIP', 'RECONSULT']),
  steps: texts,
  risks: texts,
  checkpoints: texts,
  assumptions: texts,
  fixes: texts,
});

export const PLAN_ANSWER = z.object({
  summary: nonEmptyText,
  verdict: z.literal('PLAN'),
  steps: z.array(nonEmptyText).min(1),
  risks: list,
  checkpoints: list,
  assumptions: list,
});

export const CHECKPOINT_ANSWER = z
  .object({ summary: nonEmptyText, verdict: z.enum(['CONTINUE', 'AMEND', 'REPLAN']), steps: list })
  .refine(({ verdict, steps }) => verdict !== 'AMEND' || steps.length > 0, 'AMEND needs steps')
  .refine(({ verdict, steps }) => verdict !== 'CONTINUE' || steps.length === 0, 'CONTINUE can have no steps');

const reviewVerdict = z.enum(['SHIP', 'FIX-THEN-SHIP', 'RECONSULT']);
export type ReviewVerdict = z.infer<typeof reviewVerdict>;

export const REVIEW_ANSWER = z
  .object({ summary: nonEmptyText, verdict: reviewVerdict, fixes: list })
  .refine(({ verdict, fixes }) => verdict !== 'SHIP' || fixes.length === 0, 'SHIP can have no fixes')
  .refine(
    ({ verdict, fixes }) => verdict !== 'FIX-THEN-SHIP' || (fixes.length > 0 && fixes.length <= MAX_FIXES),
    `FIX-THEN-SHIP needs 1 to ${MAX_FIXES} fixes`,
  );

export const CRITIQUE_ANSWER = z
  .object({ summary: nonEmptyText, verdict: z.enum(['ENDORSE', 'AMEND', 'REPLACE']), problems: list, steps: list })
  .refine(({ verdict, steps }) => verdict === 'ENDORSE' || steps.length > 0, 'AMEND and REPLACE need steps')
  .refine(({ verdict, steps }) => verdict !== 'ENDORSE' || steps.length === 0, 'ENDORSE can have no steps');

export const CONDENSED_ANSWER = z.object({ constraints: z.string(), code: z.string() });
