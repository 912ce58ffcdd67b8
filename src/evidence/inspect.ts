// Brings a workspace's state up to date with its working tree. Whoever asks whether work is verified comes through here.
import { isDeepStrictEqual } from 'node:util';
import type { CheckContent, Coverage, TreeRecord, WorkEvent, WorkState } from '../core/work.ts';
import type { Store } from '../store/store.ts';
import { assessTree } from './coverage/in-tree.ts';
import { findLostTest, recordChangedTests } from './coverage/losses.ts';
import { readWork } from './journal.ts';
import { reduce } from './reduce.ts';
import type { Runners } from './shell/read.ts';
import { failures, mayFinish, NO_WORK } from './state.ts';
import {
  findChangeDuring,
  findOutputs,
  findWritesSince,
  isEditedOutput,
  listDataWrittenDuring,
  type PendingCheck,
} from './tree/during-check.ts';
import { isOnThisMachine, readTree } from './tree/read.ts';
import { fingerprintTree, shortHash, type WorkingTree } from './tree/tree.ts';

const MAX_LISTED_FILES = 200;
const MAX_OUTPUTS = 100;
const TRIES = 3;

export type TreeEvent = Extract<WorkEvent, { type: 'tree' }>;

export interface TreeQuery {
  runners: Runners;
  workspace: string;
  state: WorkState;
  /** The agent whose commands ran just before this moment. A change that nobody reported is then its own. */
  after?: { at: number; by?: string; subagent?: string };
}

/** Resolves to undefined if the tree cannot be read. */
export type ReadTreeEvent = (query: TreeQuery) => Promise<TreeEvent | undefined>;

export interface Inspection extends Omit<TreeQuery, 'state'> {
  store: Store;
  /** By default, the tree is read in this process. */
  read?: ReadTreeEvent;
}

export interface InspectedWork {
  state: WorkState;
  /** Whether the working tree was read just now. If not, the verdict rests on traffic alone. */
  sawTree: boolean;
}

function listOutputs(root: string, { tree, edits }: WorkState): string[] {
  return (tree?.outputs ?? []).filter((output) => !isEditedOutput(root, output, edits));
}

function dropOutputs(tree: WorkingTree, outputs: string[]): void {
  const isOutput = (path: string) =>
    outputs.some((output) => (output.endsWith('/') ? path.startsWith(output) : path === output));
  for (const path of outputs.length > 0 ? tree.untracked : []) {
    if (isOutput(path)) for (const paths of [tree.files, tree.changed, tree.untracked]) paths.delete(path);
  }
}

/** The files in which two readings are known to differ. */
function listDifferences(last: TreeRecord | undefined, tree: WorkingTree, now: TreeRecord): string[] {
  if (!last) return [];
  const earlier = Object.keys(last.changed).filter((path) => last.changed[path] !== shortHash(tree, path));
  const added = Object.keys(now.changed).filter((path) => !Object.hasOwn(last.changed, path));
  return [...earlier, ...added].sort();
}

async function describeTree(state: WorkState, tree: WorkingTree, askedAt: number): Promise<TreeEvent> {
  const { edits, tree: last } = state;
  const pending = state.checks.filter((check): check is PendingCheck => check.pending !== undefined);
  const since = Math.min(...pending.map((check) => check.pending.from));
  // The times are read after the contents, so that a write in between voids the check and is not taken for its content.
  const writes = pending.length > 0 ? await findWritesSince(tree, since) : { files: new Map(), folders: new Map() };
  const written = pending.flatMap((check) => findOutputs(check, tree, writes, edits));
  const outputs = [...new Set([...listOutputs(tree.root, state), ...written])].slice(-MAX_OUTPUTS);
  dropOutputs(tree, written);

  const fingerprint = await fingerprintTree(tree);
  const checks = pending.map((check): CheckContent => {
    const changedFile = findChangeDuring(check, { tree, fingerprint, writes }, edits, last);
    return { name: check.name, at: check.at, ...(changedFile === undefined ? { fingerprint } : { changedFile }) };
  });
  const listed = [...tree.changed].sort().slice(0, MAX_LISTED_FILES);
  const hasFailed = pending.some(({ kind, result }) => kind === 'test' && result === 'fail');
  const record: TreeRecord = {
    ...{ fingerprint, askedAt, readAt: Date.now(), base: tree.base, head: tree.head, outputs },
    changed: Object.fromEntries(listed.map((path) => [path, shortHash(tree, path)])),
    writtenDuringCheck:
      pending.length > 0
        ? pending.flatMap((check) => listDataWrittenDuring(check, writes)).slice(0, MAX_OUTPUTS)
        : last?.writtenDuringCheck,
    more: tree.changed.size - listed.length,
    testsAtFailure: hasFailed ? { ...recordChangedTests(tree), ...last?.testsAtFailure } : last?.testsAtFailure,
  };
  return { type: 'tree', tree: record, files: listDifferences(last, tree, record), checks, at: record.readAt };
}

