// One request's dealings with its conversation's memory. Memory that fails never stops a request.
import { applyInjections, type InjectionRequest, planInjections } from '../../compiler/inject.ts';
import type { SkillLibrary } from '../../compiler/skills.ts';
import type { Block, HubRequest } from '../core/hub.ts';
import type { Prompt } from '../core/prompt.ts';
import type { PromptCacheState, Route, RoutingHistory } from '../core/route.ts';
import type { AgentTurn } from '../core/turn.ts';
import { digest } from '../lib/hash.ts';
import { createKeyedMutex } from '../lib/keyed-mutex.ts';
import { describeVariant, markAmbiguous } from './answered.ts';
import { extendPrefixHash, fingerprintAnswer, hasUniqueCall } from './prefix-hash.ts';
import { answeredKey, recall } from './recall.ts';
import { type ConversationMemory, type Snapshot, withoutPrefixHashes } from './snapshots.ts';
import {
  completeLookup,
  listThinkingLookups,
  restoreThinking,
  type StoredThinking,
  type ThinkingLookup,
  toLayout,
  toThinkingKey,
  withoutThinking,
} from './thinking.ts';

/** Answers at one point are stored one at a time, so that each sees the one before. */
const writers = createKeyedMutex();

export type CompiledPrompt = Pick<Prompt, 'hub' | 'contracts' | 'hoistEffort'>;

/** How a request ended. `answer` is there only if the client got a whole one. */
export interface TurnOutcome {
  route: Route;
  refused: string[];
  warmed?: { model: string; cache: PromptCacheState };
  answer?: Block[];
  /** What the client's dialect needs kept. */
  stored?: [key: string, value: unknown][];
}

export interface Conversation {
  id: string;
  past: RoutingHistory;
  parent?: Route;
  /** This very request has come before. */
  resent: boolean;
  /** As the agent last stated them. A compacted history may no longer. */
  whereabouts: Pick<AgentTurn, 'workspace' | 'directory'>;
  /** The first message whose evidence is not on record, and when the request before it came (0 if unknown). */
  unread: { from: number; since: number };
  /** The evidence of this whole request is on record. */
  markRead(): void;
  /** The request with all that we ever added to it, and whatever is wanted now. That is on record before it is sent. */
  compile(
    library: SkillLibrary,
    wanted: InjectionRequest,
    options: { hoistEffort: boolean; keepThinking: boolean },
  ): Promise<CompiledPrompt>;
  /** The index of the last message that a model has in its cache. */
  cachedUpTo(model: string): number | undefined;
  /** Leaves the thinking so far out: from now on, if the request is then answered. */
  dropThinking(request: HubRequest): HubRequest;
  remember(ending: TurnOutcome): Promise<void>;
  /** Keeps only what the dialect needs, for a reply that no model gave. */
  store(values: [key: string, value: unknown][]): Promise<void>;
}

