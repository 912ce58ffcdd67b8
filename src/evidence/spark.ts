// The one next move, as a pure function. The first match wins.
import type { Intent } from '../core/turn.ts';
import type { EvidenceKind, WorkState } from '../core/work.ts';
import { currentCoverage, currentPhase, failures, mayFinish, unprovenEdits, unreadTest } from './state.ts';

export interface Spark {
  /** A short imperative. Null when silent. */
  suggestion: string | null;
  reasonCode: string;
  confidence: number;
  source: string;
  silent: boolean;
}

export interface SparkInput {
  now: number;
  /** The intent of the text that was given, if the classifier is sure of one. */
  intent?: Intent;
  /** The ledger's open items, in order. */
  openItems?: string[];
}

const BUILD_FILE =
  /(^|\/)(package(-lock)?\.json|(pnpm-lock\.yaml|yarn\.lock)|tsconfig[^/]*\.json|(vite|webpack|rollup|next)\.config\.\w+|Cargo\.(toml|lock)|go\.(mod|sum)|pom\.xml|(build|settings)\.gradle(\.kts)?|[^/]*\.(csproj|sln)|pyproject\.toml|setup\.(py|cfg)|Gemfile|composer\.json|Makefile|CMakeLists\.txt|Dockerfile)$/;

function hasPassed({ checks, mutationGeneration }: WorkState, kind: EvidenceKind): boolean {
  return checks.some(
    (check) => check.kind === kind && check.result === 'pass' && check.generation === mutationGeneration,
  );
}

function everPassed({ checks }: WorkState, kind: EvidenceKind): boolean {
  return checks.some((check) => check.kind === kind && check.result === 'pass');
}

function isReviewed(state: WorkState): boolean {
  const { approval, mutationGeneration } = state;
  return approval?.withFixes || approval?.generation === mutationGeneration || hasPassed(state, 'review');
}

/** By skill: the move that closes its gate, its code, and whether it is closed. */
const GATES = new Map<string | null, [string, string, (state: WorkState) => boolean]>([
  ['tdd', ['write a failing test first', 'tdd-failing-test-required', (state) => state.sawFailingTest]],
  ['review', ['review the diff', 'review-diff-required', isReviewed]],
  ['research', ['read the official docs', 'research-source-required', (state) => everPassed(state, 'research')]],
  ['delegate', ['delegate the independent parts', 'delegation-required', (state) => everPassed(state, 'receipt')]],
  [
    'release',
    [
      'check release readiness',
      'release-readiness-required',
      (state) => state.verifiedGeneration === state.mutationGeneration,
    ],
  ],
  ['handoff', ['write the handoff', 'handoff-required', (state) => hasPassed(state, 'handoff')]],
]);

const FIRST_STEPS: Partial<Record<Intent, string>> = {
  debug: 'reproduce the bug',
  research: 'read the official docs',
  discover: 'find the entry point and follow it',
  plan: 'list the options and recommend one',
  execute: 'name the check that will prove the change',
  test: 'write a failing test first',
  verify: 'run the checks afresh',
  review: 'read the diff',
  security: 'map the trust boundaries',
  simplify: 'run the checks before changing anything',
  polish: 'look at it as a user would',
  release: 'check release readiness',
};

function move(suggestion: string | null, reasonCode: string, source: string, confidence: number): Spark {
  return { suggestion, reasonCode, confidence, source, silent: suggestion === null };
}

function shortened(text: string, words: number): string {
  const all = text.trim().split(/\s+/);
  return all.length > words ? `${all.slice(0, words).join(' ')}…` : all.join(' ');
}

/** The widest check of those kinds that has been seen here, since a narrower one proves less. */
function checkToRun({ checks }: WorkState, kinds: EvidenceKind[]): string | undefined {
  const newestFirst = kinds.flatMap((kind) => checks.filter((check) => check.kind === kind).reverse());
  const name = (newestFirst.find(({ partOf, covers }) => covers?.length || !partOf?.length) ?? newestFirst[0])?.name;
  return name && shortened(name, 8);
}

