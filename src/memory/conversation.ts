// A conversation's memory, as one request sees it. If memory fails, that is logged and the request goes on.

import { applyInjections, type InjectionRequest, isAdvice, planInjections } from '../../compiler/inject.ts';
import type { SkillLibrary } from '../../compiler/skills.ts';
import type { HubRequest } from '../core/hub.ts';
import type { Effort, Model } from '../core/model.ts';
import type { Prompt } from '../core/prompt.ts';
import type { ClientEffort, Route, RoutingHistory } from '../core/route.ts';
import type { AgentTurn, Classification } from '../core/turn.ts';
import { digest } from '../lib/hash.ts';
import { withFields } from '../lib/objects.ts';
import { repeatInSlices } from '../lib/slices.ts';
import { type CurrentTurn, findCurrentTurn } from './current-turn.ts';
import { type PlannedEffort, planEffortMessages, withoutLoneEfforts, withValidThinking } from './effort.ts';
import { EMPTY_MEMORY, type RecallInput, recall } from './recall.ts';
import { type ConversationState, isPartOfConversation, remember, type TurnOutcome } from './remember.ts';
import { type ConversationMemory, type Snapshot, toAskedKey } from './snapshots.ts';
import {
  completeLookup,
  listThinkingLookups,
  restoreThinking,
  type StoredThinking,
  type ThinkingLookup,
  withoutThinking,
} from './thinking.ts';

const THINKING_PER_READ = 400;
const NEWEST_ANSWERS = 12;

type CompiledPrompt = Pick<Prompt, 'hub' | 'contracts' | 'hoistEffort'>;
type ReportMemoryError = (error: unknown) => void;

interface CompileOptions {
  /** Take the efforts out of the messages. Once that is done, it is done for the rest of the conversation. */
  hoistEffort: boolean;
  /** The client may not send thinking back, so it is stored here and put back. */
  storeThinking: boolean;
}

export interface Conversation {
  id: string;
  /** The id was made for this request, so nothing is stored under it yet. */
  hasNewId: boolean;
  /** The name of this conversation, or of this subagent of it. Absent for a one-off call. */
  thread?: string;
  /** A hash of the system prompt and the tools. */
  preamble: string;
  past: RoutingHistory;
  parentRoute?: Route;
  clientEffort: ClientEffort;
  /** This very request has come before. */
  isRetry: boolean;
  /** The verdict that an earlier try or step of this turn was routed by. Null if it was routed without one. */
  verdict?: Classification | null;
  /** Stores the turn's verdict along with its route. */
  keepVerdict(verdict: Classification | null): void;
  /** Set by `enterTurn`. Changes to it are stored along with the route. */
  getCurrentTurn(): CurrentTurn | undefined;
  /** Finds the person's turn that this request opens or continues. `generation` is the work's, as it is now. */
  enterTurn(requestId: string, generation?: number): void;
  /** As the agent last stated them. A compacted history may no longer state them. */
  location: Pick<AgentTurn, 'workspace' | 'directory'>;
  /** The first message whose evidence is not on record, and when the request before it came (0 if unknown). */
  unread: { from: number; since: number };
  /** Notes that the evidence of this whole request is on record. */
  markRead(): void;
  /** The request with every earlier injection and the wanted new ones, which are stored before this returns. */
  compile(library: SkillLibrary, wanted: InjectionRequest, options: CompileOptions): Promise<CompiledPrompt>;
  /** For an attempt with effort messages. A new one is stored before this returns. */
  withEffortMessages(prompt: Prompt, model: Model, wanted?: Effort): Promise<PlannedEffort & { hub: HubRequest }>;
  /** For an attempt without them: the request without the thinking that depends on them. */
  withoutEffortMessages(request: HubRequest): HubRequest;
  /** Sends this model no effort messages. If it then answers, later requests leave them out too. */
  rejectEffortMessages(model: string): void;
  hasRejectedEffortMessages(model: string): boolean;
  /** The index of the last message that a model has in its cache. */
  findLastCachedMessage(model: string): number | undefined;
  /** Leaves out the thinking so far. If the request is then answered, later requests leave it out too. */
  dropThinking(request: HubRequest): HubRequest;
  remember(outcome: TurnOutcome): Promise<void>;
  /** Stores only what the dialect needs, for a reply that no model gave. */
  saveValues(values: [key: string, value: unknown][]): Promise<void>;
}

