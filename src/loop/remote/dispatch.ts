// Keeps the remote workers busy for a tick or a trial. Only the waiting overlaps: whatever runs on this machine, such as
// the gate, `ship`, or work that no remote worker did, runs for one task at a time.
import { toCapBalances } from '../../budget/admission.ts';
import { type BudgetConfig, listCaps } from '../../budget/caps.ts';
import { readCalendar } from '../../budget/store-calendar.ts';
import { type Nanos, toNanos } from '../../core/money.ts';
import { getErrorMessage } from '../../lib/errors.ts';
import type { LoopContext } from '../context.ts';
import { countSlots } from './records.ts';
import type { openSender, RemoteOutcome, RemoteRequest } from './send.ts';

/** What a job is taken to cost, until one has cost more. */
const LEAST_JOB_COST = toNanos(1);

/** `isStopping` means that the command is ending, so that work which was paid for should be kept and no more started. */
type FinishTask = (outcome: RemoteOutcome, isStopping: boolean) => Promise<unknown>;

export interface Dispatcher {
  /** Whether another task may be started. With no remote worker, that is when none is unfinished. */
  hasRoom(): Promise<boolean>;
  /** `finish` is called exactly once. */
  start(buildRequest: () => RemoteRequest | Promise<RemoteRequest>, finish: FinishTask): void;
  /** Waits for the first task to end, and finishes it. Returns false if none was left. */
  finishNext(): Promise<boolean>;
}

/** Jobs that together run into a cap are all cut off, and none of their work is kept. */
async function canPay({ services: { store } }: LoopContext, budgets: BudgetConfig, cost: Nanos): Promise<boolean> {
  const caps = listCaps(budgets, await readCalendar(store, budgets), { at: Date.now(), tiers: [] });
  const balances = await store.balances(caps.map(({ account }) => account));
  return toCapBalances(caps, balances).every(({ limit, spent }) => limit - spent >= cost);
}

/** `budgets` are the caps that the tasks spend under. */
export async function withDispatcher<T>(
  loop: LoopContext,
  budgets: BudgetConfig,
  use: (dispatcher: Dispatcher) => Promise<T>,
): Promise<T> {
  const { store } = loop.services.config;
  const stopping = new AbortController();
  const started = new Map<FinishTask, Promise<{ finish: FinishTask; outcome: RemoteOutcome }>>();
  let jobCost = LEAST_JOB_COST;
  let sender: ReturnType<typeof openSender> | undefined;

  async function trySend(buildRequest: Parameters<Dispatcher['start']>[0]): Promise<RemoteOutcome> {
    try {
      if (!('url' in store) || (await countSlots(loop)) === 0) return undefined;
      sender ??= import('./send.ts').then((module) => module.openSender(loop, store.url, stopping.signal));
      const { send } = await sender.catch((error: unknown) => {
        // The store may be back for the next task.
        sender = undefined;
        throw error;
      });
      return await send(await buildRequest());
    } catch (error) {
      if (!loop.signal.aborted && !stopping.signal.aborted)
        loop.say(`The work runs on this machine. ${getErrorMessage(error)}`);
      return undefined;
    }
  }

  async function hasRoom(): Promise<boolean> {
    if (started.size === 0) return true;
    return started.size < (await countSlots(loop)) && canPay(loop, budgets, (started.size + 1) * jobCost);
  }

  async function finishNext(): Promise<boolean> {
    if (started.size === 0) return false;
    const { finish, outcome } = await Promise.race(started.values());
    started.delete(finish);
    if (typeof outcome === 'object') jobCost = Math.max(jobCost, outcome.spend.cost);
    await finish(outcome, stopping.signal.aborted);
    return true;
  }

  try {
    return await use({
      hasRoom,
      start(buildRequest, finish) {
        const ended = trySend(buildRequest).then((outcome) => ({ finish, outcome }));
        started.set(finish, ended);
      },
      finishNext,
    });
  } finally {
    stopping.abort();
    while (started.size > 0) await finishNext().catch((error: unknown) => loop.say(getErrorMessage(error)));
    await (await sender?.catch(() => undefined))?.close();
  }
}
