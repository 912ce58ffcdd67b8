import type { z } from 'zod';
import { advise } from '../advise.ts';
import type { WorkflowContext } from '../context.ts';
import { CONVERSATION_FORMAT } from './answers.ts';
import type { StoredPlan } from './stored-plan.ts';

/** One turn of a plan's conversation. All but the question is the same in each, so that the cache holds. */
export function askInPlanConversation<V>(
  desk: WorkflowContext,
  { system, transcript }: Pick<StoredPlan, 'system' | 'transcript'>,
  turn: { stage: string; ask: string; verdict: z.ZodType<V> },
) {
  return advise(desk, {
    ...turn,
    tier: 'fable',
    effort: 'high',
    system,
    format: CONVERSATION_FORMAT,
    earlier: transcript,
  });
}
