// Finds what we know of the conversation that a request belongs to. Snapshots are stored under these kinds of key:
//   asked:     a thread and the point of a request. It serves a retry, and an answer that the client did not keep whole.
//   answered:  the point of an answer, whoever asks. It serves forks, and clients that give no ids.
//              While strangers could have the same history, it is also stored under that point and the system prompt.
//   thread:    a thread alone. It serves a history that was compacted or rewritten.
import { withoutAttribution } from '../core/attribution.ts';
import { type HubRequest, joinTextBlocks, stringifyTools } from '../core/hub.ts';
import type { Route } from '../core/route.ts';
import type { AgentTurn } from '../core/turn.ts';
import { digest, newOrderedId } from '../lib/hash.ts';
import { findUniqueCall, hashEarlierForms, hashPrefixes, type PrefixHash } from './prefix-hash.ts';
import type { ConversationMemory, Snapshot } from './snapshots.ts';

/** Nearly every request finds its snapshot this close to its end, so the rest is looked at only after a miss. */
const NEAR = 1;
const KEYS_PER_EXCHANGE = 3;
const GENERATED_ID_PREFIX = 'conv';
const RETRY_WINDOW_MS = 10 * 60_000;

/** Where a request stands in its conversation. */
export interface HistoryPosition {
  scope: string;
  /** The index of the message at each point. */
  indexOf: Map<string, number>;
  /** The point of the newest user message. */
  tip: string;
  /** No model has answered yet. */
  opening: boolean;
  /** A hash of the system prompt and the tools. */
  preamble: string;
  askedKey: string;
  /** It holds the random id of a tool call, so no stranger can have the same history. */
  unique: boolean;
}

export interface RecalledConversation {
  place: HistoryPosition;
  /** As it was before this request, cut down to what is still in the history. */
  snapshot: Snapshot;
  /** The snapshot of an earlier try of this very request. */
  earlierTry?: Snapshot;
  /** The refusals that come with the history, as opposed to those of an earlier try. */
  inherited: string[];
  /** Set when this request is the thread's own, and not an errand under the same ids. */
  threadKey?: string;
  parent?: Route;
  /** Snapshots to write again, now that this request has claimed to continue them. */
  claims: [string, Snapshot][];
  /** The snapshot may be a stranger's, so what it holds of a client's own text must not be sent. */
  unproven: boolean;
}

export function answeredKey(point: string, system?: string): string {
  return `answered:${system === undefined ? point : digest(system, point)}`;
}

function threadKeyOf(session: string, subagent = ''): string {
  return `thread:${digest(session, subagent)}`;
}

/** An earlier request of this history, with the answer to it and the point after that. */
interface PastExchange {
  asked: PrefixHash;
  answer?: PrefixHash;
  next?: PrefixHash;
  /** As in Place, up to the end of the answer. */
  unique: boolean;
}

interface SnapshotMatch {
  snapshot: Snapshot;
  /** It is this client's own, or a fork's that no other client can be mistaken for. */
  proven: boolean;
  exchange: PastExchange;
  /** The snapshots of the same conversation at that exchange, with their keys. */
  copies: [string, Snapshot][];
}

/** Newest first. */
function listExchanges(points: PrefixHash[], tipAt: number, uniqueFrom: number, most: number): PastExchange[] {
  const exchanges: PastExchange[] = [];
  for (let at = tipAt - 1; at >= 0 && exchanges.length < most; at--) {
    const [asked, after, next] = [points[at], points[at + 1], points[at + 2]];
    if (asked?.role !== 'user') continue;
    const answer = after?.role === 'assistant' ? after : undefined;
    exchanges.push({ asked, answer, next: answer && next, unique: (answer ?? asked).index >= uniqueFrom });
  }
  return exchanges;
}

interface ClientIdentity {
  hasIds: boolean;
  system: string;
  askedKey(point: string): string;
}

