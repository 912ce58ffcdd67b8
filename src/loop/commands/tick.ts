// One run of the unattended loop: read the inputs and triage them, then conduct, work, verify and ship each item.

import { WorkflowError } from '../../adviser/context.ts';
import { requireModel } from '../../adviser/model-call.ts';
import { digest } from '../../lib/hash.ts';
import type { LoopContext } from '../context.ts';
import { notifyOncePerDay } from '../notify.ts';
import type { StartingPoint } from '../preflight.ts';
import { type Dispatcher, withDispatcher } from '../remote/dispatch.ts';
import type { RemoteResult } from '../remote/send.ts';
import { isExpectedStop, withFailureAccounting, withResumableItem, withRunLock } from '../run-lock.ts';
import { withoutInterrupt } from '../sandbox/scratch.ts';
import { conduct } from '../stages/conduct.ts';
import { formatInputs, loadSeen, markSeen, readInputs, selectNewInputs, type TriageInput } from '../stages/inputs.ts';
import { askForSecret, concludeItem, failItem, recoverItem, saveCommit } from '../stages/outcome.ts';
import { listTriageModels, triage } from '../stages/triage.ts';
import { verifyWork } from '../stages/verify.ts';
import { buildWorkRequest, startTry, type WorkerAssignment, type WorkerResult, workOnOrder } from '../stages/worker.ts';
import { createItem, listItems, saveItem, WEEK_MS, type WorkItem, type WorkOrder } from '../state/items.ts';
import { toWorkspaceStore } from '../state/journals.ts';
import { toOneLine } from '../truncate.ts';
import { refreshOpenItems } from './queue.ts';

export type TickOutcome = 'nothing-new' | 'quiet' | 'done' | 'capped';

/**
 * After this many, an item is offered to the conduct stage alone. One failure may be chance, and an item that is
 * offered alone cannot be merged with its duplicates.
 */
const MAX_SHARED_FAILURES = 2;

/** Open and recently rejected items, which triage should not report again. */
async function listKnownItems(loop: LoopContext): Promise<WorkItem[]> {
  const rejected = (await listItems(toWorkspaceStore(loop), 'rejected', 20)).filter(
    ({ at }) => at > Date.now() - WEEK_MS,
  );
  return [...rejected, ...(await refreshOpenItems(loop))];
}

/** Records that triage failed on these inputs, and returns whether it had failed on them before. */
async function recordTriageFailure({ services, workspace }: LoopContext, inputs: TriageInput[]): Promise<boolean> {
  const fingerprints = inputs.flatMap(({ key, fingerprint }) => [key, fingerprint]);
  return !(await services.store.firstTime(`loop/${digest(workspace)}/triage/${digest(...fingerprints)}`));
}

/**
 * If triage refuses the inputs, or fails on them twice at a cost, they are queued for a person. Otherwise every tick
 * would pay for them again.
 */
async function triageIntoItems(
  loop: LoopContext,
  inputs: TriageInput[],
  prompt: string,
  known: WorkItem[],
): Promise<void> {
  const workspaceStore = toWorkspaceStore(loop);
  const open = new Set(known.flatMap(({ state, text }) => (state === 'rejected' ? [] : text)));
  const spent = loop.spent();
  try {
    const found = await triage(loop, prompt, known);
    for (const text of found) if (!open.has(text)) await saveItem(workspaceStore, createItem(text));
  } catch (error) {
    if (!(error instanceof WorkflowError) || isExpectedStop(error)) throw error;
    if (error.failure !== 'refused') {
      if (loop.spent() === spent || !(await recordTriageFailure(loop, inputs))) throw error;
      await notifyOncePerDay(
        loop,
        'stalled',
        `Triage has failed twice on the same inputs, so they are queued for you to read. ${error.message}`,
      );
    }
    await saveItem(workspaceStore, createItem('Read the latest commits and signals yourself'), {
      state: 'waiting',
      reason: error.message,
    });
  }
}

/** Asks Fable to choose among the pending items. Returns the one that it wrote an order for, if any. */
async function orderNextItem(
  loop: LoopContext,
  pending: WorkItem[],
  start: StartingPoint,
  inputs: string,
): Promise<WorkItem | undefined> {
  const workspaceStore = toWorkspaceStore(loop);
  const known = [...(await listKnownItems(loop)), ...(await listItems(workspaceStore, 'working'))];
  const others = known.filter(({ state }) => state !== 'pending');
  const suspect = pending.find(({ sharedFaults = 0 }) => sharedFaults >= MAX_SHARED_FAILURES);
  const offered = suspect ? [suspect] : pending;
  const decision = await withFailureAccounting(loop, offered, () => conduct(loop, start.base, offered, inputs, others));
  if (decision.action === 'stop') {
    const reason = `Fable stopped: ${decision.why || 'it gave no reason'}`;
    // An item that was already attempted is queued, not dropped, so that a person knows that it stays undone.
    for (const item of offered)
      await saveItem(workspaceStore, item, { state: item.tries ? 'waiting' : 'dropped', reason });
    return undefined;
  }
  const { alsoCovers } = decision;
  const text = toOneLine([decision.item, ...alsoCovers].map((each) => each.text).join('; '), 2000);
  const item = { ...decision.item, text, sharedFaults: undefined };
  let ordered: WorkItem | undefined;
  if (decision.action === 'execute')
    ordered = await saveItem(workspaceStore, item, { ...start, order: decision.order });
  else if (decision.needsSecret) await askForSecret(loop, item, decision.why);
  else
    await saveItem(workspaceStore, item, { state: 'waiting', reason: `Fable leaves it to a person: ${decision.why}` });
  for (const other of alsoCovers)
    await saveItem(workspaceStore, other, { state: 'dropped', reason: `It is part of item ${item.id}` });
  return ordered;
}