export async function openConversation(
  memory: ConversationMemory,
  input: RecallInput,
  warn: ReportMemoryError,
): Promise<Conversation> {
  const recalled = await recall(memory, input).catch((error: unknown) => {
    warn(error);
    return recall(EMPTY_MEMORY, input);
  });
  const state: ConversationState = withFields(recalled, { memory, ...input });
  const { snapshot } = state;
  const { rejectedBy = [] } = snapshot.effort;
  /** The model that rejected this request while it had effort messages, which may not have been the cause. */
  let rejectingModel: string | undefined;
  return {
    id: snapshot.conversation,
    hasNewId: state.position.isOpening && input.turn.session === undefined,
    thread: state.threadName,
    preamble: state.position.preamble,
    past: snapshot,
    parentRoute: state.parentRoute,
    clientEffort: snapshot.clientEffort,
    isRetry: state.earlierTry !== undefined,
    verdict: snapshot.verdict,
    keepVerdict(verdict) {
      snapshot.verdict = verdict;
    },
    // V8 would allocate a getter among the long-lived objects, and so keep the whole request until a full collection.
    getCurrentTurn: () => snapshot.turn,
    enterTurn(requestId, generation) {
      snapshot.turn = findCurrentTurn(input.turn, state.turnSources, requestId);
      if (snapshot.turn) snapshot.turn.generation ??= generation;
    },
    location: snapshot.whereabouts,
    unread: { from: (findMessage(state, snapshot.read?.at) ?? -1) + 1, since: snapshot.read?.answeredAt ?? 0 },
    markRead() {
      state.hasRecordedEvidence = true;
    },
    async compile(library, wanted, { hoistEffort, storeThinking }) {
      snapshot.hoistEffort ||= hoistEffort;
      await addInjections(state, library, wanted, warn);
      const { hub, contracts } = applyInjections(state.request, snapshot.placements, state.position.messageIndexes);
      const from = findMessage(state, snapshot.thinkingFrom) ?? 0;
      const messages = storeThinking ? await loadThinking(state, hub, from, warn) : withoutThinking(hub.messages, from);
      const kept = snapshot.effort.dropsLoneEfforts ? withoutLoneEfforts(messages) : messages;
      return { hub: { ...hub, messages: kept }, contracts, hoistEffort: snapshot.hoistEffort };
    },
    async withEffortMessages(prompt, model, wanted) {
      state.hasEffortMessages = true;
      const planned = await planEffortMessages(state, prompt, { model, wanted }, (effort) =>
        saveBeforeSending(state, { ...snapshot, effort }, warn),
      );
      return withFields(planned, { hub: withValidThinking(state, prompt.hub, true) });
    },
    withoutEffortMessages(hub) {
      state.hasEffortMessages = false;
      return withValidThinking(state, hub, false);
    },
    rejectEffortMessages(model) {
      rejectingModel = model;
    },
    hasRejectedEffortMessages: (model) => model === rejectingModel || rejectedBy.includes(model),
    findLastCachedMessage: (model) => findLastCachedMessage(state, model),
    dropThinking(hub) {
      state.hasDroppedThinking = true;
      if (state.thinking) state.thinking.follows = undefined;
      return { ...hub, messages: withoutThinking(hub.messages, hub.messages.length) };
    },
    remember(outcome) {
      if (rejectingModel && outcome.cached?.model === rejectingModel) {
        snapshot.effort = { ...snapshot.effort, rejectedBy: [...rejectedBy, rejectingModel] };
      }
      return remember(state, outcome).catch(warn);
    },
    saveValues: (values) => memory.save([], values).catch(warn),
  };
}