/** Once finished work has been committed, the next change is measured from that commit. */
async function readTreeForTask(workspace: string, state: WorkState): Promise<WorkingTree | undefined> {
  const last = state.tree;
  const outputs = listOutputs(workspace, state);
  const tree = await readTree(workspace, last?.base, outputs);
  const isFinished = mayFinish(state) || (state.edits.length === 0 && failures(state).length === 0);
  if (!tree || !last || last.head === last.base || !isFinished) return tree;
  return (await fingerprintTree(tree)) === last.fingerprint ? tree : readTree(workspace, last.head, outputs);
}

/** Whether the failures have gone while the tests that were there at the time have not. */
async function isFailureSettled(state: WorkState, { level }: Coverage, tree: WorkingTree): Promise<boolean> {
  const atFailure = state.tree?.testsAtFailure;
  if (!atFailure || level === 'none' || failures(state).length > 0) return false;
  return level === 'full' || (await findLostTest(tree, atFailure)) === undefined;
}

export async function readTreeEvent({ runners, workspace, state, after }: TreeQuery): Promise<TreeEvent | undefined> {
  const askedAt = after?.at ?? Date.now();
  const tree = await readTreeForTask(workspace, state);
  if (!tree) return undefined;
  const event = { ...(await describeTree(state, tree, askedAt)), by: after?.by, subagent: after?.subagent };
  const next = reduce(state, event);
  const isJudged =
    event.tree.fingerprint === state.tree?.fingerprint && state.coverage?.generation === next.mutationGeneration;
  const coverage = isJudged && state.coverage ? state.coverage : await assessTree(runners, next, tree);
  const isSettled = await isFailureSettled(next, coverage, tree);
  return { ...event, coverage, tree: isSettled ? { ...event.tree, testsAtFailure: undefined } : event.tree };
}

function isNews(state: WorkState, next: WorkState): boolean {
  const essence = ({ tree, coverage, checks }: WorkState) =>
    JSON.stringify([tree?.fingerprint, tree?.head, coverage, checks]);
  return essence(state) !== essence(next);
}

/** Adds the event, unless an edit, a result or another reading has come in since `seen` was read. */
async function recordIfUnchanged(
  { store, workspace }: Inspection,
  seen: WorkState,
  event: TreeEvent,
): Promise<WorkState | undefined> {
  const basis = ({ mutationGeneration, checks, tree }: WorkState) => [mutationGeneration, checks, tree?.readAt];
  let isUnchanged = false;
  const state = await store.addWork(workspace, [event], (stored = NO_WORK) => {
    isUnchanged = isDeepStrictEqual(basis(stored), basis(seen));
    return isUnchanged ? reduce(stored, event) : stored;
  });
  return isUnchanged ? state : undefined;
}

export async function inspectWork(inspection: Inspection): Promise<InspectedWork> {
  const { store, runners, workspace, after, read = readTreeEvent } = inspection;
  for (let tries = 1; ; tries++) {
    const state = await readWork(store, workspace);
    const event = isOnThisMachine(workspace) ? await read({ runners, workspace, state, after }) : undefined;
    if (!event) return { state: withoutTree(state), sawTree: false };
    const next = reduce(state, event);
    // Merely looking does not reopen completed work on record, so that `lint` can still say that its proof is gone.
    const reopens = state.phase === 'complete' && next.phase !== 'complete' && event.checks.length === 0;
    if (!isNews(state, next) || reopens || tries > TRIES) return { state: next, sawTree: true };
    const recorded = await recordIfUnchanged(inspection, state, event);
    if (recorded) return { state: recorded, sawTree: true };
  }
}

/** A tree that was once read, and cannot be now, may have changed in any way. */
export function withoutTree(state: WorkState): WorkState {
  if (!state.tree) return state;
  const missing = "the workspace's files cannot be read from here";
  return { ...state, coverage: { level: 'none', missing, generation: state.mutationGeneration } };
}
