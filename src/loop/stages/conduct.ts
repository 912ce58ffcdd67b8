// The conduct stage: Fable picks one item, and writes the work order that a worker follows.
import { z } from 'zod';
import { advise } from '../../adviser/advise.ts';
import { WorkflowError } from '../../adviser/context.ts';
import { loadPrompt, wrapInTag } from '../../adviser/prompts.ts';
import type { LoopContext } from '../context.ts';
import { withClone } from '../git/clone.ts';
import type { WorkItem, WorkOrder } from '../state/items.ts';
import { toWorkspaceStore } from '../state/journals.ts';
import { listTrust, SKILL_NAME } from '../state/trust.ts';
import { toOneLine, truncateMiddle } from '../truncate.ts';
import { INPUTS_OWNER } from './inputs.ts';
import { formatKnownItems } from './triage.ts';

const MAX_SPEC_CHARS = 20_000;

const orderSchema = z.object({
  action: z.enum(['execute', 'queue', 'stop']),
  item: z.string(),
  skill: z.string(),
  spec: z.string(),
  done_when: z.array(z.string()),
  needs_secret: z.boolean().default(false),
});

export type ConductDecision =
  | { action: 'stop'; why: string }
  | { action: 'queue'; item: WorkItem; alsoCovers: WorkItem[]; why: string; needsSecret: boolean }
  | { action: 'execute'; item: WorkItem; alsoCovers: WorkItem[]; order: WorkOrder };

function describeItem({ id, text, failures }: WorkItem): string {
  const tries = failures.map(({ reason, detail }) => wrapInTag('failed-attempt', `${reason}\n${detail ?? ''}`.trim()));
  return wrapInTag('item', [`${id}: ${text}`, ...tries].join('\n'));
}

/**
 * The skills that change code, and any that this workspace has used. Trust levels are left out, so that they do not
 * bias the choice.
 */
async function formatSkills(loop: LoopContext): Promise<string> {
  const { skills } = loop.services.router.skills;
  const shipped = [...skills.values()].filter(({ phase }) => ['executing', 'recovering'].includes(phase));
  const used = (await listTrust(toWorkspaceStore(loop))).map(({ skill }) => skill);
  const names = new Set([...shipped.map(({ id }) => id), ...used]);
  return [...names].map((name) => `${name}: ${toOneLine(skills.get(name)?.description ?? '', 120)}`).join('\n');
}

function findNamedItems(named: string, pending: WorkItem[]): WorkItem[] {
  if (pending.length === 1) return pending;
  const normalised = toOneLine(named, 500).toLowerCase();
  return pending.filter(({ id, text }) => normalised.includes(id) || text.toLowerCase() === normalised);
}

/** Fable reads the commit `base`, on which the worker will start, and not the user's work in progress. */
export async function conduct(
  loop: LoopContext,
  base: string,
  pending: WorkItem[],
  inputs: string,
  known: WorkItem[],
): Promise<ConductDecision> {
  const { gate, maxChangedLines, protected: protectedPaths } = loop.settings;
  const limits = `gate: ${gate.join('; ')}\nprotected: ${protectedPaths.join(', ')}\nmost changed lines: ${maxChangedLines}`;
  const parts = [
    wrapInTag('skills', await formatSkills(loop)),
    wrapInTag('limits', limits),
    inputs,
    formatKnownItems(known),
  ];
  const { verdict, model } = await withClone(loop, INPUTS_OWNER, base, (checkout) =>
    advise(loop, {
      checkout,
      stage: 'conduct',
      tier: 'fable',
      effort: 'high',
      system: loadPrompt('conduct'),
      prompt: [...parts, ...pending.map(describeItem)].join('\n'),
      verdict: orderSchema,
    }),
  );
  const createMalformedError = (problem: string) =>
    new WorkflowError('malformed', `The work order of ${model} is malformed (${problem}), so no work was started.`);

  const why = toOneLine(verdict.spec, 1000);
  if (verdict.action === 'stop') return { action: 'stop', why };
  const [item, ...alsoCovers] = findNamedItems(verdict.item, pending);
  if (!item) throw createMalformedError('it names none of the items');
  if (verdict.action === 'queue' || verdict.needs_secret)
    return { action: 'queue', item, alsoCovers, why, needsSecret: verdict.needs_secret };

  const skill = verdict.skill.trim().toLowerCase();
  if (!SKILL_NAME.test(skill)) throw createMalformedError('its skill is not a plain name');
  if (why === '') throw createMalformedError('its spec is empty');
  if (verdict.spec.length > MAX_SPEC_CHARS) throw createMalformedError(`its spec is over ${MAX_SPEC_CHARS} characters`);
  const done_when = verdict.done_when.map((condition) => truncateMiddle(condition, 2000)).filter(Boolean);
  return {
    action: 'execute',
    item,
    alsoCovers,
    order: { skill, spec: truncateMiddle(verdict.spec, MAX_SPEC_CHARS), done_when },
  };
}
