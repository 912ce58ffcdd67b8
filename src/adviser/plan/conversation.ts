import type { z } from 'zod';
import { advise } from '../advise.ts';
import type { WorkflowContext } from '../context.ts';
import { CONVERSATION_FORMAT } from './answers.ts';
import type { StoredPlan } from './stored-plan.ts';

/** One turn of a plan's conversation. Only the question differs between turns, so that the prompt cache stays valid. */
export function askInPlanConversation<V>(
  context: WorkflowContext,
  { system, transcript }: Pick<StoredPlan, 'system' | 'transcript'>,
  turn: { stage: string; ask: string; verdict: z.ZodType<V> },
) {
  return advise(context, {
    ...turn,
    tier: 'fable',
    effort: 'high',
    system,
    format: CONVERSATION_FORMAT,
    earlier: transcript,
  });
}
