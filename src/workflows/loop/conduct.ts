// Fable picks one item, and writes the order that a worker follows.
import { z } from 'zod';
import { advise } from '../adviser/loop.ts';
import { WorkflowError } from '../desk.ts';
import { promptNamed, tagged } from '../prompts.ts';
import { shelfOf } from './books.ts';
import { inClone } from './clone.ts';
import type { Item, WorkOrder } from './items.ts';
import type { Loop } from './loop.ts';
import { NEWS_OWNER } from './news.ts';
import { bothEnds, oneLine } from './text.ts';
import { knownList } from './triage.ts';
import { SKILL_NAME, trustIn } from './trust.ts';

const MOST_SPEC_CHARS = 20_000;

const orderShape = z.object({
  action: z.enum(['execute', 'queue', 'stop']),
  item: z.string(),
  skill: z.string(),
  spec: z.string(),
  done_when: z.array(z.string()),
  needs_secret: z.boolean().default(false),
});

export type Ruling =
  | { action: 'stop'; why: string }
  | { action: 'queue'; item: Item; alsoCovers: Item[]; why: string; needsSecret: boolean }
  | { action: 'execute'; item: Item; alsoCovers: Item[]; order: WorkOrder };

function describeItem({ id, text, failures }: Item): string {
  const tries = failures.map(({ reason, detail }) => tagged('failed-attempt', `${reason}\n${detail ?? ''}`.trim()));
  return tagged('item', [`${id}: ${text}`, ...tries].join('\n'));
}

/** The skills that change code, and any that this workspace has a record for. Their levels would only sway the choice. */
async function skillList(loop: Loop): Promise<string> {
  const { skills } = loop.services.router.skills;
  const shipped = [...skills.values()].filter(({ phase }) => ['executing', 'recovering'].includes(phase));
  const used = (await trustIn(shelfOf(loop))).map(({ skill }) => skill);
  const names = new Set([...shipped.map(({ id }) => id), ...used]);
  return [...names].map((name) => `${name}: ${oneLine(skills.get(name)?.description ?? '', 120)}`).join('\n');
}

function itemsNamed(named: string, pending: Item[]): Item[] {
  if (pending.length === 1) return pending;
  const folded = oneLine(named, 500).toLowerCase();
  return pending.filter(({ id, text }) => folded.includes(id) || text.toLowerCase() === folded);
}

/** Fable reads the commit `base`, on which the worker will start, and not the user's work in progress. */
export async function conduct(loop: Loop, base: string, pending: Item[], news: string, known: Item[]): Promise<Ruling> {
  const { gate, maxChangedLines, protected: guarded } = loop.settings;
  const limits = `gate: ${gate.join('; ')}\nprotected: ${guarded.join(', ')}\nmost changed lines: ${maxChangedLines}`;
  const parts = [tagged('skills', await skillList(loop)), tagged('limits', limits), news, knownList(known)];
  const { verdict, model } = await inClone(loop, NEWS_OWNER, base, (checkout) =>
    advise(loop, {
      checkout,
      stage: 'conduct',
      tier: 'fable',
      effort: 'high',
      system: promptNamed('conduct'),
      ask: [...parts, ...pending.map(describeItem)].join('\n'),
      verdict: orderShape,
    }),
  );
  const malformed = (problem: string) =>
    new WorkflowError('malformed', `The work order of ${model} is malformed (${problem}), so no work was started.`);

  const why = oneLine(verdict.spec, 1000);
  if (verdict.action === 'stop') return { action: 'stop', why };
  const [item, ...alsoCovers] = itemsNamed(verdict.item, pending);
  if (!item) throw malformed('it names none of the items');
  if (verdict.action === 'queue' || verdict.needs_secret)
    return { action: 'queue', item, alsoCovers, why, needsSecret: verdict.needs_secret };

  const skill = verdict.skill.trim().toLowerCase();
  if (!SKILL_NAME.test(skill)) throw malformed('its skill is not a plain name');
  if (why === '') throw malformed('its spec is empty');
  if (verdict.spec.length > MOST_SPEC_CHARS) throw malformed(`its spec is over ${MOST_SPEC_CHARS} characters`);
  const done_when = verdict.done_when.map((condition) => bothEnds(condition, 2000)).filter(Boolean);
  return {
    action: 'execute',
    item,
    alsoCovers,
    order: { skill, spec: bothEnds(verdict.spec, MOST_SPEC_CHARS), done_when },
  };
}
