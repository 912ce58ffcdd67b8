// A workspace's trials and their runs, in the store.
import { toOwnAccount } from '../budget/caps.ts';
import { toUsd } from '../core/money.ts';
import { UsageError } from '../lib/errors.ts';
import type { LoopContext } from '../loop/context.ts';
import { requireSandbox } from '../loop/sandbox/sandbox.ts';
import { clearAbandoned } from '../loop/sandbox/scratch.ts';
import { openJournal, toWorkspaceStore } from '../loop/state/journals.ts';
import { OWNER_PREFIX } from './hidden-tests.ts';
import type { Trial, TrialRun } from './types.ts';

const openTrials = (loop: LoopContext) => openJournal<Trial>(toWorkspaceStore(loop), 'trials');
const openRuns = (loop: LoopContext) => openJournal<TrialRun>(toWorkspaceStore(loop), 'trial-runs');

export async function loadTrial(loop: LoopContext, name: string): Promise<Trial | undefined> {
  return (await openTrials(loop).entries({ run: name }))[0]?.value;
}

export async function requireTrial(loop: LoopContext, name: string): Promise<Trial> {
  const trial = await loadTrial(loop, name);
  if (trial) return trial;
  const names = (await openTrials(loop).entries({})).map(({ value }) => value.name);
  const fix = names.length > 0 ? `Choose one with --name: ${names.join(', ')}` : 'Start one with `tiergate trial`';
  throw new UsageError(`${loop.root} has no trial named "${name}". ${fix}.`);
}

export function saveTrial(loop: LoopContext, trial: Trial): Promise<void> {
  const trials = openTrials(loop);
  return trials.save(trials.entry(trial.name, trial));
}

/** Returns a function that gives the latest run of a task in an arm. */
export async function loadRuns(loop: LoopContext, { id }: Trial) {
  const entries = await openRuns(loop).entries({ topic: id });
  const runs = new Map(entries.map(({ value }) => [`${value.task}/${value.arm}`, value]));
  return (task: string, arm: string) => runs.get(`${task}/${arm}`);
}

export function saveRun(loop: LoopContext, { id }: Trial, run: TrialRun): Promise<void> {
  const runs = openRuns(loop);
  return runs.save(runs.entry(`${id}/${run.task}/${run.arm}`, run, { topic: id }));
}

/** All that counts against the budget, which includes runs that were stopped, broke or were killed. */
export async function readSpentUsd({ services }: LoopContext, { id }: Trial): Promise<number> {
  const [balance] = await services.store.balances([toOwnAccount('trial', id)]);
  return toUsd(balance?.spent ?? 0);
}

/** For a command that changes a trial. The lock is an open entry in the store, which closes when its process dies. */
export async function withTrialLock<T>(loop: LoopContext, name: string, use: () => Promise<T>): Promise<T> {
  const locks = openJournal<number>(toWorkspaceStore(loop), 'trial-locks');
  const lock = await locks.admit([{ run: name }], ([found]) => {
    if (found?.[0]?.open)
      throw new UsageError(`Process ${found[0].value} is working on the trial "${name}". Wait for it to end.`);
    return locks.entry(name, process.pid, { open: true });
  });
  try {
    await clearAbandoned(loop, OWNER_PREFIX);
    await requireSandbox(loop.services.config, loop.signal);
    return await use();
  } finally {
    await locks.save({ ...lock, open: false });
  }
}
