// Recognises test files by the patterns in the diff policy. These decide what may ship unattended, so they are kept apart
// from the ones in evidence/file-kinds.ts, which estimate what a check covers and give other answers for some paths.
import { getDiffPolicy } from '../policy.ts';

/** Whether a test runner would run this file, as opposed to a helper, a fixture or the product. */
export function isPolicyTestFile(path: string): boolean {
  const { named, placed, unseen, helpers } = getDiffPolicy().tests;
  return !unseen(path) && (named(path) || (placed(path) && !helpers(path)));
}

export function isTestSupport(path: string): boolean {
  const { named, support } = getDiffPolicy().tests;
  return !isPolicyTestFile(path) && (support(path) || named(path));
}
