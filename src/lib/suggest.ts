const MAX_COMPARED = 64;
const MAX_LISTED = 16;

/** A name without its letter case and word separators, so that `daily_usd` and `DailyUsd` both mean `dailyUsd`. */
export function foldName(name: string): string {
  return name.toLowerCase().replace(/[\s_-]/g, '');
}

function editDistance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, column) => column);
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < b.length; j++) {
      next.push(Math.min((row[j] ?? 0) + (a[i] === b[j] ? 0 : 1), (row[j + 1] ?? 0) + 1, (next[j] ?? 0) + 1));
    }
    row = next;
  }
  return row[b.length] ?? 0;
}

/** The known name that `written` is most likely a slip for. */
export function findClosest(written: string, known: readonly string[]): string | undefined {
  const word = foldName(written).slice(0, MAX_COMPARED);
  const [best] = known
    .map((name) => ({ name, distance: editDistance(word, foldName(name)) }))
    .filter(({ name, distance }) => distance <= Math.ceil(word.length / 3) || foldName(name).startsWith(word))
    .sort((a, b) => a.distance - b.distance);
  return best?.name;
}

/** A sentence that leads from a wrong name to a right one, or nothing when no name is close and there are many. */
export function suggest(written: string, known: readonly string[]): string {
  const guess = findClosest(written, known);
  if (guess) return `Did you mean "${guess}"?`;
  return known.length > 0 && known.length <= MAX_LISTED ? `Use one of: ${known.join(', ')}.` : '';
}
