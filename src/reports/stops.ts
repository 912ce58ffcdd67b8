// The caps that are stopping requests.
import type { Store } from '../store/store.ts';
import { isMainRequest } from './session.ts';

export interface CapStop {
  /** The cap, in the words of its error. */
  stoppedBy: string;
  /** Of the last request that it stopped. */
  at: string;
  conversation: string;
  key?: string;
}

/** The caps that have stopped a conversation since `since` which has not gone on afterwards, the latest first. */
export async function listCapStops(store: Store, since: number, key?: string): Promise<CapStop[]> {
  const stops: CapStop[] = [];
  for (const { id, at, conversation, key: owner, stoppedBy } of await store.stoppedRequests(since, key)) {
    if (!stoppedBy || stops.some((stop) => stop.stoppedBy === stoppedBy)) continue;
    let [isAfterStop, hasGoneOn] = [false, false];
    await store.forEachRequest({ conversation, since: at }, (later) => {
      hasGoneOn ||= isAfterStop && later.key === owner && later.outcome === 'ok' && isMainRequest(later);
      isAfterStop ||= later.id === id;
    });
    if (!hasGoneOn) stops.push({ stoppedBy, at: new Date(at).toISOString(), conversation, key: owner });
  }
  return stops;
}
