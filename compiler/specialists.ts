// Whether a person's words call for a skill other than their intent's general one. This never changes the tier.

import type { Intent } from '../src/core/turn.ts';
import { markCacheable, memoize } from '../src/lib/memoize.ts';
import { findGeneralSkill, findSkill, type Skill, type SkillLibrary } from './skills.ts';
import { findTrigger, mayMatch, type Trigger, tokenizeProse } from './triggers.ts';

interface SpecialistContext {
  /** Absent when the classifier is unsure. */
  intent?: Intent;
  /** The skill that the routing rule names. */
  ruleSkill?: string;
  /** Whether the rules would give this request the same tier under another intent. */
  hasSameTier(intent: Intent): boolean;
}

interface SpecialistMatch {
  skill: Skill;
  reason: string;
}

const SLASH_COMMAND = /^\s*\/(tiergate-)?([\w-]{1,64})(?=\s|$)/;

/** A shipped skill needs the prefix that it is installed under, because `/config` and `/run` are also paths. */
function matchSlashCommand(library: SkillLibrary, prose: string): SpecialistMatch | undefined {
  const [command = '', prefix, name = ''] = SLASH_COMMAND.exec(prose) ?? [];
  const skill = findSkill(library, name);
  return skill && (prefix || skill.added) ? { skill, reason: `"${command.trim()}" names ${skill.id}` } : undefined;
}

function isEligible(library: SkillLibrary, skill: Skill, opensMessage: boolean, context: SpecialistContext): boolean {
  const { intent, ruleSkill, hasSameTier } = context;
  const intents = [skill.intent, ...skill.alsoFor];
  if (ruleSkill) {
    // A rule that names a general skill has settled the intent. One that names any other has settled the skill.
    const settled = findSkill(library, ruleSkill);
    return !skill.anyIntent && intents.some((one) => findGeneralSkill(library, one) === settled);
  }
  if (skill.anyIntent || (intent && intents.includes(intent))) return true;
  if (intent === undefined || intent === 'continue') return opensMessage || skill.alsoFor.length > 0;
  return opensMessage && hasSameTier(skill.intent);
}

interface IndexedTrigger {
  skill: Skill;
  trigger: Trigger;
  order: number;
}

/** By each word that a trigger may begin with. */
const indexTriggers = memoize((library: SkillLibrary) => {
  const index = new Map<string, IndexedTrigger[]>();
  let order = 0;
  for (const skill of library.skills.values()) {
    for (const trigger of skill.triggers) {
      const entry = { skill, trigger, order: order++ };
      for (const word of trigger.slots[0]?.words ?? []) {
        const entries = index.get(word) ?? [];
        entries.push(entry);
        index.set(word, entries);
      }
    }
  }
  return index;
});

/** `prose` is in lower case, without fenced code. The user's own skills come first, then the earliest trigger. */
export function findSpecialist(
  library: SkillLibrary,
  prose: string,
  context: SpecialistContext,
): SpecialistMatch | undefined {
  const named = matchSlashCommand(library, prose);
  if (named) return named;

  const words = tokenizeProse(prose);
  const keys = new Set(words.map(({ key }) => key));
  const hits: { skill: Skill; at: number; quote: string }[] = [];
  const index = indexTriggers(markCacheable(library));
  const candidates = new Set<IndexedTrigger>();
  for (const key of keys) {
    for (const entry of index.get(key) ?? []) if (mayMatch(entry.trigger, keys)) candidates.add(entry);
  }
  for (const { skill, trigger } of [...candidates].sort((a, b) => a.order - b.order)) {
    const hit = findTrigger(trigger, words);
    if (hit && isEligible(library, skill, words[hit.at]?.opensMessage === true, context)) hits.push({ skill, ...hit });
  }
  const [best] = hits.sort((a, b) => Number(b.skill.added) - Number(a.skill.added) || a.at - b.at);
  return best && { skill: best.skill, reason: `"${best.quote}" triggers ${best.skill.id}` };
}
