// Works out which conversation a request belongs to, and what is known of it so far.
import type { HubRequest } from '../core/hub.ts';
import type { Route } from '../core/route.ts';
import type { AgentTurn } from '../core/turn.ts';
import { newOrderedId } from '../lib/hash.ts';
import { withFields } from '../lib/objects.ts';
import { readClientEffort } from '../transcript/client-effort.ts';
import type { TurnSources } from './current-turn.ts';
import { keepEffortHistory } from './effort.ts';
import { toThreadName, withRefreshes } from './kept-caches.ts';
import { type FoundSnapshots, type HistoryPosition, loadSnapshots, locateRequest } from './lookup.ts';
import { type ConversationMemory, type Snapshot, toThreadKey } from './snapshots.ts';

const GENERATED_ID_PREFIX = 'conv';
/** Without ids, the same opening words after this long are a new conversation, and not a retry. */
const RETRY_WINDOW_MS = 10 * 60_000;

type MemoryReader = Pick<ConversationMemory, 'snapshots' | 'withTexts' | 'values'>;

/** For a request that must start afresh, because the real memory cannot be read. */
export const EMPTY_MEMORY: MemoryReader = {
  snapshots: async () => [],
  values: async () => [],
  withTexts: async (snapshot) => snapshot,
};

export interface RecallInput {
  request: HubRequest;
  turn: AgentTurn;
  now: number;
}

export interface RecalledConversation {
  position: HistoryPosition;
  /** The state before this request, without what refers to messages that are no longer in the history. */
  snapshot: Snapshot & Required<Pick<Snapshot, 'effort' | 'clientEffort'>>;
  /** The snapshot of an earlier try of this very request. */
  earlierTry?: Snapshot;
  /** The models that refused an earlier turn of this history, as opposed to an earlier try of this request. */
  inheritedRefusals: string[];
  /** Where to store the thread's latest state. Absent without ids, and for a one-off request under the same ids. */
  threadKey?: string;
  /** The name under which its caches are kept warm. Absent for a one-off request. */
  threadName?: string;
  parentRoute?: Route;
  turnSources: TurnSources;
  /** Snapshots to write again, marked as continued by this request. */
  continued: [key: string, Snapshot][];
  /** The snapshot may be an unrelated client's, so any client's own text in it must not be sent. */
  isUnproven: boolean;
  /** An earlier request of this history has a snapshot. */
  hasAncestor: boolean;
}

/** What the steps below work from. */
interface RecallState extends RecallInput, FoundSnapshots {
  position: HistoryPosition;
  /** Unrelated clients have had this very history, so the request is treated as a conversation joined midway. */
  isAmbiguous: boolean;
}

/** The two snapshots that the new one is made from, with their injections' texts. */
interface SourceSnapshots {
  base?: Snapshot;
  earlierTry?: Snapshot;
}

export async function recall(memory: MemoryReader, input: RecallInput): Promise<RecalledConversation> {
  const position = await locateRequest(input.request, input.turn);
  const found = await loadSnapshots(memory, input.request, input.turn, position);
  const isAmbiguous = found.ancestor?.snapshot.ambiguous === true;
  const state = withFields(found, { position, isAmbiguous, ...input });
  if (isAmbiguous) state.ancestor = undefined;

  const withTexts = (snapshot?: Snapshot) => snapshot && memory.withTexts(snapshot);
  const base = await withTexts(chooseBase(state));
  const earlierTry = await withTexts(findEarlierTry(state));
  const caches = await withRefreshes(memory, { ...base?.warm, ...earlierTry?.warm }, input.now);
  const snapshot = buildSnapshot(state, { base, earlierTry }, caches);
  const threadKey = chooseThreadKey(state, base);
  // An unrelated client can send the same history, and its turns are not this conversation's.
  const ifOwn = (other?: Snapshot) => (other?.conversation === snapshot.conversation ? other : undefined);
  return {
    position,
    snapshot,
    earlierTry,
    inheritedRefusals: base?.refused ?? [],
    threadKey,
    threadName: isOneOff(state, threadKey) ? undefined : toThreadName(snapshot.conversation, input.turn.subagent),
    parentRoute: found.parent?.route,
    turnSources: {
      earlierTry: ifOwn(earlierTry),
      base: isUnproven(state) ? ifOwn(base) : base,
      latest: threadKey ? found.thread : undefined,
      parent: found.parent,
    },
    continued: await markContinued(memory, state),
    isUnproven: isUnproven(state),
    hasAncestor: found.ancestor !== undefined,
  };
}

function isUnproven({ ancestor }: RecallState): boolean {
  return ancestor?.isProven === false;
}

/** The snapshot that the conversation continues from. */
function chooseBase({ turn, position, sameRequest, ancestor, thread, isAmbiguous }: RecallState): Snapshot | undefined {
  // A request to summarise can repeat one that was answered, and then needs all that was injected into that one.
  if (turn.kind === 'compaction' && sameRequest && !isAmbiguous) return sameRequest;
  if (ancestor) return ancestor.snapshot;
  // The history was compacted or rewritten, so the turns that were refused are no longer in it.
  const startsOver = position.isOpening && (turn.kind === 'human' || turn.kind === 'side');
  return thread && !startsOver ? { ...thread, refused: [] } : undefined;
}

function isRetryable({ retryUntil = Infinity }: Snapshot, now: number): boolean {
  return now < retryUntil;
}

function findEarlierTry({ turn, now, sameRequest, isAmbiguous }: RecallState): Snapshot | undefined {
  const mayBeAnotherClient = isAmbiguous && !turn.session;
  return sameRequest && isRetryable(sameRequest, now) && !mayBeAnotherClient ? sameRequest : undefined;
}