/** Stores the worker's commit and its request for a secret. Returns undefined if it left neither. */
async function saveWork(
  loop: LoopContext,
  item: WorkItem,
  { commit, secret }: Pick<WorkerResult, 'commit' | 'secret'>,
): Promise<WorkItem | undefined> {
  const committed = commit ? await saveCommit(loop, item, commit) : undefined;
  return secret ? askForSecret(loop, committed ?? item, secret) : committed;
}

/**
 * Does the work, unless a remote worker has done it and sent `result`. The item that it returns is still `working` if it
 * has a commit to verify.
 */
async function executeOrder(
  loop: LoopContext,
  item: WorkItem,
  assignment: WorkerAssignment,
  result?: RemoteResult,
): Promise<WorkItem> {
  if (result) loop.addSpend(result.spend);
  if (result?.failure)
    throw new WorkflowError(result.failure.kind === 'budget' ? 'budget' : 'worker', result.failure.message);
  const work = result ?? (await workOnOrder(loop, item.id, assignment));
  const failed = { reason: 'the worker changed nothing', detail: work.output };
  return (await saveWork(loop, item, work)) ?? concludeItem(loop, item, assignment.order.skill, { failed });
}

/** An order is valid only for its base commit. An expired one was paid for, so it counts as a failure. */
async function expireOldOrders(loop: LoopContext, start: StartingPoint): Promise<void> {
  for (const item of await listItems(toWorkspaceStore(loop), 'pending')) {
    if (item.commit || !item.base || item.base === start.base) continue;
    await failItem(
      loop,
      item,
      { reason: `its order went unused until HEAD moved. ${item.reason}` },
      { verified: false },
    );
  }
}

async function judgeItem(loop: LoopContext, committed: WorkItem, order: WorkOrder, base: string): Promise<void> {
  const { id, commit } = committed;
  if (!commit) return;
  await withResumableItem(loop, committed, async (item) =>
    concludeItem(loop, item, order.skill, await verifyWork(loop, { id, order, base, commit })),
  );
}

async function startWork(loop: LoopContext, dispatcher: Dispatcher, ordered: WorkItem, order: WorkOrder, base: string) {
  const working = await startTry(loop, ordered);
  const assignment = { item: working, from: base, order, role: 'work' } as const;
  const requeue = (item: WorkItem) => recoverItem(loop, item, 'the tick ended first');
  let saved: WorkItem | undefined;
  async function save(result: RemoteResult): Promise<void> {
    saved = await saveWork(withoutInterrupt(loop), working, result);
  }
  dispatcher.start(
    () => ({ ...buildWorkRequest(loop, assignment), save }),
    async (outcome, isStopping) => {
      if (outcome === 'cancelled')
        return saveItem(toWorkspaceStore(loop), working, { state: 'waiting', reason: 'Its job was cancelled' });
      if (isStopping && !outcome) return requeue(working);
      if (saved && outcome) loop.addSpend(outcome.spend);
      const done =
        saved ?? (await withResumableItem(loop, working, (item) => executeOrder(loop, item, assignment, outcome)));
      if (done.state === 'working') return isStopping ? requeue(done) : judgeItem(loop, done, order, base);
    },
  );
}

async function advanceOneItem(
  loop: LoopContext,
  dispatcher: Dispatcher,
  pending: WorkItem[],
  start: StartingPoint,
  inputs: string,
): Promise<void> {
  // An item that has an order or a commit from an earlier tick is resumed, so that neither is paid for twice.
  // Commits go first, since one may have been counted for its skill already, and only the latest count is remembered.
  const resumable = pending.find(({ base, commit }) => base && commit) ?? pending.find(({ base }) => base);
  const next = resumable ?? (await orderNextItem(loop, pending, start, inputs));
  const { order, base } = next ?? {};
  if (!next || !order || !base) return;
  if (next.commit) return judgeItem(loop, next, order, base);
  await startWork(loop, dispatcher, next, order, base);
}

/** Throws if a model that a tick may need cannot be asked. */
export function requireTickModels(loop: LoopContext): void {
  for (const model of ['fable', ...listTriageModels(loop)]) requireModel(loop, model);
}

export function tick(loop: LoopContext): Promise<TickOutcome> {
  return withRunLock(loop, async (start) => {
    requireTickModels(loop);
    const seen = await loadSeen(loop);
    const inputs = await readInputs(loop, start.base, seen);
    const known = await listKnownItems(loop);
    const fresh = selectNewInputs(inputs, seen);
    const { text, unread } = formatInputs('triage', fresh);
    if (fresh.length > 0) await triageIntoItems(loop, fresh, text, known);
    await markSeen(loop, inputs, unread, seen);
    await expireOldOrders(loop, start);

    return withDispatcher<TickOutcome>(loop, loop.services.config.budgets, async (dispatcher) => {
      for (let iteration = 0; ; ) {
        const pending = await listItems(toWorkspaceStore(loop), 'pending');
        if (pending.length > 0 && iteration < loop.settings.maxIterations && (await dispatcher.hasRoom())) {
          iteration++;
          await advanceOneItem(loop, dispatcher, pending, start, formatInputs('conduct', inputs).text);
        } else if (!(await dispatcher.finishNext())) {
          if (pending.length > 0) return 'capped';
          if (iteration > 0) return 'done';
          return fresh.length > 0 ? 'quiet' : 'nothing-new';
        }
      }
    });
  });
}
