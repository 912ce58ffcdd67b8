// The loop's journals. Their names are stored, so they never change.
import { digest } from '../../lib/hash.ts';
import type { JournalEntry, Store } from '../../store/store.ts';

type LoopJournalName =
  | 'loop-ticks'
  | 'loop-seen'
  | 'loop-items'
  | 'loop-trust'
  | 'loop-goals'
  | 'loop-goal-runs'
  | 'loop-ratchets'
  | 'loop-wakes';

/** A workspace in a store, which is all that reading needs. */
export interface WorkspaceStore {
  store: Store;
  workspace: string;
}

export function toWorkspaceStore({
  services,
  workspace,
}: {
  services: { store: Store };
  workspace: string;
}): WorkspaceStore {
  return { store: services.store, workspace };
}

/** One journal, whose entries have names that need be unique only within it. */
export function openJournal<T>({ store, workspace }: WorkspaceStore, book: LoopJournalName | 'loop-workspaces') {
  return {
    ...store.journal<T>(workspace, book),
    /** By default an entry outlasts `store.retentionDays`. It can be found by its name, as its `run`. */
    entry: (name: string, value: T, rest: Partial<JournalEntry<T>> = {}): JournalEntry<T> => ({
      id: `${book}/${digest(workspace, name)}`,
      at: Date.now(),
      topic: '',
      run: name,
      open: false,
      lasting: true,
      value,
      ...rest,
    }),
  };
}

const openWorkspaceJournal = (store: Store) => openJournal<string>({ store, workspace: '' }, 'loop-workspaces');

/** Call it before a workspace's journals get anything that the dashboard should show. */
export function registerWorkspace({ store, workspace }: WorkspaceStore): Promise<void> {
  const book = openWorkspaceJournal(store);
  return book.save(book.entry(workspace, workspace));
}

export async function listRegisteredWorkspaces(store: Store): Promise<string[]> {
  return (await openWorkspaceJournal(store).entries({})).map(({ value }) => value).sort();
}
