// At the end of a session: tells the proxy that its prompt caches need no more refreshes, and closes its teammates' panes.
import { saveSessionEnd } from '../memory/kept-caches.ts';
import { createMemory } from '../memory/snapshots.ts';
import { reapTeammates } from './reap.ts';
import { countSessionRun, type HookInvocation, listConversations, withSession } from './session.ts';

export async function handle(invocation: HookInvocation): Promise<undefined> {
  await withSession(invocation, async (session) => {
    await saveSessionEnd(createMemory(session.store.memory), [...new Set(listConversations(session))]);
    if (!invocation.adapter.endsTeam?.(invocation.hook)) return;
    await countSessionRun(session, 'end');
    await reapTeammates(session.store, process.env);
  });
}