/** The index of the message that ends the prefix with this hash. */
function findMessage({ position }: ConversationState, hash: string | undefined): number | undefined {
  return hash === undefined ? undefined : position.messageIndexes.get(hash);
}

/** False if the store failed. Housekeeping stores nothing, since no later request continues it. */
async function saveBeforeSending(
  { memory, turn, position }: ConversationState,
  snapshot: Snapshot,
  warn: ReportMemoryError,
): Promise<boolean> {
  try {
    if (isPartOfConversation(turn)) await memory.save([[toAskedKey(position.thread, position.head), snapshot]]);
    return true;
  } catch (error) {
    warn(error);
    return false;
  }
}

/** Adds this request's injections to the snapshot, and stores them. A retry gets exactly those of its first try. */
async function addInjections(
  state: ConversationState,
  library: SkillLibrary,
  wanted: InjectionRequest,
  warn: ReportMemoryError,
): Promise<void> {
  const { position, snapshot, earlierTry, isUnproven } = state;
  snapshot.asked = digest(JSON.stringify([Boolean(wanted.contract), wanted.contract?.skill?.id, wanted.instructions]));
  if (earlierTry?.asked === snapshot.asked) {
    snapshot.placements = earlierTry.placements;
    return;
  }
  // An unproven snapshot may hold another client's schema, forced tool or work state. Such text is put back only if
  // this client asks for the same.
  const earlier = snapshot.placements.filter(
    ({ core, skill, text }) => !isUnproven || core || skill || text === wanted.instructions,
  );
  const added = planInjections(library, earlier, wanted, { at: position.head, isOpening: position.isOpening });
  snapshot.placements = [...earlier, ...added];
  if (added.length > 0 && !(await saveBeforeSending(state, snapshot, warn))) {
    // Text that is sent now and missing next time invalidates the model's thinking, so only what is required is sent.
    snapshot.placements = [...earlier, ...added.filter((injection) => !isAdvice(injection))];
  }
}

/**
 * A conversation's thinking is stored together with a snapshot, so one without any snapshot is searched further only if
 * one of its newest answers has some. Housekeeping stores no snapshots, and is always searched whole.
 */
async function readThinking(state: ConversationState, pending: ThinkingLookup[]): Promise<void> {
  const { memory, hasAncestor, turn } = state;
  let searchesAll = hasAncestor || !isPartOfConversation(turn);
  await repeatInSlices(async () => {
    const batch = pending.splice(-(searchesAll ? THINKING_PER_READ : NEWEST_ANSWERS));
    const found = await memory.values<StoredThinking>(batch.map(({ key }) => key));
    for (const [index, lookup] of batch.entries()) completeLookup(lookup, found[index]);
    searchesAll ||= found.some(Boolean);
    return searchesAll && pending.length > 0;
  });
  for (const lookup of pending) completeLookup(lookup, undefined);
}

/** The messages with their stored thinking put back, from the message at index `from` on. */
async function loadThinking(state: ConversationState, hub: HubRequest, from: number, warn: ReportMemoryError) {
  const { lookups, prompt } = await listThinkingLookups(hub, state.position.scope);
  const pending = lookups
    .slice(from)
    .filter((lookup): lookup is ThinkingLookup => lookup !== undefined && !lookup.found);
  await readThinking(state, pending).catch(warn);
  const { messages, newest } = restoreThinking(hub.messages, lookups, from);
  state.thinking = { prompt, follows: newest };
  return messages;
}

/** Messages that the agent added after the cached prefix have no hash, but were a part of the same request. */
function findLastCachedMessage(state: ConversationState, model: string): number | undefined {
  const cachedAt = findMessage(state, state.snapshot.warm[model]?.at);
  if (cachedAt === undefined) return undefined;
  const next = [...state.position.messageIndexes.values()].find((index) => index > cachedAt);
  return (next ?? state.request.messages.length) - 1;
}
