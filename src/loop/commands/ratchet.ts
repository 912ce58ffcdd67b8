// Moves a number towards a target, keeping only the changes that improve it and pass the gate.

import { METRIC_FAILED } from '../../evidence/strict-shell.ts';
import { UsageError } from '../../lib/errors.ts';
import { digest } from '../../lib/hash.ts';
import type { LoopContext } from '../context.ts';
import { inspectDiff } from '../diff-policy/inspect.ts';
import { type CloneContext, withClone } from '../git/clone.ts';
import { withRunLock, withWorkingItem } from '../run-lock.ts';
import { runSandboxed } from '../sandbox/run-command.ts';
import { describeExit } from '../sandbox/supervise.ts';
import { requireRunnable, runChecks, runSetup } from '../stages/gate.ts';
import { askForSecret, saveCommit } from '../stages/outcome.ts';
import { summarizeReasons } from '../stages/verify.ts';
import { runWorker } from '../stages/worker.ts';
import { createItem, saveItem, type WorkFailure, type WorkItem } from '../state/items.ts';
import { openJournal, toWorkspaceStore } from '../state/journals.ts';
import { toOneLine, truncateMiddle } from '../truncate.ts';

const MAX_DISCARDED_IN_A_ROW = 3;
const NUMBER = /(?<![\w.])-?(?:\d{1,3}(?:,\d{3})+(?![\d,])|\d+)(?:\.\d+)?(?:e[+-]?\d+)?/gi;

export interface RatchetRequest {
  metric: string;
  target: number;
  direction?: 'up' | 'down';
  /** The user's advice to the worker. */
  hint?: string;
}

export interface RatchetResult {
  reached: boolean;
  direction: 'up' | 'down';
  start: number;
  best: number;
  tries: { kept: boolean; reason: string }[];
}

/** Sets up a fresh clone, and returns the last number that the metric prints there. */
async function measure(
  loop: LoopContext,
  id: string,
  clone: CloneContext,
  metric: string,
): Promise<number | WorkFailure> {
  const setupFailure = await runSetup(loop, id, clone);
  if (setupFailure) return setupFailure;
  const exit = await runSandboxed(loop, clone, metric, { owner: id, kind: 'metric' });
  if (exit.code === METRIC_FAILED)
    return {
      reason: `a step of the metric failed: ${toOneLine(truncateMiddle(exit.output, 300), 400) || 'it printed nothing'}`,
    };
  // The exit code is ignored: a linter that counts problems fails, and so does a search that finds none.
  const printed = exit.code === null ? undefined : exit.stdout.match(NUMBER)?.at(-1);
  if (printed === undefined) return { reason: `the metric ${describeExit(exit)}, and printed no number` };
  return Number(printed.replaceAll(',', ''));
}

/** Returns the metric's value on a commit, provided that the gate passes there. */
function measureGated(loop: LoopContext, id: string, commit: string, metric: string): Promise<number | WorkFailure> {
  return withClone(loop, id, commit, async (clone) => {
    const value = await measure(loop, id, clone, metric);
    return typeof value === 'number' ? ((await runChecks(loop, id, clone)) ?? value) : value;
  });
}

function isBetter(direction: 'up' | 'down', a: number, b: number): boolean {
  return direction === 'up' ? a > b : a < b;
}

/**
 * The direction is stored at a metric's first improvement, so that a later run does not move the number back to a
 * target that it has already passed.
 */
function openDirectionRecord(loop: LoopContext, metric: string) {
  const journal = openJournal<'up' | 'down'>(toWorkspaceStore(loop), 'loop-ratchets');
  return {
    kept: async () => (await journal.entries({ run: digest(metric) }))[0]?.value,
    keep: (direction: 'up' | 'down') => journal.save(journal.entry(digest(metric), direction)),
  };
}

function buildOrder(
  { metric, target, hint }: RatchetRequest,
  { direction, best, tries }: RatchetResult,
  warning?: string,
) {
  const discardedTries = tries
    .filter(({ kept }) => !kept)
    .map(({ reason }) => `An earlier try was discarded: ${reason}.`);
  const task = `The command \`${metric}\` now gives ${best}. Bring it ${direction} towards ${target}.`;
  const guidance = 'Improve what the number stands for, and not how it is measured. One sound step is enough.';
  const spec = [task, guidance, warning, hint, ...discardedTries.slice(-MAX_DISCARDED_IN_A_ROW)]
    .filter(Boolean)
    .join('\n');
  return {
    skill: 'ratchet',
    spec,
    done_when: [`\`${metric}\` gives ${direction === 'up' ? 'more' : 'less'} than ${best}`],
  };
}