function chooseConversationId(state: RecallState, { base, earlierTry }: SourceSnapshots): string {
  if (state.turn.session !== undefined) return state.turn.session;
  const known = state.position.isOpening ? undefined : (earlierTry?.conversation ?? inheritId(state, base));
  return known ?? newOrderedId(GENERATED_ID_PREFIX);
}

/** The base's conversation id, if a request without ids may use it. */
function inheritId({ ancestor }: RecallState, base: Snapshot | undefined): string | undefined {
  // Two conversations can share an opening. The first to continue it keeps the id, and the second gets a new one.
  const continuedBy = ancestor?.snapshot.continuedBy;
  if (continuedBy !== undefined && continuedBy !== ancestor?.exchange.next) return undefined;
  // An id that an agent chose stays that agent's, and so does the work state that is stored under it.
  const isGenerated = base?.conversation.startsWith(`${GENERATED_ID_PREFIX}_`);
  return isGenerated || ancestor?.exchange.isUnique ? base?.conversation : undefined;
}

/** Records that this request is the first to continue its ancestor, which is how `inheritId` later detects a fork. */
async function markContinued(memory: MemoryReader, { turn, ancestor }: RecallState): Promise<[string, Snapshot][]> {
  const continuedBy = ancestor?.exchange.next;
  if (turn.session || !continuedBy || ancestor.snapshot.continuedBy) return [];
  const marked: [string, Snapshot][] = [];
  for (const [key, copy] of ancestor.copies) marked.push([key, { ...(await memory.withTexts(copy)), continuedBy }]);
  return marked;
}

/** Agents also send one-off requests under a session's ids, which must not replace the state of the real thread. */
function chooseThreadKey({ request, turn, position, thread }: RecallState, base?: Snapshot): string | undefined {
  const isApart = !base && (!hasTools(request) || (thread && thread.system !== position.system));
  return turn.session && !isApart ? toThreadKey(turn.session, turn.subagent) : undefined;
}

function hasTools({ tools = [] }: HubRequest): boolean {
  return tools.some(({ input_schema }) => input_schema);
}

/** Without ids, a client that offers no tools is known to hold a conversation only once it has continued one. */
function isOneOff({ request, turn, ancestor }: RecallState, threadKey: string | undefined): boolean {
  return turn.session ? threadKey === undefined : !ancestor && !hasTools(request);
}

function buildSnapshot(
  state: RecallState,
  sources: SourceSnapshots,
  caches: Snapshot['warm'],
): RecalledConversation['snapshot'] {
  const { request, turn, now, position } = state;
  const { base, earlierTry } = sources;
  return {
    conversation: chooseConversationId(state, sources),
    system: position.system,
    placements: keepInjections(state, base),
    retryUntil: !turn.session && position.isOpening ? now + RETRY_WINDOW_MS : undefined,
    wholeOpening: position.wholeOpening,
    route: base?.route,
    verdict: (turn.kind === 'step' ? base : earlierTry)?.verdict,
    whereabouts: {
      workspace: turn.workspace ?? base?.whereabouts.workspace,
      directory: turn.directory ?? (isUnproven(state) ? undefined : base?.whereabouts.directory),
    },
    read: (position.isOpening ? undefined : earlierTry?.read) ?? base?.read,
    refused: collectRefusals(state, base),
    warm: selectWarmCaches(state, caches),
    promptCount: base?.promptCount,
    hoistEffort: Boolean(earlierTry?.hoistEffort || base?.hoistEffort),
    effort: keepEffortHistory(position, base, earlierTry),
    // A side request has settings of its own, so a difference from the conversation's is no choice.
    clientEffort: readClientEffort(request, turn.words, turn.kind === 'side' ? undefined : base?.clientEffort),
    thinkingFrom: findThinkingStart(state, sources),
  };
}

/** Without a hash, the place is the system prompt, which every history has. */
function isInHistory({ messageIndexes }: HistoryPosition, hash: string | undefined): boolean {
  return hash === undefined || messageIndexes.has(hash);
}

function keepInjections({ turn, position }: RecallState, base: Snapshot | undefined): Snapshot['placements'] {
  // Housekeeping with a system prompt of its own shares no cache with the conversation, and gets no contract.
  const sharesPrompt = turn.kind === 'human' || turn.kind === 'step' || base?.system === position.system;
  return base && sharesPrompt ? base.placements.filter(({ at }) => isInHistory(position, at)) : [];
}

function collectRefusals({ sameRequest, earlierForms, now }: RecallState, base: Snapshot | undefined): string[] {
  const earlierTries = [sameRequest, ...earlierForms].filter((snapshot) => snapshot && isRetryable(snapshot, now));
  return [...new Set([base, ...earlierTries].flatMap((snapshot) => snapshot?.refused ?? []))];
}

/** The prompt caches that have not expired, and that hold a prefix of this very prompt. */
function selectWarmCaches({ position, now }: RecallState, caches: Snapshot['warm']): Snapshot['warm'] {
  return Object.fromEntries(
    Object.entries(caches).filter(
      ([, { until, under, at }]) => until > now && under === position.preamble && isInHistory(position, at),
    ),
  );
}

/** In an ambiguous history the injections that earlier thinking was bound to are unknown, so all of it is left out. */
function findThinkingStart({ position, isAmbiguous }: RecallState, { base, earlierTry }: SourceSnapshots) {
  if (isAmbiguous) return position.head;
  return [earlierTry?.thinkingFrom, base?.thinkingFrom].find((hash) => hash && isInHistory(position, hash));
}
