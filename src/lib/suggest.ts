import { distance as editDistance } from 'fastest-levenshtein';

const MAX_COMPARED = 64;
const MAX_LISTED = 16;

/** A name without its letter case and word separators, so that `daily_usd` and `DailyUsd` both mean `dailyUsd`. */
export function foldName(name: string): string {
  return name.toLowerCase().replace(/[\s_-]/g, '');
}

/** The known name of which `written` is most likely a typo. */
export function findClosest(written: string, known: readonly string[]): string | undefined {
  const word = foldName(written).slice(0, MAX_COMPARED);
  const [best] = known
    .map((name) => ({ name, distance: editDistance(word, foldName(name)) }))
    .filter(({ name, distance }) => distance <= Math.ceil(word.length / 3) || foldName(name).startsWith(word))
    .sort((a, b) => a.distance - b.distance);
  return best?.name;
}

/** A hint for a wrong name: the closest known name, or else all of them if they are few, or else the empty string. */
export function suggest(written: string, known: readonly string[]): string {
  const guess = findClosest(written, known);
  if (guess) return `Did you mean "${guess}"?`;
  return known.length > 0 && known.length <= MAX_LISTED ? `Use one of: ${known.join(', ')}.` : '';
}
