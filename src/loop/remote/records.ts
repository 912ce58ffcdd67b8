// The records of remote workers and their jobs. An entry is open for as long as its writer lives, which is how each
// side learns that the other was killed.
import { VERSION } from '../../lib/package.ts';
import type { JournalEntry, Store } from '../../store/store.ts';
import type { LoopContext } from '../context.ts';
import { openJournal } from '../state/journals.ts';

export interface RemoteWorker {
  name: string;
  version: string;
  /** How many jobs it runs at once. */
  slots: number;
}

export type JobEnding = 'done' | 'failed' | 'cancelled' | 'declined' | 'lost' | 'withdrawn';

/** The sender writes this. */
interface JobRecord {
  kind: 'work' | 'trial';
  title: string;
  workspace: string;
  ending?: JobEnding;
}

/** The worker that took the job writes this. */
interface JobLog {
  worker: string;
  lines: string[];
}

export const openWorkerJournal = (store: Store) =>
  openJournal<RemoteWorker>({ store, workspace: '' }, 'remote-workers');
export const openJobJournal = (store: Store) => openJournal<JobRecord>({ store, workspace: '' }, 'remote-jobs');
export const openLogJournal = (store: Store) => openJournal<JobLog>({ store, workspace: '' }, 'remote-logs');

export async function listLiveWorkers(store: Store): Promise<RemoteWorker[]> {
  return (await openWorkerJournal(store).entries({})).flatMap(({ open, value }) => (open ? value : []));
}

/** How many jobs the live workers of this version can run at once. */
export async function countSlots({ services: { config, store } }: LoopContext): Promise<number> {
  const workers = 'url' in config.store ? await listLiveWorkers(store) : [];
  return workers.reduce((sum, { version, slots }) => sum + (version === VERSION ? slots : 0), 0);
}

export async function loadJobLog(store: Store, id: string): Promise<JournalEntry<JobLog> | undefined> {
  return (await openLogJournal(store).entries({ run: id }))[0];
}

/** A row of `worker list --json`, with the job's log. */
export async function describeJob(store: Store, { run: id, at, open, value }: JournalEntry<JobRecord>) {
  const { ending, ...job } = value;
  const log = await loadJobLog(store, id);
  const state = ending ?? (open ? (log ? 'running' : 'queued') : 'abandoned');
  const row = { id, state, ...job, worker: log?.value.worker ?? null, at: new Date(at).toISOString() };
  return { row, lines: log?.value.lines ?? [] };
}
