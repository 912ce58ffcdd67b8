/** The items that have no match in `others`. Each of `others` matches at most one item. */
export function subtract<T>(items: T[], others: T[], toKey: (item: T) => string = String): T[] {
  const unmatched = new Map<string, number>();
  for (const key of others.map((other) => toKey(other))) unmatched.set(key, (unmatched.get(key) ?? 0) + 1);
  return items.filter((item) => {
    const key = toKey(item);
    const count = unmatched.get(key) ?? 0;
    unmatched.set(key, count - 1);
    return count <= 0;
  });
}

/** Whether `whole` has all the items of `part`, in the same order. */
export function isSubsequence(part: string[], whole: string[]): boolean {
  return whole.reduce((found, item) => found + Number(item === part[found]), 0) === part.length;
}
