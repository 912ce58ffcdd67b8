// At the end of a session: tells the proxy that its prompt caches need no more refreshes.
import { saveSessionEnd } from '../memory/kept-caches.ts';
import { createMemory } from '../memory/snapshots.ts';
import { type HookInvocation, listConversations, withSession } from './session.ts';

export async function handle(invocation: HookInvocation): Promise<undefined> {
  await withSession(invocation, (session) =>
    saveSessionEnd(createMemory(session.store.memory), [...new Set(listConversations(session))]),
  );
}
