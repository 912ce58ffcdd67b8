// Closes the panes of teammates whose parent session is on record as ended.
import type { Env } from '../config/variables.ts';
import type { Store } from '../store/store.ts';
import { readSessionEnd } from './session.ts';
import { closePane, findTeammatePanes, type TeammatePane } from './teammate-panes.ts';

export interface ReapedPane extends TeammatePane {
  action: 'closed' | 'would close' | 'kept' | 'failed';
  reason: string;
}

async function findReasonToKeep(store: Store, { parentSession, startedAt }: TeammatePane): Promise<string | undefined> {
  const endedAt = await readSessionEnd(store, parentSession);
  if (endedAt === undefined) return 'its parent session is not on record as ended';
  // The session was then resumed where no hook could record it.
  return startedAt > endedAt ? 'it started after its parent session ended' : undefined;
}

export async function reapTeammates(store: Store, env: Env, dryRun = false): Promise<ReapedPane[]> {
  const results: ReapedPane[] = [];
  for (const pane of await findTeammatePanes(env)) {
    const reason = await findReasonToKeep(store, pane);
    if (reason) results.push({ ...pane, action: 'kept', reason });
    else if (dryRun || (await closePane(pane))) {
      results.push({ ...pane, action: dryRun ? 'would close' : 'closed', reason: 'its parent session has ended' });
    } else results.push({ ...pane, action: 'failed', reason: 'tmux did not close it' });
  }
  return results;
}
