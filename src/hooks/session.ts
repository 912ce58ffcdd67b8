// What is known of an agent's session. Each hook is a process of its own, so all of it lives in the store.
import { statSync } from 'node:fs';
import type { HookAdapter, HookInput } from '../agents/shared/hooks.ts';
import type { InstallHost } from '../agents/types.ts';
import { getFamilyTier, isClaude } from '../config/claude-ids.ts';
import type { WorkConfig } from '../core/config.ts';
import { isTier } from '../core/model.ts';
import { isOverhead, type RequestRecord } from '../core/record.ts';
import type { WorkEvent, WorkState } from '../core/work.ts';
import { inspectWork } from '../evidence/inspect.ts';
import { recordWork } from '../evidence/journal.ts';
import type { Ledger } from '../evidence/ledger.ts';
import { reduce } from '../evidence/reduce.ts';
import { loadRunners } from '../evidence/shell/read.ts';
import { NO_WORK } from '../evidence/state.ts';
import { resolveWorkspace } from '../evidence/workspace.ts';
import { openStore } from '../store/open.ts';
import type { Store } from '../store/store.ts';
import type { ModelClass } from './guards.ts';

const HOUR_MS = 3_600_000;
const SESSION_TTL_MS = 30 * 24 * HOUR_MS;
const MAX_REQUESTS = 50;
const ROUTED_MODEL = /^(claude-)?auto\b/i;

/** One hook's call, with the settings in force. */
export interface HookInvocation {
  agent: InstallHost;
  adapter: HookAdapter;
  hook: HookInput;
  config: WorkConfig;
}

export interface HookSession extends HookInvocation {
  store: Store;
  workspace: string;
  /** The current time, if the start is not known. */
  startedAt: number;
  model?: string;
  /** What it has sent through the proxy since it started, newest first. */
  requests: RequestRecord[];
}

type SessionStart = Pick<HookSession, 'startedAt' | 'model'>;

function readCreationTime(path: string | undefined): number | undefined {
  return (path && statSync(path, { throwIfNoEntry: false })?.birthtimeMs) || undefined;
}

async function findSessionRequests(
  { agent, adapter, hook }: HookInvocation,
  store: Store,
  workspace: string,
): Promise<RequestRecord[]> {
  if (adapter.sharedIds !== 'none') return store.requests({ limit: MAX_REQUESTS, conversation: hook.session });
  const newest = await store.requests({ limit: MAX_REQUESTS });
  return newest.filter((sent) => sent.agent === agent.name && resolveWorkspace(sent.workspace ?? '').key === workspace);
}

export async function withSession<T>(
  invocation: HookInvocation,
  work: (session: HookSession) => Promise<T>,
): Promise<T> {
  const { hook, config } = invocation;
  const workspace = resolveWorkspace(hook.cwd).key;
  const store = await openStore(config.store, { isFrequent: true });
  try {
    const start = await store.memory.get<SessionStart>(`hook:start:${hook.session}`);
    const startedAt = start?.startedAt ?? readCreationTime(hook.transcript);
    // A session that once went through the proxy may have been resumed without it.
    const since = startedAt ?? Date.now() - HOUR_MS;
    const requests = (await findSessionRequests(invocation, store, workspace)).filter(
      (sent) => sent.at >= since && !isOverhead(sent),
    );
    const model = hook.model ?? start?.model;
    return await work({ ...invocation, store, workspace, startedAt: startedAt ?? Date.now(), model, requests });
  } finally {
    await store.close();
  }
}

export async function inspectSession({ store, workspace, config }: HookSession): Promise<WorkState> {
  return (await inspectWork({ store, workspace, runners: await loadRunners(config.evidence.runners) })).state;
}

export async function saveSessionStart({ store, hook }: HookSession, start: SessionStart): Promise<void> {
  await store.memory.set(`hook:start:${hook.session}`, start, SESSION_TTL_MS);
  await store.memory.set(`hook:directory:${hook.session}`, hook.cwd, SESSION_TTL_MS);
}

interface SessionRuns {
  /** One session can be open in several terminals at once. */
  open: number;
  endedAt?: number;
}

