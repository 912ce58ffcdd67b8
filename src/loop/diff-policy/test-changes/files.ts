// Recognises test files by their paths.
import { getDiffPolicy } from '../policy.ts';

/** Whether a test runner would run this file, as opposed to a helper, a fixture or the product. */
export function isTestFile(path: string): boolean {
  const { named, placed, unseen, helpers } = getDiffPolicy().tests;
  return !unseen(path) && (named(path) || (placed(path) && !helpers(path)));
}

export function isTestSupport(path: string): boolean {
  const { named, support } = getDiffPolicy().tests;
  return !isTestFile(path) && (support(path) || named(path));
}
