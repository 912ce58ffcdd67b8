import { readFileSync } from 'node:fs';
import { shippedPath } from '../../lib/package.ts';
import type { Runners } from './runners.ts';

// JSON, and checked by tests instead of here, because every hook pays for reading it.
const shipped = JSON.parse(readFileSync(shippedPath('policies', 'runners.json'), 'utf8')) as Runners;

/** A later file comes before an earlier one, and all of them before the shipped runners. */
export async function loadRunners(userFiles: string[]): Promise<Runners> {
  if (userFiles.length === 0) return shipped;
  const { withUserFile } = await import('./user-runners.ts');
  return userFiles.reduce(withUserFile, shipped);
}
