// Evidence from traffic: what a request's new tool results say about the work. If this fails, the request still goes.
import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import type { Skill } from '../../compiler/skills.ts';
import { isLoopback } from '../config/listen-address.ts';
import type { Config } from '../core/config.ts';
import type { HubRequest, RequestHeaders } from '../core/hub.ts';
import type { WorkspaceLocation } from '../core/tool-effect.ts';
import type { AgentTurn } from '../core/turn.ts';
import type { WorkState } from '../core/work.ts';
import { toWorkspacePath } from '../core/workspace-paths.ts';
import { type InspectedWork, inspectWork, withoutTree } from '../evidence/inspect.ts';
import { readWork, recordWork } from '../evidence/journal.ts';
import type { Runners } from '../evidence/shell/read.ts';
import { readTraffic } from '../evidence/traffic.ts';
import { isOnThisMachine } from '../evidence/tree/read.ts';
import { type Workspace, workspaceOf } from '../evidence/workspace.ts';
import { getErrorMessage } from '../lib/errors.ts';
import type { SerialJobs } from '../lib/serial-jobs.ts';
import type { Conversation } from '../memory/conversation.ts';
import type { Store } from '../store/store.ts';

/** Long enough to spare a tool loop the look-ups, and short enough to notice a `git init`. */
const WORKSPACE_CACHE_MS = 5_000;
/** Starting git takes a few milliseconds of this thread, so the request is given time to leave first. */
const INSPECT_DELAY_MS = 20;

export interface ObservedWork {
  workspace: string;
  state: WorkState;
  /** The state once the working tree has been read, if it is being read. No request waits for that. */
  inspected?: Promise<WorkState | undefined>;
}

interface ObservedRequest {
  hub: HubRequest;
  headers: RequestHeaders;
  turn: AgentTurn;
  conversation: Conversation;
  requestId: string;
  arrivedAt: number;
}

export interface WorkObserver {
  /** The workspace that a client's name for one stands for. */
  resolve(name: string): Workspace;
  /** Records what is new in a request, and returns the state of its workspace. */
  observe(request: ObservedRequest): Promise<ObservedWork | undefined>;
  /** The state as it is now, with the working tree read if this caller's workspaces are on this machine. */
  inspect(workspace: string): Promise<InspectedWork>;
  /** A person's new turn moves the work into its skill's phase. */
  follow(work: ObservedWork, skill: Skill, conversation: string, requestId: string): Promise<void>;
}

/** For a caller on another machine, whose paths mean nothing here. */
export const resolveByName: WorkObserver['resolve'] = (name) => ({ key: name, root: name });

export function createWorkspaceResolver({ server }: Config): WorkObserver['resolve'] {
  if (!isLoopback(server.host)) return resolveByName;
  const resolved = new LRUCache<string, Workspace>({
    max: 1000,
    ttl: WORKSPACE_CACHE_MS,
    memoMethod: (name) => workspaceOf(name),
  });
  return (name) => resolved.memo(name);
}

interface WorkObserverDeps {
  store: Store;
  runners: Runners;
  resolve: WorkObserver['resolve'];
  /** Absent for a caller whose paths mean nothing here. */
  readings?: SerialJobs;
  now(): number;
  warn(message: string, requestId: string): void;
}

export function createWorkObserver(
  { evidence }: Config,
  { store, runners, resolve, readings, now, warn }: WorkObserverDeps,
): WorkObserver {
  const failed = (requestId: string) => (error: unknown) =>
    void warn(`Evidence was not recorded, and the request goes on. ${getErrorMessage(error)}`, requestId);

  /** A header may name the workspace by a path, or by any other name. */
  function siteOf({ workspace, directory }: Conversation['whereabouts']): WorkspaceLocation {
    const named = workspace && /^([a-z]:)?[\\/]/i.test(workspace) ? resolve(workspace).root : undefined;
    if (!directory) return { root: named, directory: named };
    const within = named && toWorkspacePath(directory, { root: named, directory: named }) !== undefined;
    return { root: within ? named : resolve(directory).root, directory };
  }

  async function read({
    hub,
    headers,
    turn,
    conversation,
    requestId,
    arrivedAt,
  }: ObservedRequest): Promise<ObservedWork> {
    const { id, whereabouts, unread } = conversation;
    const workspace = whereabouts.workspace ? resolve(whereabouts.workspace).key : `conversation:${id}`;
    const { events, mayHaveWritten } = readTraffic(runners, {
      messages: hub.messages,
      from: unread.from,
      startedAt: unread.since,
      resumed: turn.kind === 'human',
      headers,
      conversation: id,
      subagent: turn.subagent,
      site: siteOf(whereabouts),
      now: now(),
    });
    const state = events.length > 0 ? await recordWork(store, workspace, events) : await readWork(store, workspace);
    conversation.markRead();
    // The reading after one step is also the one before the next, which may run a check.
    const isHuman = turn.kind === 'human';
    if (!readings || !(isHuman || mayHaveWritten()) || !isOnThisMachine(workspace)) return { workspace, state };
    const after = { at: arrivedAt, ...(!isHuman && { by: id, subagent: turn.subagent }) };
    const inspect = () => sleep(INSPECT_DELAY_MS).then(() => inspectWork({ store, runners, workspace, after }));
    const inspected = readings.run(workspace, inspect).then((work) => work.state, failed(requestId));
    return { workspace, state, inspected };
  }

  return {
    resolve,
    async inspect(workspace) {
      if (readings) return readings.run(workspace, () => inspectWork({ store, runners, workspace }));
      return { state: withoutTree(await readWork(store, workspace)), sawTree: false };
    },
    // Housekeeping may quote the conversation's calls, and its own are not the work.
    observe: async (request) =>
      evidence.enabled && request.turn.kind !== 'side' ? read(request).catch(failed(request.requestId)) : undefined,
    async follow({ workspace, state }, { id: skill, phase }, by, requestId) {
      // Asking what to do next is no work of its own.
      if (phase === 'idle' || (state.skill === skill && state.phase === phase)) return;
      await recordWork(store, workspace, [{ type: 'route', skill, phase, by, at: now() }]).catch(failed(requestId));
    },
  };
}
