// Places `cache_control` markers. Claude caches nothing without one, accepts at most four, and looks back only 20
// blocks from each.
import {
  type Block,
  type CacheMarkable,
  type CacheMarker,
  type HubRequest,
  isThinking,
  type Message,
  type TextBlock,
  toBlocks,
  toTextBlock,
} from '../../core/hub.ts';
import type { Prompt } from '../../core/prompt.ts';
import { memoize, memoizeFinal } from '../../lib/memoize.ts';

const MAX_MARKERS = 4;
const DEFAULT_MARKER: CacheMarker = { type: 'ephemeral' };
/** Short of the real 20, since repairs may still add blocks. */
const SAFE_LOOK_BACK = 15;

function listMarkers(items: (CacheMarkable | Block)[], markers: CacheMarker[] = []): CacheMarker[] {
  for (const item of items) {
    if ('type' in item && item.type === 'tool_result' && Array.isArray(item.content))
      listMarkers(item.content, markers);
    if (item.cache_control) markers.push(item.cache_control);
  }
  return markers;
}

const listMessageMarkers = memoizeFinal(({ content }: Message) => listMarkers(toBlocks(content)));

/** All the markers of a request, in the order that the cache reads them. */
export function listRequestMarkers(request: HubRequest): CacheMarker[] {
  const markers = listMarkers([...(request.tools ?? []), ...toBlocks(request.system)]);
  for (const message of request.messages) for (const marker of listMessageMarkers(message)) markers.push(marker);
  return listMarkers([request], markers);
}

export function usesLongCache(request: HubRequest): boolean {
  return listRequestMarkers(request).some(({ ttl }) => ttl === '1h');
}

/** The marker that decides how long the history is cached. Undefined if at most the system prompt and tools are. */
export function findLastHistoryMarker({ messages, cache_control }: HubRequest): CacheMarker | undefined {
  if (cache_control) return cache_control;
  const marked = messages.findLast((message) => listMessageMarkers(message).length > 0);
  return marked && listMessageMarkers(marked).at(-1);
}

const withMarker = memoize((item: CacheMarkable, marker: CacheMarker) => ({ ...item, cache_control: marker }));

function withMarkerOnLast<T extends CacheMarkable>(
  items: T[],
  marker: CacheMarker,
  canCarry = (_item: T) => true,
): T[] {
  const at = items.findLastIndex(canCarry);
  const last = items[at];
  return last && !last.cache_control ? items.with(at, withMarker(last, marker) as T) : items;
}

function canCarryMarker(block: Block): boolean {
  return !isThinking(block) && block.type !== 'fallback';
}

/**
 * Marks the last block that can carry a marker, up to the message at `end`. Its lifetime suits the markers around it.
 */
function withMarkerUpTo(request: HubRequest, end: number, canCarry = canCarryMarker): HubRequest {
  const { messages } = request;
  // A message that will be cleared is never cached.
  const index = messages.findLastIndex(
    ({ content, clear_at }, at) => at <= end && clear_at !== 'next_user_message' && toBlocks(content).some(canCarry),
  );
  const message = messages[index];
  if (!message) return request;
  // A five-minute marker may not come before a one-hour one.
  const [next] = listMarkers([...sliceBlocks(messages, index), request]);
  const content = withMarkerOnLast(toBlocks(message.content), next ?? DEFAULT_MARKER, canCarry);
  return { ...request, messages: messages.with(index, { ...message, content }) };
}

function sliceBlocks(messages: Message[], index: number): Block[] {
  return messages.slice(index).flatMap(({ content }) => toBlocks(content));
}

/**
 * Marks the end of the client's system prompt, which conversations share. Our contract follows it, and differs between
 * them.
 */
function withMarkerOnPreamble(request: HubRequest, contract: string | undefined): HubRequest {
  const system = typeof request.system === 'string' ? [toTextBlock(request.system)] : request.system;
  const isClientBlock = ({ text }: TextBlock) => text !== contract;
  if (system?.some(isClientBlock))
    return { ...request, system: withMarkerOnLast(system, DEFAULT_MARKER, isClientBlock) };
  const tools = request.tools && withMarkerOnLast(request.tools, DEFAULT_MARKER, (tool) => !('defer_loading' in tool));
  return { ...request, tools };
}

/** Whether a model's cache ends too far back for the next marker to find it. */
function isOutOfReach({ messages }: HubRequest, cachedUpTo: number): boolean {
  const unread = sliceBlocks(messages, cachedUpTo + 1);
  return unread.length > SAFE_LOOK_BACK && listMarkers(unread.slice(0, SAFE_LOOK_BACK)).length === 0;
}

function isClientText(block: Block, added: ReadonlySet<string>): boolean {
  return block.type === 'text' && !added.has(block.text);
}

/**
 * Some clients end each request with text that the next one replaces, such as the time or the open files. What was
 * cached with that text in it is never found, so the history is also marked before it: at the newest tool results, or
 * else at the end of the user's turn before.
 */
