// Each client key has conversation memory and work states of its own, stored under a prefix that no other caller can use.
import type { ConversationMemory } from '../memory/snapshots.ts';
import type { Store } from '../store/store.ts';

/** These names are stored, so they never change. No path or id starts like this, and no key's name holds a slash. */
const KEY_SCOPE_PREFIX = '\0key/';

/** A caller without a key keeps its plain names, unless one imitates a key's. */
function toScopedName(owner: string | undefined, name: string): string {
  return owner === undefined && !name.startsWith(KEY_SCOPE_PREFIX) ? name : `${KEY_SCOPE_PREFIX}${owner ?? ''}/${name}`;
}

export function scopeMemory(owner: string | undefined, memory: ConversationMemory): ConversationMemory {
  const toScopedNames = (keys: string[]) => keys.map((key) => toScopedName(owner, key));
  const toScopedEntries = <T>(pairs: [string, T][]) =>
    pairs.map(([key, value]): [string, T] => [toScopedName(owner, key), value]);
  return {
    snapshots: (keys) => memory.snapshots(toScopedNames(keys)),
    // A text is found by its hash, which only a snapshot in this scope can supply.
    withTexts: memory.withTexts,
    values: (keys) => memory.values(toScopedNames(keys)),
    save: (snapshots, values = []) => memory.save(toScopedEntries(snapshots), toScopedEntries(values)),
    saveIfNew: ([key, snapshot], snapshots, values = []) =>
      memory.saveIfNew([toScopedName(owner, key), snapshot], toScopedEntries(snapshots), toScopedEntries(values)),
  };
}

export function scopeWorkStates(owner: string | undefined, store: Store): Store {
  return {
    ...store,
    workState: (workspace) => store.workState(toScopedName(owner, workspace)),
    async recentWork({ limit }) {
      if (owner === undefined) return store.recentWork({ limit, except: KEY_SCOPE_PREFIX });
      const prefix = toScopedName(owner, '');
      const found = await store.recentWork({ limit, prefix });
      return found.map(({ workspace, state }) => ({ workspace: workspace.slice(prefix.length), state }));
    },
    addWork: (workspace, events, apply) => store.addWork(toScopedName(owner, workspace), events, apply),
  };
}
