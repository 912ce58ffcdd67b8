// Gathers what a request shows of its agent's mode.

import { AGENTS } from '../agents/index.ts';
import type { CompletedToolCall } from '../agents/shared/tools.ts';
import { type PlanModeSpec, startsWithAny } from '../agents/shared/traffic.ts';
import { joinTextBlocks, type Message, type ToolUseBlock, toBlocks } from '../core/hub.ts';
import { memoize } from '../lib/memoize.ts';
import type { PlanModeSignals } from './plan-mode.ts';
import { readRoundsBackwards } from './rounds.ts';
import { toCompletedCall } from './tool-calls.ts';
import { parseUserMessage, splitSegments } from './user-message.ts';

const ANNOUNCEMENTS = AGENTS.flatMap(({ planMode }) => planMode?.on ?? []);
const ENTER_TOOLS = AGENTS.flatMap(({ planMode }) => planMode?.enterTool ?? []);

/** For each message, the calls that it answers. */
function listAnsweredCalls(messages: Message[]): CompletedToolCall[][] {
  const uses = new Map<string, ToolUseBlock>();
  return messages.map(({ content }) => {
    const calls: CompletedToolCall[] = [];
    for (const block of toBlocks(content)) {
      if (block.type === 'tool_use') uses.set(block.id, block);
      const use = block.type === 'tool_result' && uses.get(block.tool_use_id);
      if (use) calls.push(toCompletedCall(use, block));
    }
    return calls;
  });
}

/** Whether each result has its call among these messages. */
function isSelfContained(messages: Message[]): boolean {
  const ids = new Set<string>();
  for (const { content } of messages) {
    for (const block of toBlocks(content)) {
      if (block.type === 'tool_use') ids.add(block.id);
      if (block.type === 'tool_result' && !ids.has(block.tool_use_id)) return false;
    }
  }
  return true;
}

/** An announcement opens its note, or has a line in a system message. Further into a note, it is a quotation. */
const readAnnouncementLines = memoize((message: Message): string[] => {
  if (message.role !== 'system') return parseUserMessage(message).notes.flatMap((note) => note.split('\n', 1));
  return splitSegments(joinTextBlocks(message.content)).flatMap(({ tag, text }) =>
    text.split('\n', tag ? 1 : undefined),
  );
});

function hasPlanAnnouncement(lines: string[]): boolean {
  return lines.some((line) => startsWithAny(line, ANNOUNCEMENTS));
}

const mayBeginPlan = memoize(
  (message: Message) =>
    hasPlanAnnouncement(readAnnouncementLines(message)) ||
    toBlocks(message.content).some((block) => block.type === 'tool_use' && ENTER_TOOLS.includes(block.name)),
);

/**
 * The signs in each place where a mode may be stated, and those that no model has answered. `spoke` is the index of the
 * person's last words, and `newest` that of the first unanswered message.
 */
export function collectPlanModeSignals(
  messages: Message[],
  { system, spoke, newest }: { system: string; spoke: number; newest: number },
  filesEditedBy: (call: CompletedToolCall) => string[],
): Record<PlanModeSpec['statedIn'] | 'latest', PlanModeSignals[]> {
  const prompt: PlanModeSignals = { lines: system.split('\n'), calls: [], edited: () => [] };
  // Until a plan begins there is none to end, so most histories are read only from their last round.
  const first = hasPlanAnnouncement(prompt.lines)
    ? 0
    : messages.findIndex((message, index) => index === newest || mayBeginPlan(message));
  const [round] = readRoundsBackwards(messages, first + 1);
  const from = round && isSelfContained(messages.slice(round.start)) ? round.start : 0;
  const read = messages.slice(from);
  const history = listAnsweredCalls(read).map(
    (calls, index): PlanModeSignals => ({
      lines: readAnnouncementLines(read[index] as Message),
      calls: calls.filter(({ failed }) => !failed),
      edited: () => calls.flatMap(filesEditedBy),
    }),
  );
  return {
    system: [prompt],
    history: [prompt, ...history],
    turn: history.slice(Math.max(spoke - from, 0)),
    latest: history.slice(newest - from),
  };
}
