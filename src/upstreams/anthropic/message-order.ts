// The order of the turns, as Claude's validation wants it.
import { type Block, type HubRequest, isToolChange, type Message, opensWithSummary, toBlocks } from '../../core/hub.ts';
import type { Model } from '../../core/model.ts';
import type { Prompt } from '../../core/prompt.ts';
import { repairToolHistory } from '../shared/tool-history.ts';
import { CONTINUE_PREFILL, PLACEHOLDER } from '../shared/turns.ts';
import { DROPPED_NOTE, endsAtHostedTool, repairHostedCalls } from './hosted-tools.ts';
import { toReminder } from './messages.ts';

const MOVED_NOTE = 'a change of tools moved to where a system message may stand';

/**
 * A system message is valid only after a user turn or a hosted tool, and before an answer. Elsewhere its text becomes a
 * reminder in a user message, and its tool changes move to the next valid position. An effort alone may stand anywhere.
 */
function withSystemInPlace(messages: Message[], notes: string[]): Message[] {
  if (!messages.some(({ role }) => role === 'system')) return messages;
  const placed: Message[] = [];
  const toolChanges: Block[] = [];
  let run: Message[] = [];
  for (const message of [...messages, undefined]) {
    if (message?.role === 'system') {
      run.push(message);
      continue;
    }
    const previous = placed.at(-1);
    const beforeAnswer = message?.role !== 'user';
    const inPlace = run.length === 0 || (beforeAnswer && (previous?.role === 'user' || endsAtHostedTool(previous)));
    for (const { content } of inPlace ? [] : run) {
      const reminder = toReminder(content);
      if (reminder.length > 0) placed.push({ role: 'user', content: reminder });
      for (const block of toBlocks(content)) if (isToolChange(block)) toolChanges.push(block);
    }
    if (toolChanges.length > 0 && beforeAnswer && placed.at(-1)?.role === 'user') {
      placed.push({ role: 'system', content: toolChanges.splice(0) });
      if (!notes.includes(MOVED_NOTE)) notes.push(MOVED_NOTE);
    }
    for (const system of run) {
      const { output_config } = system;
      if (inPlace) placed.push(system);
      else if (message && output_config?.effort) placed.push({ role: 'system', content: [], output_config });
    }
    run = [];
    if (message) placed.push(message);
  }
  return placed;
}

/** A prefill may not end in white space. */
function trimPrefill(prefill: Message): Message {
  const blocks = toBlocks(prefill.content);
  const last = blocks.at(-1);
  return last?.type === 'text'
    ? { ...prefill, content: blocks.with(-1, { ...last, text: last.text.trimEnd() }) }
    : prefill;
}

/** A final answer is no prefill if it is to be summarised, or if a hosted tool or a compaction paused it. */
function isPrefill(last: Message, { compaction }: HubRequest): boolean {
  if (last.role !== 'assistant' || compaction) return false;
  return !endsAtHostedTool(last) && toBlocks(last.content).at(-1)?.type !== 'compaction';
}

/** Puts the turns in an order that Claude accepts: a user first, every call answered, and no prefill where barred. */
export function orderMessages(request: HubRequest, prompt: Prompt, model: Model, notes: string[]): Message[] {
  const present = request.messages.filter((message) => message.content.length > 0 || message.output_config);
  let messages = repairToolHistory(present, (id) => /^[\w-]+$/.test(id), { lateResults: true });
  if (messages !== present) notes.push('tool history repaired');
  messages = repairHostedCalls(
    { ...request, messages: withSystemInPlace(messages, notes) },
    prompt.contracts.added,
    notes,
  );
  // Dropping a hosted call can leave the system message after it out of place.
  if (notes.includes(DROPPED_NOTE)) messages = withSystemInPlace(messages, notes);
  if (messages.find(({ role }) => role !== 'system')?.role !== 'user' && !opensWithSummary(messages)) {
    messages = [{ role: 'user', content: PLACEHOLDER }, ...messages];
  }

  const last = messages.at(-1);
  if (!last || !isPrefill(last, request)) return messages;
  if (model.prefill && request.thinking?.type !== 'enabled') return messages.with(-1, trimPrefill(last));
  notes.push('prefill turned into a request to continue');
  return [...messages, { role: 'user', content: CONTINUE_PREFILL }];
}