function whenFailing(state: WorkState, now: number): Spark | undefined {
  const failing = failures(state);
  if (currentPhase(state, now) === 'recovering') {
    const [worst] = failing.toSorted((a, b) => b.streak - a.streak);
    const subject = worst ? `why ${shortened(worst.name, 6)} fails` : 'the failure';
    return move(`diagnose ${subject} before editing again`, 'failure-loop-diagnose-required', 'failure-loop', 0.97);
  }
  const fresh = failing.filter(({ generation }) => generation === state.mutationGeneration);
  const widest = fresh.find(({ covers }) => covers?.length) ?? fresh[0];
  return (
    widest &&
    move(`fix what ${shortened(widest.name, 8)} reports`, 'failing-check-unaddressed', 'latest-evidence', 0.95)
  );
}

function whenStale(state: WorkState): Spark | undefined {
  if (mayFinish(state)) return undefined;
  const edits = unprovenEdits(state);
  const { tree } = state;
  // A file that has been deleted or put back since needs no test.
  const isChanged = (file: string) =>
    !tree || (Object.hasOwn(tree.changed, file) ? tree.changed[file] !== null : tree.more > 0);
  const files = edits.flatMap((edit) => edit.files).filter(isChanged);
  const buildFile = files.findLast((file) => BUILD_FILE.test(file));
  if (buildFile) {
    const build = checkToRun(state, ['build']);
    return move(
      `${build ? `rerun ${build}` : 'run the build'}: ${buildFile} changed`,
      'build-verification-stale',
      'mutation-delta',
      0.9,
    );
  }
  const failed = failures(state)[0] ?? unreadTest(state);
  const check = failed ? shortened(failed.name, 8) : checkToRun(state, ['test', 'runtime', 'build']);
  const run = check ? `rerun ${check}` : `run the tests${files.length > 0 ? ` that cover ${files.at(-1)}` : ''}`;
  if (edits.length > 0 && hasPassed(state, 'security')) {
    return move(`prove the behaviour: ${run}`, 'security-does-not-prove-functional-repair', 'missing-gate', 0.93);
  }
  return edits.length > 0 || failed
    ? move(run, 'verification-stale-after-mutation', 'mutation-delta', 0.92)
    : undefined;
}

function whenPartial(state: WorkState): Spark | undefined {
  const { move: next, missing } = currentCoverage(state);
  return next && missing ? move(`${next}: ${missing}`, 'coverage-partial', 'coverage', 0.9) : undefined;
}

function whenNothingFails(state: WorkState, { intent, openItems = [] }: SparkInput): Spark | undefined {
  const [gate, code, isClosed] = GATES.get(state.skill) ?? [];
  if (gate && code && !isClosed?.(state)) return move(gate, code, 'missing-gate', 0.85);
  if (mayFinish(state) && (state.substantial || state.verifiedGeneration >= 0)) {
    const next = state.card ?? openItems[0];
    if (next) return move(`take up: ${shortened(next, 10)}`, 'open-card-remaining', 'active-card', 0.8);
    const steps = state.phase === 'verifying' ? '' : 'tiergate state verifying && ';
    return move(`complete the work: ${steps}tiergate state complete`, 'ready-to-complete', 'lifecycle-state', 0.88);
  }
  const step = state.phase === 'idle' && intent && FIRST_STEPS[intent];
  return step ? move(step, `intake-${intent}`, 'user-intent', 0.7) : undefined;
}

/** `confidence` is a fixed weight for each kind of move, not a measured rate. */
export function spark(state: WorkState, prompting: SparkInput): Spark {
  if (state.phase === 'complete') return move(null, 'scope-complete-silent', 'none', 1);
  return (
    whenFailing(state, prompting.now) ??
    whenStale(state) ??
    whenPartial(state) ??
    whenNothingFails(state, prompting) ??
    move(null, 'silent-no-obvious-move', 'none', 0)
  );
}
