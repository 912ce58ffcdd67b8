// A conversation's records, arranged as a person thinks of it: their turns, and what the agent did in each.

import { getFinalTier, isOverhead, JUDGE, PROBE } from '../../core/record.ts';
import type { LoggedRequest } from '../../reports/cost.ts';

export const ROLE_NAMES = {
  message: 'Your message',
  resent: 'Message resent',
  step: 'Tool step',
  housekeeping: 'Housekeeping',
  compaction: 'Compaction',
  judge: 'Judge',
  refresh: 'Cache refresh',
  probe: 'Model probe',
  adviser: 'Adviser',
  subagent: "Subagent's task",
  subagentStep: 'Subagent step',
};
type RequestRole = keyof typeof ROLE_NAMES;

/** Requests in a row that were handled alike, and so are explained once. */
export type RequestGroup = [LoggedRequest, ...LoggedRequest[]];

export interface ConversationTurn {
  /** The person's message. Absent when that is not among the records. */
  opener?: LoggedRequest;
  /** Oldest first, the opener included. */
  requests: RequestGroup;
}

export function getRole({ turn, rule, stage, subagent, resent }: LoggedRequest): RequestRole {
  if (stage) return 'adviser';
  if (isOverhead({ rule, turn })) return rule === JUDGE ? 'judge' : rule === PROBE ? 'probe' : 'refresh';
  // An older record has no kind, but its rule mostly tells.
  const kind = turn ?? (rule === 'tool-loop' ? 'step' : rule === 'side-request' ? 'side' : 'human');
  if (kind === 'side') return 'housekeeping';
  if (kind === 'compaction') return kind;
  if (subagent) return kind === 'human' ? 'subagent' : 'subagentStep';
  if (kind !== 'human') return 'step';
  return resent ? 'resent' : 'message';
}

/** The conversation's own work, as opposed to a subagent's or a side request. */
export function isMainWork(request: LoggedRequest): boolean {
  return ['message', 'resent', 'step'].includes(getRole(request));
}

/** Leaves out cache refreshes, probes and the judge's calls, which are no requests of a client's. */
export function withoutOverhead(requests: LoggedRequest[]): LoggedRequest[] {
  return requests.filter((request) => !isOverhead(request));
}

export function fellBack(request: LoggedRequest): boolean {
  const { attempts, routedTo } = request;
  return (
    new Set(attempts.map(({ model }) => model)).size > 1 ||
    (routedTo !== undefined && routedTo !== getFinalTier(request))
  );
}

/** An attempt that follows a good one continues a paused turn, and is no retry. */
export function wasRetried({ attempts }: LoggedRequest): boolean {
  return attempts.slice(0, -1).some(({ outcome }) => outcome !== 'ok');
}

export function hadProblem(request: LoggedRequest): boolean {
  return wasRetried(request) || fellBack(request) || !['ok', 'preview'].includes(request.outcome);
}

/** Housekeeping is left out: agents name a small model for it, and that is no loss. */
export function isPinnedByName(request: LoggedRequest): boolean {
  return request.pinnedBy === 'client' && isMainWork(request);
}

/** A message that comes again while it has no answer is a retry. After an answer, it was asked again. */
function opensTurn(request: LoggedRequest, current?: ConversationTurn): boolean {
  const role = getRole(request);
  if (role !== 'resent') return role === 'message';
  const earlier = current?.requests.findLast(isMainWork);
  return !earlier || earlier.outcome === 'ok' || getRole(earlier) === 'step';
}

/** Takes records oldest first. */
export function groupIntoTurns(requests: LoggedRequest[]): ConversationTurn[] {
  const turns: ConversationTurn[] = [];
  // The judge is asked before its turn, and an agent may ask for a title before the first.
  let ahead: LoggedRequest[] = [];
  for (const request of requests) {
    const role = getRole(request);
    const current = turns.at(-1);
    if (role === 'judge' || (role === 'housekeeping' && !current)) {
      ahead.push(request);
      continue;
    }
    const arrived = [...ahead, request] as LoggedRequest[] as RequestGroup;
    ahead = [];
    if (opensTurn(request, current)) turns.push({ opener: request, requests: arrived });
    else if (current) current.requests.push(...arrived);
    else turns.push({ requests: arrived });
  }
  const last = turns.at(-1);
  if (last) last.requests.push(...ahead);
  else if (ahead.length > 0) turns.push({ requests: ahead as RequestGroup });
  return turns;
}

function toHandlingKey(request: LoggedRequest): string {
  const { rule, skill, reasons, attempts, outcome } = request;
  return JSON.stringify([getRole(request), rule, skill, reasons, outcome, attempts.map(({ model }) => model)]);
}

export function groupSimilarRequests(requests: LoggedRequest[]): RequestGroup[] {
  const runs: RequestGroup[] = [];
  for (const request of requests) {
    const run = runs.at(-1);
    if (run && toHandlingKey(run[0]) === toHandlingKey(request)) run.push(request);
    else runs.push([request]);
  }
  return runs;
}
