// Agents send their whole history again at every step. The parts that are kept from one request to the next (see
// routes/history-cache/part-cache.ts) are marked as lasting, and what a pure function makes of a lasting object is worked out only once.

/** One function's last result. Most objects have one or two, and a chain takes far less memory than a table. */
interface Memo {
  slot: number;
  /** Its other arguments. For a list: the one other, the items, and the bytes charged for them. */
  first: unknown;
  second: unknown;
  third: unknown;
  result: unknown;
  next?: Memo;
}

interface MemoTable {
  memos?: Memo;
  /** Tells whoever keeps the object, or the one that it was made from, that it holds this many bytes more, or less. */
  charge?: (bytes: number) => void;
}

/** A property that neither a copy nor JSON takes along. A WeakMap this large would slow every garbage collection. */
const MEMO_TABLE = Symbol('lasting');
let nextSlot = 0;

function getMemoTable(value: unknown): MemoTable | undefined {
  return (value as { [MEMO_TABLE]?: MemoTable } | null | undefined)?.[MEMO_TABLE];
}

/** Marks an object that will be seen again, and that nothing will change. It must not be frozen yet. */
export function markCacheable<T>(value: T, charge?: MemoTable['charge']): T {
  if (!Object.isExtensible(value) || isCacheable(value)) return value;
  return Object.defineProperty(value, MEMO_TABLE, { value: { memos: undefined, charge } });
}

export function isCacheable(value: unknown): boolean {
  return getMemoTable(value) !== undefined;
}

/** Marks what was made from `source`, if that is lasting. */
export function inheritCacheable<T>(source: object, made: T): T {
  const known = getMemoTable(source);
  return known ? markCacheable(made, known.charge) : made;
}

/** For a memo that holds far more than its subject, which is otherwise the measure of it. */
export function chargeCacheBytes(subject: object, bytes: () => number): void {
  getMemoTable(subject)?.charge?.(bytes());
}

function findMemo({ memos }: MemoTable, slot: number): Memo | undefined {
  let memo = memos;
  while (memo && memo.slot !== slot) memo = memo.next;
  return memo;
}

function saveMemo(known: MemoTable, memo: Memo): void {
  const earlier = findMemo(known, memo.slot);
  if (earlier) Object.assign(earlier, memo, { next: earlier.next });
  else known.memos = memo;
  markCacheable(memo.result, known.charge);
}

/**
 * `compute`, which for a lasting subject is run again only when its other arguments are not the very ones of last time.
 * Its result is then lasting too, and is shared by later requests.
 */
export function memoize<Subject extends object, Others extends [unknown?, unknown?, unknown?], Result>(
  compute: (subject: Subject, ...others: Others) => Result,
): (subject: Subject, ...others: Others) => Result;
// This runs for every message in every stage, so the arguments are named and not gathered in a list.
export function memoize(compute: (subject: object, ...others: unknown[]) => unknown): typeof compute {
  const slot = nextSlot++;
  return (subject, first, second, third) => {
    const known = getMemoTable(subject);
    const memo = known && findMemo(known, slot);
    if (memo && memo.first === first && memo.second === second && memo.third === third) return memo.result;
    const result = compute(subject, first, second, third);
    if (known) saveMemo(known, { slot, first, second, third, result, next: known.memos });
    return result;
  };
}

function isSameList(list: unknown[], other: unknown): boolean {
  return Array.isArray(other) && other.length === list.length && list.every((item, index) => item === other[index]);
}

/** The same for a list that is new each time, but whose items are all lasting. It takes one other argument. */
export function memoizeByItems<Item extends object, Other, Result>(
  compute: (list: Item[], other: Other) => Result,
): (list: Item[], other: Other) => Result {
  const slot = nextSlot++;
  return (list, other) => {
    const known = getMemoTable(list[0]);
    const memo = known && findMemo(known, slot);
    if (memo && memo.first === other && isSameList(list, memo.second)) return memo.result as Result;
    const result = compute(list, other);
    if (!known || !list.every(isCacheable)) return result;
    // The memo may outlive the other items' place in the cache. It frees those of the memo that it replaces.
    const bytes = list.length > 1 ? JSON.stringify(list.slice(1)).length : 0;
    known.charge?.(bytes - Number(memo?.third ?? 0));
    saveMemo(known, { slot, first: other, second: [...list], third: bytes, result, next: known.memos });
    return result;
  };
}
