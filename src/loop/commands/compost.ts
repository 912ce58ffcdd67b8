// Has Fable read the week's failures, and propose what would prevent them. It changes nothing.
import { z } from 'zod';
import { advise } from '../../adviser/advise.ts';
import { loadPrompt, wrapInTag } from '../../adviser/prompts.ts';
import type { LoopContext } from '../context.ts';
import { readGoalHistory, readMirroredGoals } from '../goals/records.ts';
import { listItems, WEEK_MS } from '../state/items.ts';
import { toWorkspaceStore } from '../state/journals.ts';
import { toOneLine, truncateMiddle } from '../truncate.ts';

const MAX_PROPOSALS = 3;
const MAX_FAILURES = 40;
const MAX_FAILURE_CHARS = 1500;

const proposalSchema = z.object({ kind: z.enum(['rule', 'skill', 'goal']), proposal: z.string(), because: z.string() });

export interface CompostResult {
  failures: number;
  /** How many of the newest failures Fable was shown. */
  read: number;
  model: string | null;
  proposals: z.infer<typeof proposalSchema>[];
}

async function listRecentFailures(loop: LoopContext): Promise<string[]> {
  const workspaceStore = toWorkspaceStore(loop);
  const found: { at: number; text: string }[] = [];
  for (const { text, order, failures, state, at } of await listItems(workspaceStore)) {
    const about = `${text} (skill: ${order?.skill ?? 'none'})`;
    found.push(...failures.map(({ at, reason, detail = '' }) => ({ at, text: `${about}\n${reason}\n${detail}` })));
    if (state === 'rejected') found.push({ at, text: `${about}\nA person rejected it.` });
  }
  for (const { name } of await readMirroredGoals(workspaceStore)) {
    for (const { passed, to, predicate, ending, output } of await readGoalHistory(workspaceStore, name, MAX_FAILURES)) {
      if (!passed) found.push({ at: Date.parse(to), text: `The goal ${name}: \`${predicate}\` ${ending}\n${output}` });
    }
  }
  const recent = found.filter(({ at }) => at > Date.now() - WEEK_MS).sort((a, b) => a.at - b.at);
  return recent.map(({ text }) => truncateMiddle(text, MAX_FAILURE_CHARS));
}

export async function compost(loop: LoopContext): Promise<CompostResult> {
  const failures = await listRecentFailures(loop);
  if (failures.length === 0) return { failures: 0, read: 0, model: null, proposals: [] };
  const read = failures.slice(-MAX_FAILURES);
  const { verdict, model } = await advise(loop, {
    stage: 'compost',
    tier: 'fable',
    effort: 'high',
    system: loadPrompt('compost'),
    prompt: read.map((failure) => wrapInTag('failure', failure)).join('\n'),
    verdict: z.object({ proposals: z.array(proposalSchema) }),
  });
  const proposals = verdict.proposals
    .slice(0, MAX_PROPOSALS)
    .map((each) => ({ ...each, proposal: toOneLine(each.proposal, 2000), because: toOneLine(each.because, 2000) }));
  return { failures: failures.length, read: read.length, model, proposals };
}
