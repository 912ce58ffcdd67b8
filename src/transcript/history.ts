// A request's history in the form in which it is read, whichever agent sent it: calls and results are blocks, and only
// a person's words are words. Every message keeps its index. This form is never sent to a model.
import { CLIENTS } from '../agents/index.ts';
import { type HubRequest, joinTextBlocks, type Message, toBlocks, toTextBlock } from '../core/hub.ts';
import { memoize } from '../lib/memoize.ts';
import { splitElements } from './elements.ts';
import { classifyElement } from './tagged-context.ts';
import { hasResultHeading, readTextCalls, withTextCalls, withTextResults } from './text-calls.ts';
import { hasUnlistedContext, parseUserMessage, type ReadMessage } from './user-message.ts';

/** A tool with which the model ends its turn. What the person says next comes back as its result. */
const ENDING_TOOL = /^(?:attempt_completion|plan_mode_respon\w+|finish|final_answer|(?:task_)?complete(?:_task)?)$/;
const EMPTY_MESSAGE: Message = { role: 'user', content: [] };

/** The message with the person's words from the result of an ending tool as its own text. */
const withFollowUp = memoize((message: Message, reply: Message): Message => {
  const ids = toBlocks(reply.content).flatMap((use) =>
    use.type === 'tool_use' && ENDING_TOOL.test(use.name) ? use.id : [],
  );
  const blocks = toBlocks(message.content);
  const said = blocks
    .flatMap((block) => (block.type === 'tool_result' && ids.includes(block.tool_use_id) ? block : []))
    .flatMap(({ content }) => splitElements(joinTextBlocks(content)).elements)
    .filter(({ name }) => ['person', 'ask'].includes(classifyElement(name)));
  return said.length > 0
    ? { ...message, content: [...blocks, ...said.map(({ source }) => toTextBlock(source))] }
    : message;
});

function hasResult({ content }: Message): boolean {
  return toBlocks(content).some(({ type }) => type === 'tool_result');
}

/** Words that were only guessed are a note if the messages around them have a result or surer words. */
function withoutGuessedNotes(inputs: Message[]): Message[] {
  const isSure = (message: Message) => {
    const { words, isGuess } = parseUserMessage(message);
    return (words !== '' && !isGuess) || hasResult(message);
  };
  if (!inputs.some((message) => parseUserMessage(message).isGuess) || !inputs.some(isSure)) return inputs;
  return inputs.map((message) => (parseUserMessage(message).words && !isSure(message) ? EMPTY_MESSAGE : message));
}

/** The reply and the messages after it, with any calls and results that are written as text. */
function readTextRound(reply: Message, inputs: Message[]): [Message, Message[]] {
  const calls = readTextCalls(reply);
  if (calls.length === 0 || inputs.some(hasResult)) return [reply, inputs];
  const headed = inputs.findIndex((message) => hasResultHeading(message, calls));
  const at = headed < 0 ? inputs.findIndex(({ role }) => role === 'user') : headed;
  const sent = inputs[at];
  const read = sent && withTextResults(sent, calls);
  return read && read !== sent ? [withTextCalls(reply, calls), inputs.with(at, read)] : [reply, inputs];
}

const markAllTyped = memoize((message: Message): ReadMessage => ({ ...message, isAllTyped: true }));

/** Takes all unlisted elements for the person's own, but not in a message that has one of the agent's `otherTags`. */
function keepTypedElements(messages: Message[], otherTags: string[] = []): Message[] {
  const hasTypedElements = (message: Message) => {
    const { isGuess, unlistedText } = parseUserMessage(message);
    return (isGuess || hasUnlistedContext(message)) && !otherTags.some((tag) => unlistedText.includes(`<${tag}>`));
  };
  if (!messages.some(hasTypedElements)) return messages;
  return messages.map((message) => (hasTypedElements(message) ? markAllTyped(message) : message));
}

function toReadForm(
  { messages, tools = [] }: Pick<HubRequest, 'messages' | 'tools'>,
  agent: string | undefined,
): Message[] {
  const otherTags = CLIENTS.find(({ name }) => name === agent)?.traffic.otherTags;
  if (otherTags) return keepTypedElements(messages, otherTags);
  // An application's one request is its prompt, even if all its elements are named like context.
  const isWordless = (message: Message) => message.role !== 'assistant' && !parseUserMessage(message).words;
  if (tools.length === 0 && messages.every(isWordless)) return keepTypedElements(messages);
  const mayCallInText = tools.length === 0;
  const mayEndWithTool = mayCallInText || tools.some(({ name }) => ENDING_TOOL.test(name));
  let history = messages;
  function replace(index: number, message: Message): void {
    if (history[index] === message) return;
    if (history === messages) history = [...messages];
    history[index] = message;
  }

  for (let from = 0, to = 0; from < messages.length; from = ++to) {
    while (to < messages.length && messages[to]?.role !== 'assistant') to++;
    if (to - from < (mayEndWithTool ? 1 : 2)) continue;
    let inputs = messages.slice(from, to);
    const sent = messages[from - 1];
    if (sent && mayEndWithTool) {
      const [reply, results] = mayCallInText ? readTextRound(sent, inputs) : [sent, inputs];
      replace(from - 1, reply);
      inputs = results.map((message) => (hasResult(message) ? withFollowUp(message, reply) : message));
    }
    for (const [offset, message] of withoutGuessedNotes(inputs).entries()) replace(from + offset, message);
  }
  return history;
}

/** The request's own list, unless something in it has to be read differently. `agent` is the sender's name. */
export const readHistory = memoize(toReadForm);
