// The loop's journals. Their names are stored, so they must never change.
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
  | 'loop-wakes'
  | 'remote-workers'
  | 'remote-jobs'
  | 'remote-logs'
  | 'trials'
  | 'trial-locks'
  | 'trial-checks'
  | 'trial-runs';

/** One workspace's part of a store. It is all that is needed to read the loop's state. */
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

/** Opens a journal. Its entries' names need only be unique within it. */
export function openJournal<T>({ store, workspace }: WorkspaceStore, journal: LoopJournalName | 'loop-workspaces') {
  return {
    ...store.journal<T>(workspace, journal),
    /** Makes an entry, which by default is exempt from `store.retentionDays`. Query by `run` to find it by its name. */
    entry: (name: string, value: T, rest: Partial<JournalEntry<T>> = {}): JournalEntry<T> => ({
      id: `${journal}/${digest(workspace, name)}`,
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

/** Lists the workspace for the dashboard. Call it before saving anything that the dashboard should show. */
export function registerWorkspace({ store, workspace }: WorkspaceStore): Promise<void> {
  const journal = openWorkspaceJournal(store);
  return journal.save(journal.entry(workspace, workspace));
}

export async function listRegisteredWorkspaces(store: Store): Promise<string[]> {
  return (await openWorkspaceJournal(store).entries({})).map(({ value }) => value).sort();
}
