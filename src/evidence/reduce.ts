// The work state as a pure reducer over events.
import type { EvidenceKind, RecordedCheck, WorkEdit, WorkEvent, WorkState } from '../core/work.ts';
import { belongsToTests, isProse } from './file-kinds.ts';
import { applyTree, MAX_EDITS, mutate, type WorkEventOfType } from './reduce-edits.ts';
import { currentCoverage, failures, isLooping, listObstacles, NO_WORK, recentFailures } from './state.ts';

const MAX_CHECKS = 40;
const MAX_DETAILED_CHECKS = 8;
const MAX_RUNNING = 20;
const MAX_LIFTED = 5;
const PROVES_BEHAVIOUR: EvidenceKind[] = ['test', 'build', 'runtime', 'review', 'observation'];
const SECURITY_SKILLS = ['security', 'redteam', 'heal'];

/** The generation of the work that a check saw. An actor's own edits are reported in order; another's may be late. */
function generationAtStart(
  state: WorkState,
  { startedAt, by, subagent }: Pick<WorkEventOfType<'evidence'>, 'startedAt' | 'by' | 'subagent'>,
): number {
  if (startedAt === undefined) return state.mutationGeneration;
  const isOwn = (edit: WorkEdit) => by !== undefined && edit.by === by && edit.subagent === subagent;
  const [oldest] = state.edits;
  // Edits that have dropped off the list may have been anyone's.
  const forgotten = state.edits.length === MAX_EDITS && oldest && oldest.at > startedAt ? oldest : undefined;
  const missed = forgotten ?? state.edits.find((edit) => edit.at > startedAt && !isOwn(edit));
  return missed ? missed.generation - 1 : state.mutationGeneration;
}

function withResult(
  state: WorkState,
  event: WorkEventOfType<'evidence'>,
  generation: number,
  earlier: RecordedCheck | undefined,
): RecordedCheck {
  const { name, kind, result, detail, covers, partOf, tests, claim, at, by } = event;
  const evidence = { name, kind, result, detail, covers, partOf, tests, claim };
  const check: RecordedCheck = { ...evidence, generation, at, by, streak: 0, failedFixes: 0 };
  if (result !== 'fail') return check;

  const failing = earlier && recentFailures(state, at).includes(earlier) ? earlier : undefined;
  const edits = state.edits.filter((edit) => edit.generation > (earlier?.generation ?? -1));
  const onlyTests =
    edits.length > 0 && edits.every(({ files }) => files.length > 0 && files.every((file) => belongsToTests(file)));
  const testFirst = state.skill === 'tdd';
  const meantToFail = kind === 'test' && (failing ? testFirst && onlyTests : testFirst || onlyTests);
  const streak = failing?.streak ?? 0;
  const failedFixes = failing && failing.by === by ? failing.failedFixes : 0;
  if (meantToFail) return { ...check, streak, failedFixes };
  const isFix = (edit: WorkEdit) =>
    edit.by === by && (edit.files.length === 0 || edit.files.some((file) => !isProse(file)));
  return { ...check, streak: streak + 1, failedFixes: failedFixes + Number(edits.some(isFix)) };
}

/** Failures are the last to go, since forgetting one could make the work look verified. */
function trimChecks(checks: RecordedCheck[], blocking: RecordedCheck[]): RecordedCheck[] {
  if (checks.length <= MAX_CHECKS) return checks;
  const spare = checks.find((check) => !blocking.includes(check)) ?? checks.find((check) => check.partOf) ?? checks[0];
  return checks.filter((check) => check !== spare);
}

/** The state is read on every request, so an old pass keeps only what is shown of it. */
function withoutDetails(check: RecordedCheck): RecordedCheck {
  if (check.result !== 'pass' || check.lifted?.length) return check;
  return { ...check, tests: undefined, fingerprint: undefined, pending: undefined };
}

