// What a work state says. Work is verified when tests that cover it have passed on it, and no check is failing.

import type { Coverage, Phase, RecordedCheck, WorkEdit, WorkState } from '../core/work.ts';
import { DAY_MS } from '../lib/time.ts';
import { assessTraffic } from './coverage/assess.ts';

export const RECOVERY_STREAK = 2;
export const ON_DISK = 'changed on disk';

export const NO_WORK: WorkState = {
  phase: 'idle',
  skill: null,
  card: null,
  substantial: false,
  mutationGeneration: 0,
  verifiedGeneration: -1,
  edits: [],
  checks: [],
  running: [],
  sawFailingTest: false,
  guards: {},
};

/** The failures that block, newest first. Only a pass or a dismissal ends one. */
export function failures({ checks }: WorkState): RecordedCheck[] {
  return checks.filter(({ result, dismissed }) => result === 'fail' && !dismissed).reverse();
}

/** A failure that nobody has rerun for a day still blocks, but is no longer taken for a loop. */
export function recentFailures(state: WorkState, now: number): RecordedCheck[] {
  return failures(state).filter(({ at }) => now - at < DAY_MS);
}

export function failureStreak(state: WorkState, now: number): number {
  return Math.max(0, ...recentFailures(state, now).map(({ streak }) => streak));
}

export function isLooping(state: WorkState, now: number): boolean {
  return failureStreak(state, now) >= RECOVERY_STREAK;
}

/** A test run of this very work whose result could not be read, with no passing one beside it. It may have failed. */
export function unreadTest({ checks, mutationGeneration }: WorkState): RecordedCheck | undefined {
  const tests = checks.filter(({ kind, generation }) => kind === 'test' && generation === mutationGeneration);
  if (tests.some(({ result }) => result === 'pass')) return undefined;
  return tests.findLast(({ result, dismissed }) => result === 'unknown' && !dismissed);
}

export function currentCoverage(state: WorkState): Coverage {
  if (state.coverage?.generation === state.mutationGeneration) return state.coverage;
  return state.tree ? { level: 'none', missing: 'the files have not been read since' } : assessTraffic(state);
}

export function isVerified(state: WorkState): boolean {
  const hasPassed = state.verifiedGeneration === state.mutationGeneration;
  return hasPassed && failures(state).length === 0 && !unreadTest(state) && currentCoverage(state).level === 'full';
}

/** The work is verified, or has no test left to run. */
export function mayFinish(state: WorkState): boolean {
  const isInDoubt = failures(state).length > 0 || unreadTest(state) !== undefined;
  return isVerified(state) || (!isInDoubt && currentCoverage(state).nothingToRun === true);
}

/** The edits with no proving pass since. Work that has any is stale. */
export function unprovenEdits({ edits, verifiedGeneration }: WorkState): WorkEdit[] {
  return edits.filter(({ generation }) => generation > verifiedGeneration);
}

/** Recovery that a failing check began ends by itself once that failure has stopped blocking. */
export function currentPhase(state: WorkState, now: number): Phase {
  const lapsed = state.checks.some(({ streak }) => streak >= RECOVERY_STREAK) && !isLooping(state, now);
  return state.phase === 'recovering' && lapsed ? 'executing' : state.phase;
}

/** What stands in the way of `complete`. Empty when nothing does. */
export function listObstacles(state: WorkState, now: number): string[] {
  if (state.phase === 'complete') return [];
  const found: string[] = [];
  const coverage = currentCoverage(state);
  if (state.substantial && !mayFinish(state)) {
    const failing = failures(state).map(({ name }) => `${name} is failing`);
    const unread = unreadTest(state);
    if (state.verifiedGeneration < state.mutationGeneration && !coverage.nothingToRun) {
      found.push(state.edits.length > 0 ? 'no check has passed since the last edit' : 'no check has passed');
    } else if (coverage.missing && failing.length === 0) found.push(coverage.missing);
    found.push(...failing);
    if (unread) found.push(`the result of ${unread.name} could not be read`);
  }
  if (state.phase !== 'verifying')
    found.push(`the phase is ${currentPhase(state, now)}, and only verifying can complete`);
  return found;
}
