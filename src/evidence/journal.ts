import { UNIQUE_ID_LENGTH } from '../core/hub.ts';
import type { WorkEvent, WorkState } from '../core/work.ts';
import { scrubCommandLine } from '../lib/secrets/commands.ts';
import type { Store } from '../store/store.ts';
import { reduce } from './reduce.ts';
import { NO_WORK } from './state.ts';

export async function readWork(store: Store, workspace: string): Promise<WorkState> {
  return (await store.workState(workspace)) ?? NO_WORK;
}

/** A person or a model may name a check by its whole command. */
function scrubName(event: WorkEvent): WorkEvent {
  return 'name' in event ? { ...event, name: scrubCommandLine(event.name) } : event;
}

/** Adds events in one transaction, so that the server, hooks and commands can all write at once. */
export function recordWork(store: Store, workspace: string, events: WorkEvent[]): Promise<WorkState> {
  return store.addWork(workspace, events.map(scrubName), (state = NO_WORK, fresh) => fresh.reduce(reduce, state));
}

/** The keys under which one of a tool call's events counts once, whoever reports it. `part` tells its events apart. */
export function callKeys(conversation: string, callId: string, part: string): string[] {
  const own = `${conversation}/${callId}/${part}`;
  return callId.length >= UNIQUE_ID_LENGTH ? [own, `/${callId}/${part}`] : [own];
}
