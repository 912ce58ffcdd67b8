// Memoization by object identity: the history cache's interface to the rest of the code.
//
// Agents resend their whole history at every step. The cache (routes/history-cache) returns the same object for a part
// that has not changed, and marks it cacheable. A stage wraps its work on one message in `memoize`, and then does it
// once for each message and not once for each request. For any other object, a memoized function simply runs.
//
// Stages must never mutate an argument or a result, and must return the same object when they change nothing.

import type { EncodedString } from './json-pieces.ts';

/**
 * One function's last result for an object. Most objects have one or two, so a linked list takes far less memory than a
 * Map.
 */
interface Memo {
  slot: number;
  /** The other arguments. `memoizeByItems` stores its one other argument, the items, and the bytes charged for them. */
  first: unknown;
  second: unknown;
  third: unknown;
  result: unknown;
  next?: Memo;
}

/** The part of a body that an object was parsed from, or derived from. */
export interface Origin {
  bytes: number;
  /** Its long strings. */
  strings: EncodedString[];
  /** An earlier request had it too. */
  isReused: boolean;
  /** Reports to the cache that holds the part how many more bytes, or fewer, it now retains. */
  charge?: (bytes: number) => void;
}

interface MemoTable {
  memos?: Memo;
  origin?: Origin;
}

/**
 * A non-enumerable property, which spreading and JSON both skip. A WeakMap this large would slow every garbage
 * collection.
 */
const MEMO_TABLE = Symbol('lasting');
let nextSlot = 0;

function getMemoTable(value: unknown): MemoTable | undefined {
  return (value as { [MEMO_TABLE]?: MemoTable } | null | undefined)?.[MEMO_TABLE];
}

/** Marks an object that will be seen again and never changed. Call it before the object is frozen. */
export function markCacheable<T>(value: T, origin?: Origin): T {
  if (typeof value !== 'object' || !Object.isExtensible(value) || isCacheable(value)) return value;
  return Object.defineProperty(value, MEMO_TABLE, { value: { memos: undefined, origin } });
}

export function getOrigin(value: unknown): Origin | undefined {
  return getMemoTable(value)?.origin;
}

export function isCacheable(value: unknown): boolean {
  return getMemoTable(value) !== undefined;
}

/**
 * Marks a value that was derived from `source`, if that is cacheable. Needed only for values nested in a memoized
 * result.
 */
export function inheritCacheable<T>(source: object, derived: T): T {
  const table = getMemoTable(source);
  return table ? markCacheable(derived, table.origin) : derived;
}

/** Charges the cache for a result that is far larger than its subject, whose size is otherwise all that counts. */
export function chargeCacheBytes(subject: object, bytes: () => number): void {
  getOrigin(subject)?.charge?.(bytes());
}

function findMemo({ memos }: MemoTable, slot: number): Memo | undefined {
  let memo = memos;
  while (memo && memo.slot !== slot) memo = memo.next;
  return memo;
}

function saveMemo(table: MemoTable, earlier: Memo | undefined, memo: Memo): void {
  if (earlier) Object.assign(earlier, memo, { next: earlier.next });
  else table.memos = memo;
}

type Memoizer = <Subject extends object, Others extends [unknown?, unknown?, unknown?], Result>(
  compute: (subject: Subject, ...others: Others) => Result,
) => (subject: Subject, ...others: Others) => Result;

function createMemoizer(marksResult: boolean): Memoizer {
  const wrap = (compute: (subject: object, ...others: unknown[]) => unknown): typeof compute => {
    const slot = nextSlot++;
    // This runs for every message in every stage, so the arguments are named and not gathered in a list.
    return (subject, first, second, third) => {
      const table = getMemoTable(subject);
      const memo = table && findMemo(table, slot);
      if (memo && memo.first === first && memo.second === second && memo.third === third) return memo.result;
      const result = compute(subject, first, second, third);
      if (!table) return result;
      saveMemo(table, memo, { slot, first, second, third, result, next: table.memos });
      return marksResult ? markCacheable(result, table.origin) : result;
    };
  };
  return wrap as Memoizer;
}

/**
 * Wraps `compute` so that, for a cacheable subject, it runs again only if another argument is not identical to the last
 * call's. The result is then cacheable too, and is shared with later requests.
 */
export const memoize = createMemoizer(true);

/** Like `memoize`, for a result that no later stage memoizes on. Marking it would cost more than most such work does. */
export const memoizeFinal = createMemoizer(false);

export function isSameList(list: unknown[], other: unknown): boolean {
  return Array.isArray(other) && other.length === list.length && list.every((item, index) => item === other[index]);
}

/** Each string in a value is compared with all of its origin's, so their number is bounded. */
const MAX_JOINED_STRINGS = 64;

function joinOrigins(items: object[], first: Origin): Origin {
  const origins = items.flatMap((item) => getOrigin(item) ?? []);
  return {
    bytes: origins.reduce((sum, { bytes }) => sum + bytes, 0),
    strings: origins.flatMap(({ strings }) => strings).slice(0, MAX_JOINED_STRINGS),
    get isReused() {
      return first.isReused;
    },
    charge: first.charge,
  };
}

/** Like `memoize`, for a list that is rebuilt on every request from cacheable items. It takes one other argument. */
export function memoizeByItems<Item extends object, Other, Result>(
  compute: (list: Item[], other: Other) => Result,
): (list: Item[], other: Other) => Result {
  const slot = nextSlot++;
  return (list, other) => {
    const table = getMemoTable(list[0]);
    const memo = table && findMemo(table, slot);
    if (memo && memo.first === other && isSameList(list, memo.second)) return memo.result as Result;
    const result = compute(list, other);
    if (!table || !list.every(isCacheable)) return result;
    const first = table.origin;
    const origin = first && list.length > 1 ? joinOrigins(list, first) : first;
    // The memo is stored on the first item and retains the others, so the first is charged for them.
    const bytes = (origin?.bytes ?? 0) - (first?.bytes ?? 0);
    first?.charge?.(bytes - Number(memo?.third ?? 0));
    saveMemo(table, memo, { slot, first: other, second: [...list], third: bytes, result, next: table.memos });
    return markCacheable(result, origin);
  };
}
