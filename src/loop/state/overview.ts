// The loop's state as the store has it, for a server that does not look into workspaces.
import type { Store } from '../../store/store.ts';
import { readMirroredGoals } from '../goals/records.ts';
import { listItems, toQueueRow } from './items.ts';
import { listRegisteredWorkspaces } from './journals.ts';
import { listTrust } from './trust.ts';

export const listLoopWorkspaces = listRegisteredWorkspaces;

export async function readLoopOverview(store: Store, workspace: string) {
  const shelf = { store, workspace };
  return {
    queue: (await listItems(shelf, 'waiting')).map(toQueueRow),
    trust: await listTrust(shelf),
    goals: await readMirroredGoals(shelf),
  };
}
