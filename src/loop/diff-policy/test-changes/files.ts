// Recognises test files by the patterns in the diff policy.
import { getDiffPolicy } from '../policy.ts';

/**
 * Whether a runner finds this file by default, as opposed to a helper, a fixture or the product. A doubtful file does
 * not count, because unattended work may add to a test file without review. Coverage needs the opposite bias, and has
 * `mayBeTestFile`.
 */
export function isSurelyTestFile(path: string): boolean {
  const { named, placed, unseen, helpers } = getDiffPolicy().tests;
  return !unseen(path) && (named(path) || (placed(path) && !helpers(path)));
}

export function isTestSupport(path: string): boolean {
  const { named, support } = getDiffPolicy().tests;
  return !isSurelyTestFile(path) && (support(path) || named(path));
}
