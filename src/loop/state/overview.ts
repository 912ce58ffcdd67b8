// The loop's state for the dashboard, which reads only the store and never a workspace's files.
import type { Store } from '../../store/store.ts';
import { readMirroredGoals } from '../goals/records.ts';
import { listItems, toQueueRow } from './items.ts';
import { listRegisteredWorkspaces } from './journals.ts';
import { listTrust } from './trust.ts';

export const listLoopWorkspaces = listRegisteredWorkspaces;

export async function readLoopOverview(store: Store, workspace: string) {
  const workspaceStore = { store, workspace };
  return {
    queue: (await listItems(workspaceStore, 'waiting')).map(toQueueRow),
    trust: await listTrust(workspaceStore),
    goals: await readMirroredGoals(workspaceStore),
  };
}