/** Where a hook is not told when a check began, it was after the last that is known of the same actor. */
function earliestStart(
  state: WorkState,
  { ranFrom, claim, at, by }: WorkEventOfType<'evidence' | 'started'> & { claim?: boolean },
): number {
  if (ranFrom !== undefined || claim) return ranFrom ?? at;
  const own = [...state.edits, ...state.checks].filter((earlier) => earlier.by === by);
  return own.length > 0 ? Math.max(...own.map((earlier) => earlier.at)) : (state.tree?.readAt ?? 0);
}

/** A suite that passes with fewer tests than it failed with has lost some, and the failing one may be among them. */
function expectedCount({ tests }: WorkEventOfType<'evidence'>, replaced: RecordedCheck[]): number | undefined {
  const counts = replaced.flatMap((check) =>
    check.dismissed ? [] : [check.expectedCount ?? 0, check.result === 'fail' ? (check.tests?.count ?? 0) : 0],
  );
  const expected = Math.max(0, ...counts);
  const wasShort = replaced.some((check) => check.expectedCount && !check.dismissed);
  return (tests?.count === undefined ? wasShort : tests.count < expected) ? expected : undefined;
}

function addEvidence(before: WorkState, event: WorkEventOfType<'evidence'>): WorkState {
  const { name, kind, result, covers = [], at } = event;
  const run = before.running.find((running) => running.run === event.run);
  // The start of a background check may have been forgotten. It then proves nothing, but its failure still counts.
  const lost = event.run !== undefined && !run;
  const generation = run?.generation ?? (lost && result === 'pass' ? -1 : generationAtStart(before, event));
  const earlier = before.checks.find((check) => check.name === name);
  const outdated = earlier && earlier.result !== 'unknown' && earlier.generation > generation;
  // A result that we could not read is no news: it neither lifts a failure nor takes back a pass of the same work.
  const noNews = result === 'unknown' && (earlier?.result === 'fail' || earlier?.generation === generation);
  // Nor is a failure lifted by a run that began before it, or by a claim of another kind under its name.
  const otherKind = kind !== earlier?.kind && !PROVES_BEHAVIOUR.includes(kind);
  const cannotLift = earlier?.result === 'fail' && result === 'pass' && (otherKind || (run && run.at < earlier.at));
  if (outdated || noNews || cannotLift) return before;

  const isCancelled = (check: RecordedCheck) =>
    result === 'pass' &&
    check.generation <= generation &&
    check.result !== 'pass' &&
    check.partOf?.some((suite) => covers.includes(suite));
  const replaced = before.checks.filter((check) => check === earlier || isCancelled(check));
  const provesAudit = kind === 'security' && SECURITY_SKILLS.includes(before.skill ?? '') && before.edits.length === 0;
  const proves = result === 'pass' && (PROVES_BEHAVIOUR.includes(kind) || provesAudit);
  const lifted = replaced.flatMap(({ lifted = [], ...check }) =>
    check.result === 'fail' && !check.dismissed ? check : lifted,
  );
  const { writesBefore, writesAfter } = run ?? event;
  const from = run?.at ?? earliestStart(before, event);
  const check: RecordedCheck = {
    ...withResult(before, event, generation, earlier),
    proves: proves || undefined,
    pending: lost ? undefined : { from, writesBefore, writesAfter, verifiedBefore: before.verifiedGeneration },
    lifted: result === 'pass' && lifted.length > 0 ? lifted.slice(-MAX_LIFTED) : undefined,
    expectedCount: expectedCount(event, replaced),
  };
  const checks = [...before.checks.filter((other) => !replaced.includes(other)), check];
  // Whoever claims a pass also answers for the tests that have gone.
  const vouched = proves && event.claim ? checks.map((each) => ({ ...each, expectedCount: undefined })) : checks;
  const state: WorkState = { ...before, checks: vouched, coverage: undefined };
  state.checks = trimChecks(state.checks, failures(state)).map((each, index, all) =>
    index < all.length - MAX_DETAILED_CHECKS && each.generation < generation ? withoutDetails(each) : each,
  );
  state.sawFailingTest ||= kind === 'test' && result === 'fail';
  if (proves && generation >= Math.max(state.verifiedGeneration, 0)) {
    state.verifiedGeneration = generation;
    state.proved = { to: at };
  }
  return afterCheck(before, state, event);
}