function withMarkerBeforeNewText(request: HubRequest, lastAnswer: number, added: ReadonlySet<string>): HubRequest {
  const { messages } = request;
  const newest = sliceBlocks(messages, lastAnswer + 1);
  const textAt = newest.findIndex((block) => isClientText(block, added));
  if (textAt === -1) return request;
  const recent = [
    ...sliceBlocks(messages.slice(0, lastAnswer + 1), Math.max(lastAnswer - 1, 0)),
    ...newest.slice(0, textAt),
  ];
  if (listMarkers(recent).length > 0) return request;
  return newest[0]?.type === 'tool_result'
    ? withMarkerUpTo(request, lastAnswer + 1, ({ type }) => type === 'tool_result')
    : withMarkerUpTo(request, lastAnswer - 1);
}

/** Whether the newest turn has text beyond a person's message, and the turn before it has kept no such text. */
function replacesNewText({ messages }: HubRequest, lastAnswer: number, added: ReadonlySet<string>): boolean {
  const countTexts = (blocks: Block[]) => blocks.filter((block) => isClientText(block, added)).length;
  const answerBefore = messages.findLastIndex(({ role }, index) => role === 'assistant' && index < lastAnswer);
  const previous = sliceBlocks(messages.slice(answerBefore + 1, lastAnswer), 0);
  const newest = sliceBlocks(messages, lastAnswer + 1);
  return countTexts(newest) > Math.max(countTexts(previous), newest[0]?.type === 'tool_result' ? 0 : 1);
}

/**
 * Adds the markers without which the history would be paid for again, even past the limit: `withValidMarkers` then
 * drops the client's least useful ones. Markers that save less are added only while there is room.
 */
export function withCacheMarkers(request: HubRequest, prompt: Prompt, cachedUpTo: number | undefined): HubRequest {
  const { contracts } = prompt;
  const unmarked = listRequestMarkers(request).length === 0;
  if (unmarked && !prompt.cacheable) return request;
  // An effort message has no content that could carry a marker.
  const last = request.messages.findLastIndex(({ content }) => content.length > 0);
  const lastAnswer = request.messages.findLastIndex(({ role }) => role === 'assistant');
  const newestMarker = listMarkers([...sliceBlocks(request.messages, Math.max(lastAnswer, 0)), request]).at(-1);
  let marked = unmarked ? withMarkerOnPreamble(request, contracts.system) : request;
  const hasRoom = () => listRequestMarkers(marked).length < MAX_MARKERS;

  // A client that placed its own markers before a first question may never follow it up, so a cache write could be
  // wasted.
  const continues = prompt.cacheable && lastAnswer >= 0;
  if (unmarked || (continues && !newestMarker)) marked = withMarkerUpTo(marked, last);
  // The detection is uncertain, so it displaces a marker only if the client has used them all itself.
  const needsOneMore = continues && !hasRoom() && replacesNewText(marked, lastAnswer, contracts.added);
  if (cachedUpTo !== undefined && isOutOfReach(marked, cachedUpTo)) marked = withMarkerUpTo(marked, cachedUpTo);
  // Text that we add after the client's last marker would otherwise be read twice at the full price.
  if (!request.cache_control && contracts.messages.has(last) && hasRoom()) marked = withMarkerUpTo(marked, last);
  const marksBeforeText = needsOneMore || (continues && hasRoom());
  return marksBeforeText ? withMarkerBeforeNewText(marked, lastAnswer, contracts.added) : marked;
}

/**
 * After ours are added, or from a client of another dialect, markers can be too many or out of order. This keeps the
 * first and the newest, and shortens any that would outlast an earlier one.
 */
export function withValidMarkers(request: HubRequest, notes: string[]): HubRequest {
  const isLongLived = listRequestMarkers(request).map(({ ttl }) => ttl === '1h');
  const inOrder = isLongLived.every((long, index) => !long || isLongLived[index - 1] !== false);
  if (isLongLived.length <= MAX_MARKERS && inOrder) return request;
  notes.push('cache markers adjusted');
  let seen = 0;
  let short = false;

  function adjust<T extends CacheMarkable>(item: T): T {
    if (!item.cache_control) return item;
    const kept = seen++ === 0 || isLongLived.length - seen < MAX_MARKERS - 1;
    short ||= kept && item.cache_control.ttl !== '1h';
    const marker = short ? { type: 'ephemeral' } : item.cache_control;
    return { ...item, cache_control: kept ? marker : undefined };
  }
  function adjustContent<T extends string | Block[] | undefined>(content: T): T {
    if (!Array.isArray(content)) return content;
    const inner = (block: Block) =>
      block.type === 'tool_result' ? { ...block, content: adjustContent(block.content) } : block;
    return content.map((block) => adjust(inner(block))) as T;
  }

  return adjust({
    ...request,
    tools: request.tools?.map(adjust),
    system: adjustContent(request.system),
    messages: request.messages.map((message) => ({ ...message, content: adjustContent(message.content) })),
  });
}