/** The work may be meant to fix a gate that already fails, so this warns and does not refuse. */
async function warnIfGateFails(loop: LoopContext, id: string, clone: CloneContext): Promise<string | undefined> {
  const failing = await runChecks(loop, id, clone);
  requireRunnable(failing);
  const warning = failing && `Before any change, ${failing.reason}. No try is kept until one fixes that too.`;
  if (warning) loop.say(warning);
  return warning;
}

/** Measures the metric and runs the gate before any change. */
async function measureBaseline(loop: LoopContext, id: string, clone: CloneContext, request: RatchetRequest) {
  const { metric, target } = request;
  const start = await measure(loop, id, clone, metric);
  if (typeof start !== 'number')
    throw new UsageError(`There is nothing to start from: ${start.reason}. Check --metric.`);
  const record = openDirectionRecord(loop, metric);
  const direction = request.direction ?? (await record.kept()) ?? (target > start ? 'up' : 'down');
  if (request.direction) await record.keep(direction);
  const state: RatchetResult = {
    reached: !isBetter(direction, target, start),
    direction,
    start,
    best: start,
    tries: [],
  };
  loop.say(
    `The metric is at ${start}, and ${direction === 'up' ? 'higher' : 'lower'} counts as better. If it is not, give --direction.`,
  );
  return { state, warning: state.reached ? undefined : await warnIfGateFails(loop, id, clone) };
}

async function improveMetric(
  loop: LoopContext,
  started: WorkItem,
  head: string,
  request: RatchetRequest,
): Promise<RatchetResult> {
  const { id } = started;
  const { metric, target } = request;
  const { settings } = loop;
  const { state, warning } = await withClone(loop, id, head, (clone) => measureBaseline(loop, id, clone, request));
  const { direction, start } = state;
  const isStuck = () =>
    state.tries.length - 1 - state.tries.findLastIndex(({ kept }) => kept) >= MAX_DISCARDED_IN_A_ROW;

  let item = started;
  /** Keeps the commit, or returns why it is discarded. */
  async function keepIfBetter(commit: string | undefined): Promise<string | undefined> {
    if (!commit) return 'it changed nothing';
    const { violations, reviewReasons, changedLines } = await inspectDiff(loop, head, commit, {
      ...settings,
      gate: [...settings.gate, metric],
    });
    if (violations.length > 0) return summarizeReasons(violations);
    const value = await measureGated(loop, id, commit, metric);
    if (typeof value !== 'number') return value.reason;
    if (!isBetter(direction, value, state.best))
      return `the metric gave ${value}, which is no better than ${state.best}`;
    Object.assign(state, { best: value, reached: !isBetter(direction, target, value) });
    const passed = { gate: settings.gate, changedLines };
    item = await saveCommit(loop, { ...item, passed, holds: [...(started.holds ?? []), ...reviewReasons] }, commit);
    await openDirectionRecord(loop, metric).keep(direction);
    return undefined;
  }

  let secret: string | undefined;
  while (!state.reached && !secret && !isStuck() && state.tries.length < settings.maxIterations) {
    const order = buildOrder(request, state, item.commit ? undefined : warning);
    const done = await runWorker(loop, { item, from: item.commit ?? head, order, role: 'work' });
    ({ item, secret } = done);
    const discarded = secret ? 'it needs a secret' : await keepIfBetter(done.commit);
    if (discarded) item = { ...item, failures: [...item.failures, { reason: discarded, at: Date.now() }] };
    state.tries.push({ kept: !discarded, reason: discarded ?? `the metric gave ${state.best}` });
    loop.say(`Try ${state.tries.length} is ${discarded ? 'discarded' : 'kept'}: ${state.tries.at(-1)?.reason}.`);
  }

  const moved = `The metric went from ${start} to ${state.best}, and the gate passed. No model has reviewed it`;
  const reason = item.commit
    ? [moved, summarizeReasons(item.holds ?? [])].filter(Boolean).join('; ')
    : 'No change was kept';
  await (secret
    ? askForSecret(loop, item, secret)
    : saveItem(toWorkspaceStore(loop), item, { state: item.commit ? 'waiting' : 'dropped', reason }));
  return state;
}

/** The result is always queued for a person, since a metric can be gamed. */
export function ratchet(loop: LoopContext, request: RatchetRequest): Promise<RatchetResult> {
  const item: WorkItem = {
    ...createItem(toOneLine(`Ratchet to ${request.target}: ${request.metric}`, 200)),
    by: 'ratchet',
  };
  return withRunLock(loop, (start) =>
    withWorkingItem(loop, { ...item, ...start }, (working) => improveMetric(loop, working, start.base, request)),
  );
}
