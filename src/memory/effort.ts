// Changes a conversation's effort without losing its cache. Each model keeps the top-level effort of its first call,
// and a turn that wants another gets an effort message. Later thinking is bound to such a message, so it is put back
// on every later request, and for every model that takes it, since models may read each other's thinking.
import { type HubRequest, isThinking, type Message, toBlocks } from '../core/hub.ts';
import { type Effort, isEffort, type Model } from '../core/model.ts';
import { type EffortMessages, isNativeFormat, type Prompt } from '../core/prompt.ts';
import { mapChanged } from '../lib/json.ts';
import type { HistoryPosition } from './lookup.ts';
import type { EffortHistory, Snapshot } from './snapshots.ts';
import { dropThinkingBlocks } from './thinking.ts';

interface EffortState {
  snapshot: Snapshot & { effort: EffortHistory };
  position: HistoryPosition;
}

export interface PlannedEffort {
  /** The effort that will govern the reply. */
  effort: Effort;
  effortMessages: EffortMessages;
}

/** What a request starts from. `base` is the snapshot that it continues, and `earlierTry` its own. */
export function keepEffortHistory(
  { messageIndexes }: HistoryPosition,
  base?: Snapshot,
  earlierTry?: Snapshot,
): EffortHistory {
  const { messages = [], topLevel = {}, rejectedBy } = earlierTry?.effort ?? base?.effort ?? {};
  return {
    topLevel,
    messages: messages.filter(({ at }) => messageIndexes.has(at)),
    gaps: base?.effort?.gaps.filter(({ from }) => messageIndexes.has(from)) ?? [],
    rejectedBy,
    dropsLoneEfforts: base && (base.effort ? base.effort.dropsLoneEfforts : true),
  };
}

/** Notes whether the request at `head` was answered with the effort messages in its prompt. */
export function recordAnswer(history: EffortHistory, head: string, hadMessages: boolean): EffortHistory {
  const { messages, gaps } = history;
  const open = gaps.find(({ to }) => to === undefined);
  if (hadMessages) return open ? { ...history, gaps: gaps.with(-1, { ...open, to: head }) } : history;
  return open || messages.length === 0 ? history : { ...history, gaps: [...gaps, { from: head }] };
}

/** The index of the last message before the answer to the message at `index`. */
function findEndOfInput(messages: Message[], index: number): number {
  let end = index;
  while (end + 1 < messages.length && messages[end + 1]?.role !== 'assistant') end++;
  return end;
}

/** Tool results alone are no new input, and Claude changes its effort only at new input. */
function isNewInput({ role, content }: Message): boolean {
  if (role !== 'user') return false;
  return toBlocks(content).some((block) => (block.type === 'text' ? block.text.trim() : block.type !== 'tool_result'));
}

function placeMessages({ position }: EffortState, stored: EffortHistory['messages'], { messages }: HubRequest) {
  return new Map(
    stored.map(({ at, effort }) => [findEndOfInput(messages, position.messageIndexes.get(at) ?? 0), effort]),
  );
}

/** The effort that Claude applies to its next reply. */
function findGoverningEffort({ hub: { messages }, hoistEffort }: Prompt, sent: EffortMessages): Effort | undefined {
  if (hoistEffort && sent.after.size === 0) return sent.topLevel;
  for (let index = findEndOfInput(messages, messages.findLastIndex(isNewInput)); index >= 0; index--) {
    const effort = sent.after.get(index) ?? (hoistEffort ? undefined : messages[index]?.output_config?.effort);
    if (isEffort(effort)) return effort;
  }
  return sent.topLevel;
}

/** Whether a message at the end would govern this reply, and come before no thinking. */
function canChangeEffort({ position }: EffortState, { messages }: HubRequest): boolean {
  const newest = messages.slice(position.messageIndexes.get(position.head) ?? messages.length);
  return newest.some(isNewInput) && !newest.some(({ content }) => toBlocks(content).some(isThinking));
}

function chooseTopLevel({ snapshot }: EffortState, prompt: Prompt, model: Model, wanted?: Effort): Effort | undefined {
  const fixed = snapshot.effort.topLevel[model.id];
  if (fixed !== undefined) return fixed ?? undefined;
  // Where the client's own effort messages are sent, its top-level effort is too.
  if (!prompt.hoistEffort && isNativeFormat(prompt, 'messages')) return snapshot.clientEffort?.topLevel;
  const cache = snapshot.warm[model.id];
  return cache ? cache.effort : wanted;
}

/**
 * The efforts to send to a model that takes effort messages. `save` stores a changed list of messages, and resolves to
 * whether it could.
 */
export async function planEffortMessages(
  state: EffortState,
  prompt: Prompt,
  { model, wanted }: { model: Model; wanted?: Effort },
  save: (history: EffortHistory) => Promise<boolean>,
): Promise<PlannedEffort> {
  const { snapshot, position } = state;
  const { defaultEffort = 'high' } = model;
  const topLevel = chooseTopLevel(state, prompt, model, wanted);
  snapshot.effort = { ...snapshot.effort, topLevel: { ...snapshot.effort.topLevel, [model.id]: topLevel ?? null } };

  function planWith(stored: EffortHistory['messages']) {
    const effortMessages = { topLevel, after: placeMessages(state, stored, prompt.hub) };
    return { effort: findGoverningEffort(prompt, effortMessages) ?? defaultEffort, effortMessages };
  }

  const effort = wanted ?? defaultEffort;
  const current = planWith(snapshot.effort.messages);
  if (current.effort === effort || !canChangeEffort(state, prompt.hub)) return current;
  // An earlier attempt of this request may have added a message for another model.
  const earlier = snapshot.effort.messages.filter(({ at }) => at !== position.head);
  const messages = planWith(earlier).effort === effort ? earlier : [...earlier, { at: position.head, effort }];
  const changed = { ...snapshot.effort, messages };
  if (!(await save(changed))) return current;
  snapshot.effort = changed;
  return planWith(messages);
}

/** Thinking that was made with the effort messages in the prompt is valid only with them, and the other way round. */
export function withValidThinking({ snapshot, position }: EffortState, hub: HubRequest, hasMessages: boolean) {
  const { messages: stored, gaps } = snapshot.effort;
  const [first] = stored;
  if (!first || (hasMessages && gaps.length === 0)) return hub;
  const indexOf = (hash = '') => position.messageIndexes.get(hash) ?? Infinity;
  const start = indexOf(first.at);
  const ranges = gaps.map(({ from, to }) => ({ from: indexOf(from), to: indexOf(to) }));
  const messages = hub.messages.map((message, index) => {
    const wasMadeWithout = ranges.some(({ from, to }) => from < index && index < to);
    return index > start && wasMadeWithout === hasMessages ? dropThinkingBlocks(message) : message;
  });
  return { ...hub, messages };
}

/** Takes the efforts out of the client's system messages that do not stand between a user's turn and its answer. */
export function withoutLoneEfforts(messages: Message[]): Message[] {
  return mapChanged(messages, (message, index) => {
    if (!message.output_config) return message;
    let [before, after] = [index, index];
    while (messages[before]?.role === 'system') before--;
    while (messages[after]?.role === 'system') after++;
    const isLone = messages[before]?.role !== 'user' || messages[after]?.role === 'user';
    return isLone ? { ...message, output_config: undefined } : message;
  });
}
