// Records the edits and checks that a request's new tool results show. If this fails, the request is still served.

import { LRUCache } from 'lru-cache';
import type { Skill } from '../../compiler/skills.ts';
import { isLoopback } from '../config/listen-address.ts';
import type { Config } from '../core/config.ts';
import type { HubRequest, RequestHeaders } from '../core/hub.ts';
import type { WorkspaceLocation } from '../core/tool-effect.ts';
import type { AgentTurn } from '../core/turn.ts';
import type { WorkState } from '../core/work.ts';
import { toWorkspacePath } from '../core/workspace-paths.ts';
import {
  type InspectedWork,
  type Inspection,
  inspectWork,
  type ReadTreeEvent,
  withoutTree,
} from '../evidence/inspect.ts';
import { readWork, recordWork } from '../evidence/journal.ts';
import type { Runners } from '../evidence/shell/read.ts';
import { NO_WORK } from '../evidence/state.ts';
import { readTraffic } from '../evidence/traffic.ts';
import { isOnThisMachine } from '../evidence/tree/read.ts';
import { resolveWorkspace, type Workspace } from '../evidence/workspace.ts';
import { getErrorMessage } from '../lib/errors.ts';
import type { SerialJobs } from '../lib/serial-jobs.ts';
import type { Conversation } from '../memory/conversation.ts';
import type { Store } from '../store/store.ts';
import { readHistory } from '../transcript/history.ts';

/** Long enough to spare a tool loop the look-ups, and short enough to notice a `git init`. */
const WORKSPACE_CACHE_MS = 5_000;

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
  /** The workspace that a client means by a name or a path. */
  resolve(name: string): Workspace;
  /** Records what is new in a request, and returns the state of its workspace. */
  observe(request: ObservedRequest): Promise<ObservedWork | undefined>;
  /** The state as it is now, with the working tree read if this caller's workspaces are on this machine. */
  inspect(workspace: string): Promise<InspectedWork>;
  /** Moves the work into a skill's phase. */
  recordSkill(work: ObservedWork, skill: Skill, conversation: string, requestId: string): Promise<void>;
}

/** For a caller on another machine, whose paths mean nothing here. */
export const resolveByName: WorkObserver['resolve'] = (name) => ({ key: name, root: name });

export function createWorkspaceResolver({ server }: Config): WorkObserver['resolve'] {
  if (!isLoopback(server.host)) return resolveByName;
  const resolved = new LRUCache<string, Workspace>({
    max: 1000,
    ttl: WORKSPACE_CACHE_MS,
    memoMethod: (name) => resolveWorkspace(name),
  });
  return (name) => resolved.memo(name);
}

interface WorkObserverDeps {
  store: Store;
  runners: Runners;
  resolve: WorkObserver['resolve'];
  /** Reads working trees, one job at a time for each. Absent for a caller on another machine. */
  trees?: { jobs: SerialJobs; read: ReadTreeEvent };
  now(): number;
  warn(message: string, requestId: string): void;
}

export function createWorkObserver(
  { evidence }: Config,
  { store, runners, resolve, trees, now, warn }: WorkObserverDeps,
): WorkObserver {
  const warnOfFailure = (requestId: string) => (error: unknown) =>
    void warn(`Evidence was not recorded, and the request goes on. ${getErrorMessage(error)}`, requestId);

  /** Undefined if this caller's working trees cannot be read. */
  function inspectTree(workspace: string, after?: Inspection['after']): Promise<InspectedWork> | undefined {
    return trees?.jobs.run(workspace, () => inspectWork({ store, runners, workspace, after, read: trees.read }));
  }

  /** A header may name the workspace by a path, or by any other name. */
  function locateWork({ workspace, directory }: Conversation['location']): WorkspaceLocation {
    const named = workspace && /^([a-z]:)?[\\/]/i.test(workspace) ? resolve(workspace).root : undefined;
    if (!directory) return { root: named, directory: named };
    const within = named && toWorkspacePath(directory, { root: named, directory: named }) !== undefined;
    return { root: within ? named : resolve(directory).root, directory };
  }

  async function recordTraffic({
    hub,
    headers,
    turn,
    conversation,
    requestId,
    arrivedAt,
  }: ObservedRequest): Promise<ObservedWork> {
    const { id, location, unread } = conversation;
    const workspace = location.workspace ? resolve(location.workspace).key : `conversation:${id}`;
    const { events, mayHaveWritten } = readTraffic(runners, {
      messages: readHistory(hub, turn.agent),
      from: unread.from,
      startedAt: unread.since,
      resumed: turn.kind === 'human',
      headers,
      conversation: id,
      subagent: turn.subagent,
      site: locateWork(location),
      now: now(),
    });
    let state = NO_WORK;
    if (events.length > 0) state = await recordWork(store, workspace, events);
    else if (location.workspace || !conversation.hasNewId) state = await readWork(store, workspace);
    conversation.markRead();
    // The tree as it is after this step is also the tree that a check in the next step runs on.
    const isHuman = turn.kind === 'human';
    if (!trees || !(isHuman || mayHaveWritten()) || !isOnThisMachine(workspace)) return { workspace, state };
    const after = { at: arrivedAt, ...(!isHuman && { by: id, subagent: turn.subagent }) };
    const inspected = inspectTree(workspace, after)?.then((work) => work.state, warnOfFailure(requestId));
    return { workspace, state, inspected };
  }

  return {
    resolve,
    async inspect(workspace) {
      return inspectTree(workspace) ?? { state: withoutTree(await readWork(store, workspace)), sawTree: false };
    },
    // A side request may quote the conversation's tool calls, and its own calls are not a part of the work.
    observe: async (request) =>
      evidence.enabled && request.turn.kind !== 'side'
        ? recordTraffic(request).catch(warnOfFailure(request.requestId))
        : undefined,
    async recordSkill({ workspace, state }, { id: skill, phase }, by, requestId) {
      // A question about what to do next does not start a phase.
      if (phase === 'idle' || (state.skill === skill && state.phase === phase)) return;
      await recordWork(store, workspace, [{ type: 'route', skill, phase, by, at: now() }]).catch(
        warnOfFailure(requestId),
      );
    },
  };
}
