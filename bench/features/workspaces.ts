// The work and the loops of the made-up team's workspaces, which the dashboard's overview reads.
import type { WorkEvent } from '../../src/core/work.ts';
import { recordWork } from '../../src/evidence/journal.ts';
import { saveMirroredGoals } from '../../src/loop/goals/records.ts';
import { createItem, saveItem } from '../../src/loop/state/items.ts';
import type { Store } from '../../src/store/store.ts';
import { WORKSPACES } from './team.ts';

const CHECKS = 20;
const GOALS = 10;
/** Three a day for 90 days, of which the last few still wait. */
const ITEMS = 270;
const WAITING = 10;

export async function fillWorkspaces(store: Store): Promise<void> {
  const at = Date.now();
  const events = Array.from({ length: CHECKS }, (_, n): WorkEvent[] => [
    { type: 'mutation', files: [`src/part-${n}.ts`], at },
    { type: 'evidence', name: `npm test -- part-${n}`, kind: 'test', result: 'pass', detail: 'exit code 0', at },
  ]).flat();
  const order = { skill: 'debug', spec: 'Find the cause and mend it. '.repeat(40), done_when: ['`npm test` passes'] };
  const goals = Array.from({ length: GOALS }, (_, n) => ({ name: `goal-${n}`, status: 'satisfied', lastPass: null }));
  async function fill(workspace: string): Promise<void> {
    const shelf = { store, workspace };
    await recordWork(store, workspace, events);
    await saveMirroredGoals(shelf, goals);
    for (let n = ITEMS; n > 0; n--)
      await saveItem(shelf, createItem(`Test ${n} fails`), { order, state: n > WAITING ? 'merged' : 'waiting' });
  }
  await Promise.all(WORKSPACES.map(fill));
}
