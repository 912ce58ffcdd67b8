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

async function askTriageModel(loop: LoopContext, stage: string, tier: string, ask: string): Promise<string[]> {
  const brief = {
    stage,
    tier,
    effort: 'low',
    system: loadPrompt('triage'),
    ask,
    verdict: triageSchema,
    reads: false,
  } as const;
  const { verdict } = await advise(loop, brief).catch(async (error: unknown) => {
    if (!(error instanceof WorkflowError && error.failure === 'substituted')) throw error;
    // The exit code for a substituted model is reserved for Fable, so this is reported as an upstream failure.
    await notifyUser(loop, 'substituted', error.message);
    throw new WorkflowError('upstream', `Triage has no answer from ${tier}.`);
  });
  const items = verdict.items.map((item) => toOneLine(item, 500)).filter(Boolean);
  return verdict.actionable ? [...new Set(items)].slice(0, MAX_ITEMS) : [];
}

async function askQuorum(loop: LoopContext, ask: string): Promise<string[]> {
  const votes = await Promise.allSettled(
    loop.settings.quorum.map((voter) => askTriageModel(loop, 'quorum', voter, ask)),
  );
  const faults = votes.flatMap((each) => (each.status === 'rejected' ? [each.reason] : []));
  const ayes = votes.flatMap((each) => (each.status === 'fulfilled' && each.value.length > 0 ? [each.value] : []));
  const isUndecided = ayes.length < MAJORITY && ayes.length + faults.length >= MAJORITY;
  for (const fault of faults) {
    if (!(fault instanceof WorkflowError)) throw fault;
    if (isUndecided) {
      const found = ayes.map((items) => ` One voter found: ${toOneLine(items.join('; '), 500)}`).join('');
      throw new WorkflowError(fault.failure, fault.message + found);
    }
    loop.say(`A voter gave no answer, which changes nothing. ${fault.message}`);
  }
  // Each voter words an item in its own way, so their lists cannot be merged.
  return ayes.length < MAJORITY ? [] : ayes.reduce((longest, list) => (list.length > longest.length ? list : longest));
}

export function listTriageModels({ settings }: LoopContext): string[] {
  return settings.quorum.length > 0 ? settings.quorum : ['cheap'];
}

/** The items that call for work. */
export function triage(loop: LoopContext, news: string, known: WorkItem[]): Promise<string[]> {
  const ask = `${news}\n${formatKnownItems(known)}`;
  return loop.settings.quorum.length > 0 ? askQuorum(loop, ask) : askTriageModel(loop, 'triage', 'cheap', ask);
}
