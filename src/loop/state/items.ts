// A work item, from the moment that triage finds it. Its state is its journal entry's topic, so one write changes it.
import { randomBytes } from 'node:crypto';
import { scrubCommandLine } from '../../lib/secrets/commands.ts';
import { createScrubber } from '../../lib/secrets/scrub.ts';
import { DAY_MS } from '../../lib/time.ts';
import { openJournal, type WorkspaceStore } from './journals.ts';

/**
 * State     Becomes
 * pending   working; or by Fable's decision waiting or dropped
 * working   shipping or waiting; pending after a first failure, or if it is interrupted
 * waiting   by a person's act: shipping, pending, rejected, merged or dropped; working, if it is `cutOff`
 * shipping  shipped; waiting if that fails or is interrupted
 * shipped   merged or dropped, once a person has dealt with its branch
 *
 * `working` and `shipping` belong to a living process. The last four expire as records do.
 */
export type ItemState = 'pending' | 'working' | 'waiting' | 'shipping' | 'shipped' | 'merged' | 'rejected' | 'dropped';

export const WEEK_MS = 7 * DAY_MS;
const ACTIVE_STATES: ItemState[] = ['working', 'shipping'];
const FINAL_STATES: ItemState[] = ['shipped', 'merged', 'rejected', 'dropped'];

export interface WorkOrder {
  skill: string;
  spec: string;
  done_when: string[];
}

export interface WorkFailure {
  reason: string;
  /** The end of what a command printed. */
  detail?: string;
  /** No check gave a verdict: `setup` failed, a program could not be started, or it lacked a variable or a port. */
  cannotRun?: boolean;
}

export interface WorkItem {
  id: string;
  text: string;
  state: ItemState;
  /** When it came into this state. */
  at: number;
  /** Why it is in this state. */
  reason: string;
  failures: (WorkFailure & { at: number })[];
  /** How many of the failures no longer count, because a person asked for a retry. */
  forgiven?: number;
  /** The command that made it, if not `tick`. */
  by?: 'ratchet' | 'spar' | 'redteam heal';
  /** The fingerprint of the scanner's finding that it is to fix. */
  finding?: string;
  /** The commit of a breaker's failing test, and the files that hold it. */
  test?: { commit: string; files: string[] };
  /** It was interrupted after its failing test was written, and waits for the next run of `by` to finish it. */
  cutOff?: boolean;
  /** How often the conduct stage has failed while this was one of several items offered to it. */
  sharedFaults?: number;
  order?: WorkOrder;
  /** The commit that the order is for, and the branch that was checked out then. */
  base?: string;
  onto?: string;
  /** The commit that holds the work, and its branch. */
  commit?: string;
  branch?: string;
  /** How many times a worker has been started on it. */
  tries?: number;
  /** Reasons why this commit needs review even if it passes every check. */
  holds?: string[];
  /** Only in items that 0.1.0 stored: the user's branches that its worker harmed. Such work never ships by itself. */
  harm?: string[];
  /** Set only once the commit has passed every check. Nothing ships without it. */
  passed?: { gate: string[]; changedLines: number; verifier?: { model: string; reason: string } };
}

const openItemJournal = (workspaceStore: WorkspaceStore) => openJournal<WorkItem>(workspaceStore, 'loop-items');

const scrub = createScrubber();

/** These fields quote the settings' commands, which may hold a password. */
function scrubItem({ text, reason, failures, passed, ...item }: WorkItem): WorkItem {
  return {
    ...item,
    text: scrub(text),
    reason: scrub(reason),
    failures: failures.map((failure) => ({ ...failure, reason: scrub(failure.reason) })),
    passed: passed && { ...passed, gate: passed.gate.map(scrubCommandLine) },
  };
}

function toJournalEntry(workspaceStore: WorkspaceStore, item: WorkItem) {
  const { id, state } = item;
  return openItemJournal(workspaceStore).entry(id, scrubItem(item), {
    topic: state,
    open: ACTIVE_STATES.includes(state),
    lasting: !FINAL_STATES.includes(state),
  });
}

export function createItem(text: string): WorkItem {
  return { id: randomBytes(4).toString('hex'), text, state: 'pending', at: Date.now(), reason: '', failures: [] };
}

/** Stores the item with these changes, and returns it so. */
export async function saveItem(
  workspaceStore: WorkspaceStore,
  item: WorkItem,
  changes: Partial<WorkItem> = {},
): Promise<WorkItem> {
  const saved = { ...item, ...changes, at: Date.now() };
  await openItemJournal(workspaceStore).save(toJournalEntry(workspaceStore, saved));
  return saved;
}

/** As `saveItem`, but only if the stored state is still `item.state`. If two processes race, one gets undefined. */
export async function claimItem(
  workspaceStore: WorkspaceStore,
  item: WorkItem,
  changes: Partial<WorkItem>,
): Promise<WorkItem | undefined> {
  let taken: WorkItem | undefined;
  await openItemJournal(workspaceStore).admit([{ run: item.id }], ([found]) => {
    const stored = found?.[0];
    taken = stored?.value.state === item.state ? { ...stored.value, ...changes, at: Date.now() } : undefined;
    return taken ? toJournalEntry(workspaceStore, taken) : (stored ?? toJournalEntry(workspaceStore, item));
  });
  return taken;
}

/** Oldest first. With a limit, the newest of them. */
export async function listItems(
  workspaceStore: WorkspaceStore,
  state?: ItemState,
  limit?: number,
): Promise<WorkItem[]> {
  return (await openItemJournal(workspaceStore).entries({ topic: state, limit })).map(({ value }) => value).reverse();
}

export async function loadItem(workspaceStore: WorkspaceStore, id: string): Promise<WorkItem | undefined> {
  return (await openItemJournal(workspaceStore).entries({ run: id }))[0]?.value;
}

/** The items whose process died while it worked on them. */
export async function listAbandonedItems(workspaceStore: WorkspaceStore): Promise<WorkItem[]> {
  const owned = await Promise.all(ACTIVE_STATES.map((topic) => openItemJournal(workspaceStore).entries({ topic })));
  return owned.flat().flatMap(({ open, value }) => (open ? [] : value));
}

/** A row of `queue --json`. */
export function toQueueRow({ id, text, reason, branch, order, at }: WorkItem) {
  return {
    id,
    item: text,
    reason,
    branch: branch ?? null,
    skill: order?.skill ?? null,
    at: new Date(at).toISOString(),
  };
}
