// Splits a history into rounds. A round is a model's reply, the results of its tool calls, and whatever else the agent
// sends before the next reply.

import { AGENTS } from '../agents/index.ts';
import { startsWithAny } from '../agents/shared/traffic.ts';
import {
  joinTextBlocks,
  listBlockTexts,
  type Message,
  type ToolResultBlock,
  type ToolUseBlock,
  toBlocks,
} from '../core/hub.ts';
import { splitSegments } from './user-message.ts';

const AGENT_BLOCK_PREFIXES = AGENTS.flatMap(({ traffic }) => traffic.textMarkers.blocks ?? []);
const NOTIFICATION_PREFIXES = AGENTS.flatMap(({ traffic }) => traffic.textMarkers.notifications ?? []);

export interface ToolExchange {
  use: ToolUseBlock;
  result: ToolResultBlock;
  /** The index of the message that holds the result. */
  at: number;
}

export interface ToolRound {
  /** The indexes of the reply, of the first message after it, and of the next reply. */
  start: number;
  from: number;
  to: number;
  /** In the order in which they were called. */
  calls: ToolExchange[];
}

function pairCallsWithResults(messages: Message[], start: number, to: number): ToolExchange[] {
  const uses: ToolUseBlock[] = [];
  const results = new Map<string, Omit<ToolExchange, 'use'>[]>();
  for (let at = to - 1; at >= start; at--) {
    for (const block of toBlocks(messages[at]?.content).toReversed()) {
      if (block.type === 'tool_use') uses.push(block);
      if (block.type !== 'tool_result') continue;
      const sameId = results.get(block.tool_use_id) ?? [];
      results.set(block.tool_use_id, sameId);
      sameId.push({ result: block, at });
    }
  }
  return uses.reverse().flatMap((use) => {
    const found = results.get(use.id)?.pop();
    return found ? [{ use, ...found }] : [];
  });
}

/** The rounds before the message at index `to`, newest first. Each is parsed only when it is asked for. */
export function* readRoundsBackwards(messages: Message[], to: number): Generator<ToolRound> {
  for (let end = to; end > 0; ) {
    let from = end;
    while (from > 0 && messages[from - 1]?.role !== 'assistant') from--;
    let start = from;
    while (messages[start - 1]?.role === 'assistant') start--;
    yield { start, from, to: end, calls: pairCallsWithResults(messages, start, end) };
    end = start;
  }
}

/** The text blocks that only the agent can have written. An element next to a person's text may have been pasted. */
export function readAgentTexts({ role, content }: Message): string[] {
  if (role === 'system') return [joinTextBlocks(content)];
  return listBlockTexts(content).filter(
    (text) => startsWithAny(text, AGENT_BLOCK_PREFIXES) || splitSegments(text).every(({ tag }) => tag),
  );
}

/** The contents of a message's task notifications, also those inside a system reminder. */
export function readNotifications(message: Message): string[] {
  return readAgentTexts(message)
    .flatMap(splitSegments)
    .flatMap((segment) => (segment.tag === 'system-reminder' ? splitSegments(segment.text) : [segment]))
    .flatMap(({ tag, text }) =>
      tag === 'task-notification' || (!tag && startsWithAny(text, NOTIFICATION_PREFIXES)) ? [text] : [],
    );
}
