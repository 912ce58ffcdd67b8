// Repairs tool calls and results. Clients resend their whole history, so one bad block would fail every later request.
// Each repair is deterministic, which keeps the prompt cache valid, and a valid history is returned as the same array.

import { type Block, type Message, type ToolResultBlock, toBlocks, toTextBlock } from '../../core/hub.ts';
import { writeJson } from '../../lib/exact-json.ts';
import { digest } from '../../lib/hash.ts';
import { mapChanged } from '../../lib/json.ts';
import { isSameList } from '../../lib/memoize.ts';

/** The block types that are valid outside a tool result too. */
const STANDALONE_BLOCK_TYPES = ['text', 'image', 'document', 'search_result'];

interface PendingToolCall {
  sentId: string;
  id: string;
}

/** The async calls that take further results, by the id that the client sent. */
type RunningCalls = Map<string, PendingToolCall>;

/**
 * Gives every call a valid, unique id and exactly one result, first in the next user message. With `lateResults`, a
 * call whose result says that it is still running may have one more in each later turn.
 */
export function repairToolHistory(
  messages: Message[],
  isValidId: (id: string) => boolean,
  { lateResults = false } = {},
): Message[] {
  const running: RunningCalls = new Map();
  const usedIds = new Set<string>();
  const repaired: Message[] = [];
  let calls: PendingToolCall[] = [];
  let answers: Message[] = [];

  function withValidId(block: Block): Block {
    if (block.type !== 'tool_use') return block;
    const keep = isValidId(block.id) && !usedIds.has(block.id);
    const id = keep ? block.id : `call_${digest(block.id, String(usedIds.size)).slice(0, 24)}`;
    usedIds.add(id);
    calls.push({ sentId: block.id, id });
    return keep ? block : { ...block, id };
  }

  function closeTurn(): void {
    const expected = running.size > 0 ? [...calls, ...takeAnsweredRunningCalls(running, answers, calls)] : calls;
    const paired = isPaired(expected, answers) ? answers : pairResults(expected, answers);
    for (const message of paired) repaired.push(message);
    if (lateResults) addRunningCalls(running, expected, paired[0]);
    calls = [];
    answers = [];
  }

  for (const message of messages) {
    if (message.role !== 'assistant') {
      answers.push(message);
      continue;
    }
    if (answers.length > 0) closeTurn();
    const content = typeof message.content === 'string' ? message.content : mapChanged(message.content, withValidId);
    repaired.push(content === message.content ? message : { ...message, content });
  }
  closeTurn();
  return isSameList(repaired, messages) ? messages : repaired;
}

function isResult(block: Block): block is ToolResultBlock {
  return block.type === 'tool_result';
}

function readAnsweredCallId(block: Block | undefined): string | undefined {
  return block && isResult(block) ? block.tool_use_id : undefined;
}

/** Removes and returns the running calls that have a result in this turn. A new call with the same id comes first. */
function takeAnsweredRunningCalls(
  running: RunningCalls,
  answers: Message[],
  newCalls: PendingToolCall[],
): PendingToolCall[] {
  const ids = new Set(answers.flatMap(({ content }) => toBlocks(content).map(readAnsweredCallId)));
  for (const { sentId } of newCalls) ids.delete(sentId);
  return [...ids].flatMap((id) => {
    if (id === undefined) return [];
    const call = running.get(id);
    running.delete(id);
    return call ?? [];
  });
}

function addRunningCalls(running: RunningCalls, calls: PendingToolCall[], results: Message | undefined): void {
  const isRunning = (block: Block) => isResult(block) && block.status === 'running';
  const blocks = toBlocks(results?.content);
  if (!blocks.some(isRunning)) return;
  const ids = new Set(blocks.filter(isRunning).map(readAnsweredCallId));
  for (const call of calls) if (ids.has(call.id)) running.set(call.sentId, call);
}

function isPaired(calls: PendingToolCall[], answers: Message[]): boolean {
  let results = 0;
  for (const { content } of answers) for (const block of toBlocks(content)) if (isResult(block)) results++;
  if (results !== calls.length) return false;
  const opening = answers[0]?.role === 'user' ? toBlocks(answers[0].content) : [];
  if (calls.every(({ id }, index) => readAnsweredCallId(opening[index]) === id)) return true;
  const answered = new Set(opening.slice(0, calls.length).map(readAnsweredCallId));
  return calls.every((call) => answered.has(call.id));
}

function pairResults(calls: PendingToolCall[], answers: Message[]): Message[] {
  // Several calls can share an id. Their results are then matched in order.
  const waiting = new Map<string, PendingToolCall[]>();
  for (const call of calls.toReversed()) {
    const sameId = waiting.get(call.sentId) ?? [];
    sameId.push(call);
    waiting.set(call.sentId, sameId);
  }
  const found = new Map<PendingToolCall, ToolResultBlock>();

  const others = answers.flatMap((message): Message[] => {
    if (!toBlocks(message.content).some(isResult)) return [message];
    const content = toBlocks(message.content).flatMap((block) => {
      if (!isResult(block)) return [block];
      const call = waiting.get(block.tool_use_id)?.pop();
      if (!call) return orphanToText(block);
      found.set(call, { ...block, tool_use_id: call.id });
      return [];
    });
    return content.length > 0 ? [{ ...message, content }] : [];
  });
  if (calls.length === 0) return others;

  const results = calls.map((call) => found.get(call) ?? missingResult(call.id));
  const [first, ...rest] = others;
  if (first?.role !== 'user') return [{ role: 'user', content: results }, ...others];
  return [{ ...first, content: [...results, ...toBlocks(first.content)] }, ...rest];
}

function missingResult(id: string): ToolResultBlock {
  return { type: 'tool_result', tool_use_id: id, is_error: true, content: 'This call has no result.' };
}

function orphanToText(result: ToolResultBlock): Block[] {
  const content = toBlocks(result.content)
    .filter((block) => block.type !== 'text' || block.text.trim() !== '')
    .map((block) => (STANDALONE_BLOCK_TYPES.includes(block.type) ? block : toTextBlock(writeJson(block))));
  const blocks = [toTextBlock('The result of an earlier tool call:'), ...content];
  return blocks.map((block, index) =>
    result.cache_control && index === content.length ? { ...block, cache_control: result.cache_control } : block,
  );
}
