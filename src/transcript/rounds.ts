// A history as rounds: an answer's calls with their results, and what the agent adds before the next answer.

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

const AGENT_BLOCK_PREFIXES = AGENTS.flatMap(({ additions }) => additions.blocks ?? []);

export interface ToolExchange {
  use: ToolUseBlock;
  result: ToolResultBlock;
  /** The index of the message that holds the result. */
  at: number;
}

export interface ToolRound {
  /** The indexes of the answer, of the first message after it, and of the next answer. */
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
    const answer = results.get(use.id)?.pop();
    return answer ? [{ use, ...answer }] : [];
  });
}

/** The rounds that end by the message `to`, newest first. Each is read only when it is asked for. */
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

/** The blocks of a message that are the agent's alone. Beside a person's words, an element may have been pasted. */
export function readAgentTexts({ role, content }: Message): string[] {
  if (role === 'system') return [joinTextBlocks(content)];
  return listBlockTexts(content).filter(
    (text) => startsWithAny(text, AGENT_BLOCK_PREFIXES) || splitSegments(text).every(({ tag }) => tag),
  );
}

/** The insides of a message's notifications, bare or within a reminder. */
export function readNotifications(message: Message): string[] {
  return readAgentTexts(message)
    .flatMap(splitSegments)
    .flatMap((piece) => (piece.tag === 'system-reminder' ? splitSegments(piece.text) : [piece]))
    .flatMap(({ tag, text }) => (tag === 'task-notification' ? [text] : []));
}
