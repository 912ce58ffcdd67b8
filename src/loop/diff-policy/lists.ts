export function groupBy<T>(items: T[], keyOf: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

/** The items that have no match in `others`. Each of `others` matches at most one item. */
export function subtract<T>(items: T[], others: T[], keyOf: (item: T) => string = String): T[] {
  const spare = groupBy(others, keyOf);
  return items.filter((item) => spare.get(keyOf(item))?.pop() === undefined);
}

/** Whether `whole` has all the items of `part`, in the same order. */
export function isSubsequence(part: string[], whole: string[]): boolean {
  return whole.reduce((found, item) => found + Number(item === part[found]), 0) === part.length;
}