function afterCheck(before: WorkState, state: WorkState, { kind, result, at }: WorkEventOfType<'evidence'>): WorkState {
  if (isLooping(state, at)) return result === 'fail' ? { ...state, phase: 'recovering' } : state;
  const stays = before.phase === 'complete' ? result !== 'fail' : ['research', 'receipt', 'handoff'].includes(kind);
  return stays && !isLooping(before, at) ? state : { ...state, phase: 'verifying' };
}

function dismiss(before: WorkState, { name, reason, at }: WorkEventOfType<'dismiss'>): WorkState {
  const checks = before.checks.map((check) =>
    check.name === name && check.result !== 'pass' ? { ...check, dismissed: reason, streak: 0, failedFixes: 0 } : check,
  );
  const state = { ...before, checks, coverage: undefined };
  const recovered = state.phase === 'recovering' && isLooping(before, at) && !isLooping(state, at);
  return recovered ? { ...state, phase: 'verifying' } : state;
}

function beforeThisTask(check: RecordedCheck): RecordedCheck {
  return { ...check, generation: 0, streak: 0, failedFixes: 0 };
}

/** Whatever takes completed work up again, other than an edit, is the next task. */
function startNextTask(state: WorkState): WorkState {
  return state.phase === 'complete'
    ? { ...NO_WORK, guards: state.guards, tree: state.tree, checks: failures(state).reverse().map(beforeThisTask) }
    : state;
}

function changePhase(before: WorkState, { phase, substantial = false, at }: WorkEventOfType<'phase'>): WorkState {
  if (phase !== 'complete') {
    const state = startNextTask(before);
    return { ...state, phase, substantial: state.substantial || substantial };
  }
  const state = { ...before, substantial: before.substantial || substantial };
  if (before.phase === 'complete' || listObstacles(state, at).length > 0) return before;
  // Work with no edit may complete beside a failing check. To forget that failure would make it look verified.
  const blocking = failures(state);
  const coverage = { ...currentCoverage(state), generation: state.mutationGeneration };
  const checks = state.checks.filter((check) => check.result === 'pass' || blocking.includes(check));
  return {
    ...state,
    phase,
    skill: null,
    card: null,
    edits: [],
    checks,
    coverage,
    sawFailingTest: false,
    approval: undefined,
  };
}

function adoptSkill(before: WorkState, { skill, phase, at }: WorkEventOfType<'route'>): WorkState {
  // Whoever asks for a review anew wants the edits since the last one looked at, fixes included.
  const { approval } = before;
  const state = skill === 'review' && approval ? { ...before, approval: { ...approval, withFixes: false } } : before;
  if (!phase || phase === 'complete') return { ...state, skill };
  return { ...startNextTask(state), skill, phase: isLooping(state, at) ? 'recovering' : phase };
}

/** A move that is not allowed leaves the state as it was. */
export function reduce(state: WorkState, event: WorkEvent): WorkState {
  switch (event.type) {
    case 'mutation':
      return mutate(state, event);
    case 'started': {
      const { run, writesBefore, writesAfter } = event;
      const started = {
        run,
        generation: generationAtStart(state, event),
        at: earliestStart(state, event),
        writesBefore,
        writesAfter,
      };
      const others = state.running.filter((other) => other.run !== run);
      return { ...state, running: [...others, started].slice(-MAX_RUNNING) };
    }
    case 'evidence':
      return addEvidence(state, event);
    case 'tree':
      return applyTree(state, event);
    case 'dismiss':
      return dismiss(state, event);
    case 'review':
      // Completed work has no gate, and the next task must not inherit a closed one.
      return state.phase === 'complete' ? state : { ...state, approval: event.approval };
    case 'card':
      return { ...(event.text === null ? state : startNextTask(state)), card: event.text };
    case 'route':
      return adoptSkill(state, event);
    case 'phase':
      return changePhase(state, event);
    case 'guard':
      return { ...state, guards: { ...state.guards, [event.guard]: (state.guards[event.guard] ?? 0) + 1 } };
  }
}