function keysOf(
  { asked, answer, unique }: PastExchange,
  { system, askedKey }: ClientIdentity,
): [string, string, string] {
  return [
    askedKey(asked.hash),
    answer ? answeredKey(answer.hash) : '',
    answer && !unique ? answeredKey(answer.hash, system) : '',
  ];
}

/** The snapshot to go on from, of those under an exchange's keys. */
function choose(
  exchange: PastExchange,
  client: ClientIdentity,
  stored: (Snapshot | undefined)[],
): SnapshotMatch | undefined {
  const [asked, answered, underSystem] = stored;
  function found(snapshot: Snapshot, proven: boolean): SnapshotMatch {
    const copies = keysOf(exchange, client).flatMap((key, index): [string, Snapshot][] => {
      const copy = stored[index];
      return index > 0 && copy?.conversation === snapshot.conversation ? [[key, copy]] : [];
    });
    return { snapshot, proven, exchange, copies };
  }
  // A thread's own snapshot is surer than one that any twin of it may have written.
  if (client.hasIds && asked) return found(asked, true);
  if (exchange.unique && answered) return found(answered, true);
  const own = underSystem ?? (answered?.system === client.system ? answered : undefined);
  if (own) return found(own, true);
  // One that has a variant was stored with its answer, which was not this one, or it would have been found above.
  if (asked && !(answered && asked.variant)) return found(asked, exchange.unique);
  // Either the client has changed its system prompt, or it is another client.
  return answered && found(answered, false);
}