export async function countSessionRun({ store, hook }: HookSession, event: 'start' | 'end'): Promise<void> {
  const key = `hook:runs:${hook.session}`;
  const { open = 0 } = (await store.memory.get<SessionRuns>(key)) ?? {};
  const runs = event === 'start' ? { open: open + 1 } : { open: Math.max(0, open - 1), endedAt: Date.now() };
  await store.memory.set(key, runs, SESSION_TTL_MS);
}

/** When a session ended, if every run of it has. */
export async function readSessionEnd(store: Store, session: string): Promise<number | undefined> {
  const runs = await store.memory.get<SessionRuns>(`hook:runs:${session}`);
  return runs?.open === 0 ? runs.endedAt : undefined;
}

/** Stores the shell's current directory, and returns the one that it was in before this call. */
export async function swapShellDirectory({ store, hook, workspace }: HookSession): Promise<string> {
  const previous = await store.memory.get<string>(`hook:directory:${hook.session}`);
  await store.memory.set(`hook:directory:${hook.session}`, hook.cwd, SESSION_TTL_MS);
  return previous && resolveWorkspace(previous).key === workspace ? previous : hook.cwd;
}

/**
 * Accepts an alias, an id, or a cloud's spelling of one. A Claude model of a new family is `unknown`, since it may be
 * the most expensive.
 */
export function toModelClass(model: string): ModelClass {
  const name = model.toLowerCase();
  if (isTier(name)) return name;
  return getFamilyTier(`claude-${name}`) ?? (isClaude(name) ? 'unknown' : 'other');
}

export function isRouted({ requests, model = '' }: HookSession): boolean {
  return requests.length > 0 || ROUTED_MODEL.test(model);
}

export function classifyLeadModel({ requests, model }: HookSession): ModelClass {
  const newest = requests.find(
    ({ subagent, rule, attempts }) => !subagent && rule !== 'side-request' && attempts.length > 0,
  );
  const attempt = newest?.attempts.at(-1);
  if (attempt) return attempt.tier ?? toModelClass(attempt.model);
  return model ? toModelClass(model) : 'unknown';
}

/** The conversation ids under which the session's work is recorded. */
export function listConversations({ hook, requests }: HookSession): string[] {
  return [hook.session, ...requests.map(({ conversation }) => conversation)];
}

export async function recordGuardAction({ store, workspace, hook }: HookSession, guard: string): Promise<void> {
  await recordWork(store, workspace, [{ type: 'guard', guard, at: Date.now(), by: hook.session }]);
}

/**
 * Returns the keys that this session had not claimed before. When hooks run at the same time, only one gets each key.
 * With `countsAsAction`, claiming any key adds one to the guard's count of actions.
 */
export async function claimKeys(
  session: HookSession,
  guard: string,
  keys: string[],
  countsAsAction: boolean,
): Promise<string[]> {
  const by = session.hook.session;
  const events = keys.map(
    (key): WorkEvent => ({ type: 'guard', guard, at: Date.now(), by, keys: [`${guard}:${by}:${key}`] }),
  );
  let claimed: string[] = [];
  await session.store.addWork(session.workspace, events, (state = NO_WORK, fresh) => {
    claimed = keys.filter((_, index) => fresh.some((event) => event === events[index]));
    return countsAsAction && fresh[0] ? reduce(state, fresh[0]) : state;
  });
  return claimed;
}

export async function recordLedgerWriter(
  { store, hook }: HookSession,
  { path, modifiedAt }: Omit<Ledger, 'items'>,
): Promise<void> {
  await store.memory.set(`hook:wrote:${hook.session}:${path}`, true, SESSION_TTL_MS);
  await store.memory.set(`hook:written:${path}`, modifiedAt, SESSION_TTL_MS);
}

/**
 * True if the session was seen to write the ledger, or the ledger changed during the session and no other session was
 * seen to write it.
 */
export async function hasTouchedLedger(
  { store, hook, startedAt }: HookSession,
  { path, modifiedAt }: Ledger,
): Promise<boolean> {
  const [wrote, written] = await store.memory.getMany([`hook:wrote:${hook.session}:${path}`, `hook:written:${path}`]);
  return wrote === true || (modifiedAt >= startedAt && written !== modifiedAt);
}
