// Finds what we know of the conversation that a request belongs to. Snapshots are stored under three kinds of key:
//   asked:     a thread and the point of a request. It serves a retry, and an answer that the client did not keep whole.
//   answered:  the point of an answer, whoever asks. It serves forks, and clients that give no ids.
//   thread:    a thread alone. It serves a history that was compacted or rewritten.
import { withoutAttribution } from '../core/attribution.ts';
import { digest, newOrderedId } from '../core/hash.ts';
import { type HubRequest, textOf, toolsJson } from '../core/hub.ts';
import type { Route } from '../core/route.ts';
import type { Turn } from '../core/turn.ts';
import { earlierForms, type Point, pointsOf } from './points.ts';
import type { Memory, Snapshot } from './snapshots.ts';

/** Nearly every request finds its snapshot this close to its end, so the rest is looked at only after a miss. */
const NEAR = 2;
const RETRY_MS = 10 * 60_000;

/** Where a request stands in its conversation. */
export interface Place {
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
}

export interface Recalled {
  place: Place;
  /** As it was before this request, cut down to what is still in the history. */
  snapshot: Snapshot;
  /** The snapshot of an earlier try of this very request. */
  earlierTry?: Snapshot;
  /** The refusals that come with the history, as opposed to those of an earlier try. */
  inherited: string[];
  /** Set when this request is the thread's own, and not an errand under the same ids. */
  threadKey?: string;
  parent?: Route;
  /** A snapshot to write again, now that this request has claimed to continue it. */
  claim?: [string, Snapshot];
}

export function answeredKey(point: string): string {
  return `answered:${point}`;
}

function threadKeyOf(session: string, subagent = ''): string {
  return `thread:${digest(session, subagent)}`;
}

/** The keys that may hold the state before the point at `tipAt`, best first. `next` is the point after that answer. */
function candidatesFor(
  points: Point[],
  tipAt: number,
  { askedKey, hasIds, most }: { askedKey: (point: string) => string; hasIds: boolean; most: number },
): { key: string; next?: Point }[] {
  const candidates: { key: string; next?: Point }[] = [];
  for (let at = tipAt - 1; at >= 0 && candidates.length < most; at--) {
    const [point, answer, next] = [points[at], points[at + 1], points[at + 2]];
    if (point?.role !== 'user') continue;
    const asked = { key: askedKey(point.hash) };
    const answered = answer?.role === 'assistant' ? [{ key: answeredKey(answer.hash), next }] : [];
    // A thread's own snapshot is surer than one that any twin of it may have written.
    candidates.push(...(hasIds ? [asked, ...answered] : [...answered, asked]));
  }
  return candidates;
}

/** Pass no memory to start afresh, as when it cannot be read. */
export async function recall(
  memory: Memory | undefined,
  request: HubRequest,
  turn: Turn,
  now: number,
): Promise<Recalled> {
  const { session } = turn;
  const scope = turn.workspace ?? '';
  const points = pointsOf(request.messages, scope);
  const tipAt = points.findLastIndex(({ role }) => role === 'user');
  const before = points.slice(0, Math.max(tipAt, 0));
  const tip = points[tipAt]?.hash ?? digest(scope);
  const system = digest(withoutAttribution(textOf(request.system)));
  // Without ids, the system prompt is all that tells two agents with the same opening words apart.
  const thread = session ? digest(session, turn.subagent ?? '') : system;
  const askedKey = (point: string) => `asked:${digest(thread, point)}`;
  const threadKey = session && threadKeyOf(session, turn.subagent);
  const place: Place = {
    scope,
    indexOf: new Map(points.map(({ hash, index }) => [hash, index])),
    tip,
    opening: !before.some(({ role }) => role === 'assistant'),
    preamble: digest(system, toolsJson(request)),
    askedKey: askedKey(tip),
  };

  const nearest = (most: number) => candidatesFor(points, tipAt, { askedKey, hasIds: Boolean(session), most });
  let candidates = nearest(NEAR);
  const read = async (keys: string[]) => (await memory?.snapshots(keys)) ?? [];
  const fixedKeys = [place.askedKey, threadKey ?? '', session && turn.subagent ? threadKeyOf(session) : ''];
  const formKeys = earlierForms(request.messages[points[tipAt]?.index ?? -1], before.at(-1)?.hash ?? digest(scope)).map(
    askedKey,
  );
  const keysFrom = (start: number) => candidates.slice(start).map(({ key }) => key);
  const [tried, latest, parent, ...near] = await read([...fixedKeys, ...formKeys, ...keysFrom(0)]);
  const isRetryOf = (other?: Snapshot): other is Snapshot =>
    other !== undefined && now < (other.retryUntil ?? Infinity);
  const unanswered = [tried, ...near.splice(0, formKeys.length)].filter(isRetryOf);
  if (!near.some(Boolean)) candidates = nearest(Infinity);
  const found = [...near, ...(await read(keysFrom(near.length)))];
  const foundAt = found.findIndex(Boolean);
  const inHistory = found[foundAt];
  const source = candidates[foundAt];

  const startsOver = place.opening && (turn.kind === 'human' || turn.kind === 'side');
  // A request to summarise can repeat one that was answered, and then needs all that was added to that one.
  const summarised = turn.kind === 'compaction' ? tried : undefined;
  const stored = summarised ?? inHistory ?? (latest && !startsOver ? { ...latest, refused: [] } : undefined);
  const known = stored && (await memory?.withTexts(stored));
  const earlierTry = isRetryOf(tried) ? await memory?.withTexts(tried) : undefined;

  // Two conversations without ids can share an opening. The second to carry it on in its own way gets a new name.
  const next = source?.next?.hash;
  const forked = inHistory?.continuedBy !== undefined && inHistory.continuedBy !== next;
  const continued = forked ? undefined : known?.conversation;
  const conversation =
    session ?? (place.opening ? undefined : (earlierTry?.conversation ?? continued)) ?? newOrderedId('conv');
  const claims = !session && known && source && next && !known.continuedBy;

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
    retryUntil: !session && place.opening ? now + RETRY_MS : undefined,
    route: known?.route,
    whereabouts: {
      workspace: turn.workspace ?? known?.whereabouts.workspace,
      directory: turn.directory ?? known?.whereabouts.directory,
    },
    read: (place.opening ? undefined : earlierTry?.read) ?? known?.read,
    refused: [...new Set([...(known?.refused ?? []), ...unanswered.flatMap(({ refused }) => refused)])],
    warm: Object.fromEntries(
      warm.filter(([, cache]) => cache.until > now && cache.under === place.preamble && isHere(cache.at)),
    ),
    hoistEffort: earlierTry?.hoistEffort || (known?.hoistEffort ?? false),
    thinkingFrom: [earlierTry?.thinkingFrom, known?.thinkingFrom].find((point) => point && isHere(point)),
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
    claim: claims ? [source.key, { ...known, continuedBy: next }] : undefined,
  };
}
