// The triage stage: the cheap tier says whether the new inputs call for work. Fable is called only if they do.
import { z } from 'zod';
import { advise } from '../../adviser/advise.ts';
import { WorkflowError } from '../../adviser/context.ts';
import { loadPrompt, wrapInTag } from '../../adviser/prompts.ts';
import type { LoopContext } from '../context.ts';
import { notifyUser } from '../notify.ts';
import type { WorkItem } from '../state/items.ts';
import { toOneLine } from '../truncate.ts';

const MAX_ITEMS = 20;
const MAX_KNOWN_ITEMS = 50;
const MAJORITY = 2;

const triageSchema = z.object({ actionable: z.boolean(), items: z.array(z.string()) });

export function formatKnownItems(known: WorkItem[]): string {
  return wrapInTag(
    'known',
    known
      .slice(-MAX_KNOWN_ITEMS)
      .map(({ state, text }) => `${state}: ${toOneLine(text, 200)}`)
      .join('\n'),
  );
}

async function askTriageModel(loop: LoopContext, stage: string, tier: string, prompt: string): Promise<string[]> {
  const request = {
    stage,
    tier,
    effort: 'low',
    system: loadPrompt('triage'),
    prompt,
    verdict: triageSchema,
    canRead: false,
  } as const;
  const { verdict } = await advise(loop, request).catch(async (error: unknown) => {
    if (!(error instanceof WorkflowError && error.failure === 'substituted')) throw error;
    // The exit code for a substituted model is reserved for Fable, so this is reported as an upstream failure.
    await notifyUser(loop, 'substituted', error.message);
    throw new WorkflowError('upstream', `Triage has no answer from ${tier}.`);
  });
  const items = verdict.items.map((item) => toOneLine(item, 500)).filter(Boolean);
  return verdict.actionable ? [...new Set(items)].slice(0, MAX_ITEMS) : [];
}

async function askQuorum(loop: LoopContext, prompt: string): Promise<string[]> {
  const votes = await Promise.allSettled(
    loop.settings.quorum.map((voter) => askTriageModel(loop, 'quorum', voter, prompt)),
  );
  const errors = votes.flatMap((each) => (each.status === 'rejected' ? [each.reason] : []));
  const votesForWork = votes.flatMap((each) =>
    each.status === 'fulfilled' && each.value.length > 0 ? [each.value] : [],
  );
  const isUndecided = votesForWork.length < MAJORITY && votesForWork.length + errors.length >= MAJORITY;
  for (const error of errors) {
    if (!(error instanceof WorkflowError)) throw error;
    if (isUndecided) {
      const found = votesForWork.map((items) => ` One voter found: ${toOneLine(items.join('; '), 500)}`).join('');
      throw new WorkflowError(error.failure, error.message + found);
    }
    loop.say(`A voter gave no answer, but its vote could not have changed the result. ${error.message}`);
  }
  // Each voter words an item in its own way, so their lists cannot be merged.
  return votesForWork.length < MAJORITY
    ? []
    : votesForWork.reduce((longest, list) => (list.length > longest.length ? list : longest));
}

export function listTriageModels({ settings }: LoopContext): string[] {
  return settings.quorum.length > 0 ? settings.quorum : ['cheap'];
}

/** The items that call for work. */
export function triage(loop: LoopContext, inputs: string, known: WorkItem[]): Promise<string[]> {
  const prompt = `${inputs}\n${formatKnownItems(known)}`;
  return loop.settings.quorum.length > 0 ? askQuorum(loop, prompt) : askTriageModel(loop, 'triage', 'cheap', prompt);
}
