// A part of the migration to SQLite format 5 and PostgreSQL format 3. Earlier formats did not say what a pass had run.
import type { RecordedCheck, WorkState } from '../core/work.ts';

const PROVING_KINDS = ['test', 'build', 'runtime', 'review', 'observation'];
/** The details that tiergate gave a pass that it saw. Any other is the words of a claim. */
const SEEN_PASS = ['exit code 0', 'its summary reports a pass'];

function upgradePass(check: RecordedCheck, startedAt: number): RecordedCheck {
  // The next reading of the working tree voids it if a file has been written since it started.
  const pending = { from: startedAt, verifiedBefore: -1 };
  const proving = { ...check, proves: true, pending };
  if (!SEEN_PASS.includes(check.detail)) return { ...proving, claim: true };
  if (check.kind !== 'test' || !check.covers?.length) return proving;
  const directory = / \(in (.+)\)$/.exec(check.name)?.[1] ?? '';
  const wholeSuite = { directory, task: { program: '', name: 'test' }, targets: [], members: [], filters: [] };
  const unknown = { formats: [], languages: [], recursive: false, updatesSnapshots: false, cut: false };
  return { ...proving, tests: { ...wholeSuite, ...unknown, shown: true } };
}

/** Work that was verified by a whole suite or by a claim stays so. Any other pass becomes partial. */
export function upgradePasses(state: WorkState): WorkState {
  const proved: { from?: number; to: number } | undefined = state.proved;
  const checks = state.checks.map((check) => {
    const isCurrent = check.result === 'pass' && check.generation === state.mutationGeneration;
    if (!isCurrent || !proved || !PROVING_KINDS.includes(check.kind)) return check;
    return upgradePass(check, Math.min(proved.from ?? check.at, check.at));
  });
  return { ...state, checks };
}
