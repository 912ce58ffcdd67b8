// One round of the unattended loop: triage, then for each item conduct, work, verify and gate.
import { digest } from '../../core/hash.ts';
import { modelOf } from '../adviser/call.ts';
import { WorkflowError } from '../desk.ts';
import { shelfOf } from './books.ts';
import { conduct } from './conduct.ts';
import { type Item, itemsIn, newItem, saveItem, WEEK_MS, type WorkOrder } from './items.ts';
import { judge } from './judge.ts';
import type { Loop } from './loop.ts';
import { lastSeen, markSeen, type Notice, newAmong, promptPartFor, readNotices } from './news.ts';
import { askForSecret, conclude, fail, keepCommit } from './outcome.ts';
import { openItems } from './queue.ts';
import type { Start } from './ready.ts';
import { chargingFaultsTo, isStop, onShift, withResumable } from './shift.ts';
import { oneLine } from './text.ts';
import { readersOf, triage } from './triage.ts';
import { wakeDaily } from './wake.ts';
import { work } from './worker.ts';

export type TickOutcome = 'nothing-new' | 'quiet' | 'done' | 'capped';

/** One fault may be chance, and items that go to the conductor alone cannot be joined. */
const ALONE_AFTER_FAULTS = 2;

/** What need not be found again. */
async function knownItems(loop: Loop): Promise<Item[]> {
  const rejected = (await itemsIn(shelfOf(loop), 'rejected', 20)).filter(({ at }) => at > Date.now() - WEEK_MS);
  return [...rejected, ...(await openItems(loop))];
}

/** Whether triage has been paid in vain for this very news before. If not, it has now. */
async function isSecondWaste({ services, workspace }: Loop, news: Notice[]): Promise<boolean> {
  const prints = news.flatMap(({ about, print }) => [about, print]);
  return !(await services.store.firstTime(`loop/${digest(workspace)}/triage/${digest(...prints)}`));
}

/** News that triage refuses, or fails on twice at a cost, is left to a person. It would be paid for at every tick. */
async function addItemsFrom(loop: Loop, news: Notice[], shown: string, known: Item[]): Promise<void> {
  const shelf = shelfOf(loop);
  const open = new Set(known.flatMap(({ state, text }) => (state === 'rejected' ? [] : text)));
  const spent = loop.spent();
  try {
    const found = await triage(loop, shown, known);
    for (const text of found) if (!open.has(text)) await saveItem(shelf, newItem(text));
  } catch (error) {
    if (!(error instanceof WorkflowError) || isStop(error)) throw error;
    if (error.failure !== 'refused') {
      if (loop.spent() === spent || !(await isSecondWaste(loop, news))) throw error;
      await wakeDaily(
        loop,
        'stalled',
        `Triage has failed twice on the same news, which waits for you. ${error.message}`,
      );
    }
    await saveItem(shelf, newItem('Read the latest commits and signals yourself'), {
      state: 'waiting',
      reason: error.message,
    });
  }
}

/** Has Fable rule on the pending items. Returns the one that it orders done, if any. */
async function nextOrdered(loop: Loop, pending: Item[], start: Start, news: string): Promise<Item | undefined> {
  const shelf = shelfOf(loop);
  const others = (await knownItems(loop)).filter(({ state }) => state !== 'pending');
  const suspect = pending.find(({ sharedFaults = 0 }) => sharedFaults >= ALONE_AFTER_FAULTS);
  const offered = suspect ? [suspect] : pending;
  const ruling = await chargingFaultsTo(loop, offered, () => conduct(loop, start.base, offered, news, others));
  if (ruling.action === 'stop') {
    const reason = `Fable stopped: ${ruling.why || 'it gave no reason'}`;
    // What has been tried was worth doing then, so a person should know that it stays undone.
    for (const item of offered) await saveItem(shelf, item, { state: item.tries ? 'waiting' : 'dropped', reason });
    return undefined;
  }
  const { alsoCovers } = ruling;
  const text = oneLine([ruling.item, ...alsoCovers].map((each) => each.text).join('; '), 2000);
  const item = { ...ruling.item, text, sharedFaults: undefined };
  let ordered: Item | undefined;
  if (ruling.action === 'execute') ordered = await saveItem(shelf, item, { ...start, order: ruling.order });
  else if (ruling.needsSecret) await askForSecret(loop, item, ruling.why);
  else await saveItem(shelf, item, { state: 'waiting', reason: `Fable leaves it to a person: ${ruling.why}` });
  for (const other of alsoCovers)
    await saveItem(shelf, other, { state: 'dropped', reason: `It is part of item ${item.id}` });
  return ordered;
}

/** Returns the item with its commit, if there is one to judge. */
async function execute(loop: Loop, ordered: Item, order: WorkOrder, base: string): Promise<Item | undefined> {
  const { item, commit, said, secret } = await work(loop, { item: ordered, from: base, order, role: 'work' });
  const made = commit ? await keepCommit(loop, item, commit) : undefined;
  if (secret) await askForSecret(loop, made ?? item, secret);
  else if (!made)
    await conclude(loop, item, order.skill, { failed: { reason: 'the worker changed nothing', detail: said } });
  return secret ? undefined : made;
}

/** An order for an earlier commit was paid for in vain, which counts as a failure. */
async function voidOldOrders(loop: Loop, start: Start): Promise<void> {
  for (const item of await itemsIn(shelfOf(loop), 'pending')) {
    if (item.commit || !item.base || item.base === start.base) continue;
    await fail(loop, item, { reason: `its order went unused until HEAD moved. ${item.reason}` }, { judged: false });
  }
}

async function iterate(loop: Loop, pending: Item[], start: Start, news: string): Promise<void> {
  // An order or a commit that an earlier tick left is not paid for again.
  const begun = pending.find(({ base }) => base);
  const next = begun ?? (await nextOrdered(loop, pending, start, news));
  const { order, base } = next ?? {};
  if (!next || !order || !base) return;

  const made = next.commit ? next : await withResumable(loop, next, (item) => execute(loop, item, order, base));
  const commit = made?.commit;
  if (!made || !commit) return;
  await withResumable(loop, made, async (item) =>
    conclude(loop, item, order.skill, await judge(loop, { id: item.id, order, base, commit })),
  );
}

/** Throws if a model that a tick may need cannot be asked. */
export function checkSeats(loop: Loop): void {
  for (const seat of ['fable', ...readersOf(loop)]) modelOf(loop, seat);
}

export function tick(loop: Loop): Promise<TickOutcome> {
  return onShift(loop, async (start) => {
    checkSeats(loop);
    const seen = await lastSeen(loop);
    const notices = await readNotices(loop, start.base, seen);
    const known = await knownItems(loop);
    const fresh = newAmong(notices, seen);
    const { text, unread } = promptPartFor('triage', fresh);
    if (fresh.length > 0) await addItemsFrom(loop, fresh, text, known);
    await markSeen(loop, notices, unread, seen);
    await voidOldOrders(loop, start);

    for (let iteration = 0; ; iteration++) {
      const pending = await itemsIn(shelfOf(loop), 'pending');
      if (pending.length === 0) return iteration > 0 ? 'done' : fresh.length > 0 ? 'quiet' : 'nothing-new';
      if (iteration === loop.settings.maxIterations) return 'capped';
      await iterate(loop, pending, start, promptPartFor('conduct', notices).text);
    }
  });
}
