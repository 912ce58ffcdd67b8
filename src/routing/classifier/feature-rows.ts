// Finds a feature's row among the model's sorted names.

export type FeatureRows = Pick<Map<string, number>, 'get' | 'has'> & { keys(): Iterable<string> };

function bisect(sorted: string[], name: string): number | undefined {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((sorted[middle] ?? '') < name) low = middle + 1;
    else high = middle;
  }
  return sorted[low] === name ? low : undefined;
}

/** FNV-1a. */
function hashOf(name: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < name.length; at++) hash = Math.imul(hash ^ name.charCodeAt(at), 0x01000193);
  return hash;
}

/**
 * A hash table in one array, each slot a hash and its row plus one. A Map is several times slower here: a message has
 * a thousand features, most of them unknown, and for each it follows pointers into memory that is no longer cached.
 */
function indexOf(names: string[]): (name: string) => number | undefined {
  const mask = 2 ** Math.ceil(Math.log2(2 * names.length + 1)) - 1;
  const table = new Int32Array(2 * (mask + 1));

  /** The slot that holds this name, or the empty one that would. */
  function slotOf(name: string, hash: number): number {
    for (let slot = hash & mask; ; slot = (slot + 1) & mask) {
      const row = table[2 * slot + 1];
      if (!row || (table[2 * slot] === hash && names[row - 1] === name)) return 2 * slot;
    }
  }

  names.forEach((name, row) => {
    const hash = hashOf(name);
    table.set([hash, row + 1], slotOf(name, hash));
  });
  return (name) => {
    const row = table[slotOf(name, hashOf(name)) + 1];
    return row ? row - 1 : undefined;
  };
}

/** An index pays only after about as many look-ups as it has entries, which one short text never comes near. */
export function rowsOf(sorted: string[]): FeatureRows {
  let find: ReturnType<typeof indexOf> | undefined;
  let lookUps = 0;
  function get(name: string): number | undefined {
    if (!find && ++lookUps > sorted.length) find = indexOf(sorted);
    return find ? find(name) : bisect(sorted, name);
  }
  return { get, has: (name) => get(name) !== undefined, keys: () => sorted };
}
