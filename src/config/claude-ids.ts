// What the id of a Claude model says about it.
import type { Tier } from '../core/model.ts';

const FAMILY_TIERS = new Map<string, Tier>([
  ['fable', 'fable'],
  ['opus', 'opus'],
  ['sonnet', 'sonnet'],
  ['haiku', 'cheap'],
]);

export function isClaude(id: string): boolean {
  return id.startsWith('claude-') && !/^claude-auto\b/.test(id);
}

export function getFamilyTier(id: string): Tier | undefined {
  return isClaude(id) ? FAMILY_TIERS.get(/\b(fable|opus|sonnet|haiku)\b/.exec(id)?.[1] ?? '') : undefined;
}

/** Whether an id has the form of a real one, as opposed to a typo such as `claude-opus-5.6`. */
export function isWellFormed(id: string): boolean {
  return getFamilyTier(id) !== undefined && /^claude-[a-z]+(-\d+){1,3}$/.test(id);
}

/** Of the listed ids (newest first), the one that an unlisted Claude model most resembles. */
export function findNearestClaude(id: string, listed: string[]): string | undefined {
  if (!isClaude(id)) return undefined;
  const undated = id.replace(/-\d{8}$/, '');
  const tier = getFamilyTier(id) ?? 'fable';
  return listed.includes(undated) ? undated : listed.find((other) => getFamilyTier(other) === tier);
}

/** Whether an unlisted id is of an earlier version than `nearest`. A date is no part of the version. */
export function isOlder(id: string, nearest: string): boolean {
  const version = (name: string) => (name.match(/\b\d{1,3}\b/g) ?? []).map((part) => part.padStart(3, '0')).join('.');
  return getFamilyTier(id) === getFamilyTier(nearest) && version(id) < version(nearest);
}