/** Pass no memory to start afresh, as when it cannot be read. */
export async function recall(
  memory: ConversationMemory | undefined,
  request: HubRequest,
  turn: AgentTurn,
  now: number,
): Promise<RecalledConversation> {
  const { session } = turn;
  const scope = turn.workspace ?? '';
  const points = hashPrefixes(request.messages, scope);
  const tipAt = points.findLastIndex(({ role }) => role === 'user');
  const before = points.slice(0, Math.max(tipAt, 0));
  const tip = points[tipAt]?.hash ?? digest(scope);
  const system = digest(withoutAttribution(joinTextBlocks(request.system)));
  // Without ids, the system prompt is all that tells two agents with the same opening words apart.
  const thread = session ? digest(session, turn.subagent ?? '') : system;
  const askedKey = (point: string) => `asked:${digest(thread, point)}`;
  const threadKey = session && threadKeyOf(session, turn.subagent);
  const uniqueFrom = findUniqueCall(request.messages);
  const place: HistoryPosition = {
    scope,
    indexOf: new Map(points.map(({ hash, index }) => [hash, index])),
    tip,
    opening: !before.some(({ role }) => role === 'assistant'),
    preamble: digest(system, stringifyTools(request)),
    askedKey: askedKey(tip),
    unique: uniqueFrom < Infinity,
  };

  const client: ClientIdentity = { hasIds: Boolean(session), system, askedKey };
  const read = async (keys: string[]) => (await memory?.snapshots(keys)) ?? [];
  const fixedKeys = [place.askedKey, threadKey ?? '', session && turn.subagent ? threadKeyOf(session) : ''];
  const formKeys = hashEarlierForms(
    request.messages[points[tipAt]?.index ?? -1],
    before.at(-1)?.hash ?? digest(scope),
  ).map(askedKey);
  const keysOfAll = (exchanges: PastExchange[]) => exchanges.flatMap((exchange) => keysOf(exchange, client));
  function chooseNewest(exchanges: PastExchange[], stored: (Snapshot | undefined)[]): SnapshotMatch | undefined {
    const at = Math.floor(stored.findIndex(Boolean) / KEYS_PER_EXCHANGE);
    const exchange = exchanges[at];
    return exchange && choose(exchange, client, stored.slice(at * KEYS_PER_EXCHANGE, (at + 1) * KEYS_PER_EXCHANGE));
  }
  const nearest = listExchanges(points, tipAt, uniqueFrom, NEAR);
  const [tried, latest, parent, ...near] = await read([...fixedKeys, ...formKeys, ...keysOfAll(nearest)]);
  const isRetryOf = (other?: Snapshot): other is Snapshot =>
    other !== undefined && now < (other.retryUntil ?? Infinity);
  const unanswered = [tried, ...near.splice(0, formKeys.length)].filter(isRetryOf);
  const further = near.some(Boolean) ? [] : listExchanges(points, tipAt, uniqueFrom, Infinity).slice(NEAR);
  const newest = chooseNewest(nearest, near) ?? chooseNewest(further, await read(keysOfAll(further)));
  // Rather than take what may be a stranger's, the request goes on as a conversation that is joined midway.
  const isAmbiguous = newest?.snapshot.ambiguous === true;
  const source = isAmbiguous ? undefined : newest;
  const inHistory = source?.snapshot;
  const unproven = source?.proven === false;

  const startsOver = place.opening && (turn.kind === 'human' || turn.kind === 'side');
  // A request to summarise can repeat one that was answered, and then needs all that was added to that one.
  const summarised = turn.kind === 'compaction' && !isAmbiguous ? tried : undefined;
  const stored = summarised ?? inHistory ?? (latest && !startsOver ? { ...latest, refused: [] } : undefined);
  const known = stored && (await memory?.withTexts(stored));
  const earlierTry = isRetryOf(tried) && (session || !isAmbiguous) ? await memory?.withTexts(tried) : undefined;

  // Two conversations without ids can share an opening. The second to carry it on in its own way gets a new name.
  const next = source?.exchange.next?.hash;
  const forked = inHistory?.continuedBy !== undefined && inHistory.continuedBy !== next;
  // A name that an agent gave stays that agent's, and so does the work state that is kept under it.
  const isNameFree = source?.exchange.unique || known?.conversation.startsWith(`${GENERATED_ID_PREFIX}_`);
  const continued = !forked && isNameFree ? known?.conversation : undefined;
  const conversation =
    session ??
    (place.opening ? undefined : (earlierTry?.conversation ?? continued)) ??
    newOrderedId(GENERATED_ID_PREFIX);
  const claims: RecalledConversation['claims'] = [];
  if (memory && !session && next && !inHistory?.continuedBy) {
    for (const [key, copy] of source?.copies ?? [])
      claims.push([key, { ...(await memory.withTexts(copy)), continuedBy: next }]);
  }

  const isHere = (point?: string) => point === undefined || place.indexOf.has(point);
  const warm = Object.entries({ ...known?.warm, ...earlierTry?.warm });
  const snapshot: Snapshot = {
    conversation,
    system,
    // Housekeeping under a system prompt of its own shares no cache with the conversation, and gets no contract.
    placements:
      turn.kind === 'human' || turn.kind === 'step' || known?.system === system
        ? (known?.placements ?? []).filter(({ at }) => isHere(at))
        : [],
    // Without ids, the same opening a while later is another conversation.
    retryUntil: !session && place.opening ? now + RETRY_WINDOW_MS : undefined,
    route: known?.route,
    whereabouts: {
      workspace: turn.workspace ?? known?.whereabouts.workspace,
      directory: turn.directory ?? (unproven ? undefined : known?.whereabouts.directory),
    },
    read: (place.opening ? undefined : earlierTry?.read) ?? known?.read,
    refused: [...new Set([...(known?.refused ?? []), ...unanswered.flatMap(({ refused }) => refused)])],
    warm: Object.fromEntries(
      warm.filter(([, cache]) => cache.until > now && cache.under === place.preamble && isHere(cache.at)),
    ),
    hoistEffort: earlierTry?.hoistEffort || (known?.hoistEffort ?? false),
    thinkingFrom: isAmbiguous
      ? tip
      : [earlierTry?.thinkingFrom, known?.thinkingFrom].find((point) => point && isHere(point)),
  };
  const isErrand =
    !known && (!request.tools?.some(({ input_schema }) => input_schema) || (latest && latest.system !== system));
  return {
    inherited: known?.refused ?? [],
    threadKey: isErrand ? undefined : threadKey,
    place,
    snapshot,
    earlierTry,
    parent: parent?.route,
    claims,
    unproven,
  };
}
