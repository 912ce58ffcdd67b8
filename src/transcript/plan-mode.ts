// Reads from a request whether its agent is in plan mode.

import { CLIENTS } from '../agents/index.ts';
import type { CompletedToolCall } from '../agents/shared/tools.ts';
import { type PlanModeSpec, startsWithAny } from '../agents/shared/traffic.ts';
import { joinTextBlocks, type Message, type ToolUseBlock, toBlocks } from '../core/hub.ts';
import type { AgentTurn } from '../core/turn.ts';
import { memoize, memoizeFinal } from '../lib/memoize.ts';
import { readRoundsBackwards } from './rounds.ts';
import { toCompletedCall } from './tool-calls.ts';
import { parseUserMessage, splitSegments } from './user-message.ts';

const ANNOUNCEMENTS = CLIENTS.flatMap(({ traffic }) => traffic.planMode?.on ?? []);
const HEADINGS = CLIENTS.flatMap(({ traffic }) => traffic.planMode?.heading ?? []);
const ENTER_TOOLS = CLIENTS.flatMap(({ traffic }) => traffic.planMode?.enterTool ?? []);

/** What one message shows of an agent's mode. */
interface PlanModeSignals {
  /** The lines in which the agent could announce a mode. */
  lines: string[];
  /** The calls that the message answers without an error flag. */
  calls: CompletedToolCall[];
  /** The workspace files that its calls changed. */
  listEdits(): string[];
}

function isPlanApproval({ approval }: PlanModeSpec, { name, result }: CompletedToolCall): boolean {
  return name === approval?.tool && startsWithAny(result, approval.results);
}

/** Whether the mode is on after these messages, the oldest first. */
function isPlanning(mode: PlanModeSpec, history: PlanModeSignals[]): boolean {
  let planning = false;
  for (const { lines, calls, listEdits } of history) {
    for (const call of calls) {
      if (call.name === mode.enterTool) planning = true;
      else if (isPlanApproval(mode, call)) planning = false;
    }
    // The end of the mode may be announced inside a tool result, where it cannot be told from a quotation.
    // So an edit to anything but a Markdown file also counts as the end, since plan mode allows no such edit.
    if (planning && listEdits().some((path) => !path.endsWith('.md'))) planning = false;
    for (const line of lines) {
      if (startsWithAny(line, mode.on)) planning = true;
      else if (startsWithAny(line, mode.off)) planning = false;
    }
  }
  return planning;
}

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

/** A note's first line, and any line below a heading under which an agent names its mode. */
function readNoteLines(note: string): string[] {
  const starts = HEADINGS.flatMap((heading) => {
    const at = note.lastIndexOf(`${heading}\n`);
    return at < 0 ? [] : at + heading.length + 1;
  });
  return [0, ...starts].flatMap((start) => note.slice(start).split('\n', 1));
}

/**
 * An announcement is the first line of an agent's note, or any line of a system message. Elsewhere it is a quotation.
 */
const readAnnouncementLines = memoizeFinal((message: Message): string[] => {
  if (message.role !== 'system') return parseUserMessage(message).notes.flatMap(readNoteLines);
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

export interface PlanModeInput {
  messages: Message[];
  system: string;
  /** The index of the last message that the person typed, and of the first that no model has answered. */
  lastHuman: number;
  firstUnanswered: number;
  listEditedFiles(call: CompletedToolCall): string[];
}

/** The signals in each place where an agent may announce its mode, and those in the unanswered messages. */
function collectSignals(input: PlanModeInput): Record<PlanModeSpec['statedIn'] | 'unanswered', PlanModeSignals[]> {
  const { messages, lastHuman, firstUnanswered } = input;
  const prompt: PlanModeSignals = { lines: input.system.split('\n'), calls: [], listEdits: () => [] };
  // Nothing before the first sign of a plan matters, so most histories are read only from their last round.
  const first = hasPlanAnnouncement(prompt.lines)
    ? 0
    : messages.findIndex((message, index) => index === firstUnanswered || mayBeginPlan(message));
  const [round] = readRoundsBackwards(messages, first + 1);
  const from = round && isSelfContained(messages.slice(round.start)) ? round.start : 0;
  const relevant = messages.slice(from);
  const history = listAnsweredCalls(relevant).map(
    (calls, index): PlanModeSignals => ({
      lines: readAnnouncementLines(relevant[index] as Message),
      calls: calls.filter(({ failed }) => !failed),
      listEdits: () => calls.flatMap(input.listEditedFiles),
    }),
  );
  return {
    system: [prompt],
    history: [prompt, ...history],
    turn: history.slice(Math.max(lastHuman - from, 0)),
    unanswered: history.slice(firstUnanswered - from),
  };
}

/** Whether the agent is planning, and whether the unanswered messages approve a plan or report an edit. */
export function readPlanMode(
  modes: PlanModeSpec[],
  input: PlanModeInput,
): Pick<AgentTurn, 'planMode' | 'planApproved' | 'edited'> {
  const signals = collectSignals(input);
  const newCalls = signals.unanswered.flatMap(({ calls }) => calls);
  const planApproved = newCalls.some((call) => modes.some((mode) => isPlanApproval(mode, call)));
  return {
    planMode: !planApproved && modes.some((mode) => isPlanning(mode, signals[mode.statedIn])),
    planApproved,
    edited: signals.unanswered.some(({ listEdits }) => listEdits().length > 0),
  };
}