export async function openConversation(
  memory: ConversationMemory,
  { request, turn, now }: { request: HubRequest; turn: AgentTurn; now: number },
  warn: (error: unknown) => void,
): Promise<Conversation> {
  const recalled = await recall(memory, request, turn, now).catch((error: unknown) => {
    warn(error);
    return recall(undefined, request, turn, now);
  });
  const { place, snapshot, earlierTry } = recalled;
  /** Housekeeping reads the conversation but is no part of it. */
  const belongs = turn.kind === 'human' || turn.kind === 'step';
  const earlierRoute = snapshot.route;
  let droppedThinking = false;
  let read = false;
  let thinking: { prompt: string; follows?: string } | undefined;

  async function attempt(write: Promise<void>): Promise<boolean> {
    return write.then(
      () => true,
      (error: unknown) => {
        warn(error);
        return false;
      },
    );
  }

  async function extend(library: SkillLibrary, wanted: InjectionRequest): Promise<void> {
    // What may be a stranger's schema, forced tool or work state is put back only if this client asks for the same.
    const earlier = snapshot.placements.filter(
      ({ core, skill, text }) => !recalled.unproven || core || skill || text === wanted.instructions,
    );
    snapshot.asked = digest(
      JSON.stringify([Boolean(wanted.contract), wanted.contract?.skill?.id, wanted.instructions]),
    );
    if (earlierTry?.asked === snapshot.asked) {
      snapshot.placements = earlierTry.placements;
      return;
    }
    const added = planInjections(library, earlier, wanted, { at: place.tip, opening: place.opening });
    snapshot.placements = [...earlier, ...added];
    if (added.length === 0 || !belongs || (await attempt(memory.save([[place.askedKey, snapshot]])))) return;
    // A contract that we could not put back next time would cost the conversation its thinking.
    snapshot.placements = [...earlier, ...added.filter(({ core, skill, note }) => !core && !skill && !note)];
  }

  async function withKeptThinking(hub: HubRequest, from: number): Promise<HubRequest> {
    const { lookups, prompt } = listThinkingLookups(hub, place.scope);
    const open = lookups
      .slice(from)
      .filter((lookup): lookup is ThinkingLookup => lookup !== undefined && !lookup.found);
    const found = await memory.values<StoredThinking>(open.map(({ key }) => key)).catch(warn);
    if (found) for (const [at, lookup] of open.entries()) completeLookup(lookup, found[at]);
    const { messages, newest } = restoreThinking(hub.messages, lookups, from);
    thinking = { prompt, follows: newest };
    return { ...hub, messages };
  }

  const compile: Conversation['compile'] = async (library, wanted, { hoistEffort, keepThinking }) => {
    snapshot.hoistEffort ||= hoistEffort;
    await extend(library, wanted);
    const { hub, contracts } = applyInjections(request, snapshot.placements, place.indexOf);
    const from = place.indexOf.get(snapshot.thinkingFrom ?? '') ?? 0;
    const thought = keepThinking
      ? await withKeptThinking(hub, from)
      : { ...hub, messages: withoutThinking(hub.messages, from) };
    return { hub: thought, contracts, hoistEffort: snapshot.hoistEffort };
  };

  /** The agent's own notes after a point were a part of the same request. */
  function cachedUpTo(model: string): number | undefined {
    const from = place.indexOf.get(snapshot.warm[model]?.at ?? '');
    if (from === undefined) return undefined;
    const next = [...place.indexOf.values()].find((index) => index > from);
    return (next ?? request.messages.length) - 1;
  }

  function dropThinking(hub: HubRequest): HubRequest {
    droppedThinking = true;
    if (thinking) thinking.follows = undefined;
    return { ...hub, messages: withoutThinking(hub.messages, hub.messages.length) };
  }

  async function remember({ route, refused, warmed, answer, stored = [] }: TurnOutcome): Promise<void> {
    const layout = answer && toLayout(answer);
    const kept: [string, StoredThinking][] =
      thinking && answer && layout
        ? [[toThinkingKey(thinking.prompt, answer), { layout, follows: thinking.follows }]]
        : [];
    const mayBeShared = belongs && answer && !place.unique && !hasUniqueCall(answer);
    const after: Snapshot = {
      ...snapshot,
      variant: mayBeShared ? describeVariant(request, snapshot.placements) : undefined,
      route: { ...route, answered: route.answered ?? (turn.kind === 'step' ? earlierRoute?.answered : undefined) },
      refused: [...new Set([...snapshot.refused, ...refused])],
      warm: warmed
        ? { ...snapshot.warm, [warmed.model]: { ...warmed.cache, at: place.tip, under: place.preamble } }
        : snapshot.warm,
      read: read ? { at: place.tip, answeredAt: now } : snapshot.read,
      thinkingFrom: droppedThinking && warmed ? place.tip : snapshot.thinkingFrom,
    };
    const snapshots: [string, Snapshot][] = [];
    if (belongs) {
      // Without ids, the same words after a whole answer are more likely another conversation than a retry.
      const closed = { ...after, refused: recalled.inherited, retryUntil: snapshot.retryUntil && 0 };
      snapshots.push([place.askedKey, answer && !turn.session ? closed : after]);
      if (recalled.threadKey) snapshots.push([recalled.threadKey, withoutPrefixHashes(after)]);
      snapshots.push(...recalled.claims);
    }
    const save = (answered: [string, Snapshot][]) => memory.save([...answered, ...snapshots], [...kept, ...stored]);
    const point = belongs && answer && extendPrefixHash(place.tip, 'assistant', fingerprintAnswer(answer));
    if (!point) await attempt(save([]));
    else if (!mayBeShared) await attempt(save([[answeredKey(point), after]]));
    else await attempt(writers.take(point, async () => save(await markAmbiguous(memory, point, after))));
  }

  return {
    id: snapshot.conversation,
    past: snapshot,
    parent: recalled.parent,
    resent: earlierTry !== undefined,
    whereabouts: snapshot.whereabouts,
    unread: { from: (place.indexOf.get(snapshot.read?.at ?? '') ?? -1) + 1, since: snapshot.read?.answeredAt ?? 0 },
    markRead() {
      read = true;
    },
    compile,
    cachedUpTo,
    dropThinking,
    remember,
    store: async (values) => void (await attempt(memory.save([], values))),
  };
}
