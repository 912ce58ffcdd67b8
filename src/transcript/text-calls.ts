// Some agents offer a model no tools. They teach it to write its calls as XML, and send the results as the user's text.
// This reads such a reply, and the message after it, as ordinary calls and results.
import { type Block, joinTextBlocks, type Message, type ToolUseBlock, toBlocks, toTextBlock } from '../core/hub.ts';
import { digest } from '../lib/hash.ts';
import { isObject, parseObject } from '../lib/json.ts';
import { inheritCacheable, memoize } from '../lib/memoize.ts';
import { splitElements, type TextElement } from './elements.ts';
import { findWords, toNameWords } from './tagged-context.ts';

const ACTION =
  /^(?:read|write|edit|replace|apply|insert|list|search|find|view|run|exec|execute|bash|shell|create|delete)(?:file)?\b/;
/** An element that holds a call, and gives the tool's name inside it. */
const CALL_ELEMENT = /^(?:invoke|tool|function|call|action)\b/;
const TARGETS = ['path', 'file_path', 'filePath', 'command'];
/** As in `Tool result:`, `Observation:` or `<tool_response>`. */
const RESULT_LABEL = /^(?:(?:tool |function |command )?(?:results?|output)|observation):\s*/i;
const RESULT_TAG = /^<(?:(?:tool|function)[_-]?(?:results?|response|output)|observation)[ >]/i;
const MAX_HEADING_CHARS = 4000;

type Call = Pick<ToolUseBlock, 'name' | 'input'>;

function readName({ name, opening }: TextElement): string {
  return /\sname="([^"]*)"/.exec(opening)?.[1] ?? name;
}

/** Most XML in a reply is an answer, such as a page or a file of settings. */
function isNamedLikeCall({ name }: TextElement): boolean {
  return name.includes('_') || [ACTION, CALL_ELEMENT].some((pattern) => pattern.test(toNameWords(name)));
}

/** A call is an element with its parameters inside it, as elements or as JSON. */
function readCalls(element: TextElement): Call[] {
  const json = element.content.startsWith('{') ? parseObject(element.content) : undefined;
  if (json) {
    const input = json.arguments ?? json.input;
    const isWrapped = typeof json.name === 'string' && isObject(input);
    return [isWrapped ? { name: String(json.name), input } : { name: readName(element), input: json }];
  }
  const parameters = splitElements(element.content).elements;
  const input = Object.fromEntries(parameters.map((parameter) => [readName(parameter), parameter.content]));
  return parameters.length > 0 ? [{ name: readName(element), input }] : [];
}

/** The ids are short, since the same reply can come up in another conversation. */
export const readTextCalls = memoize((reply: Message): ToolUseBlock[] => {
  const text = joinTextBlocks(reply.content);
  const calls = splitElements(text)
    .elements.flatMap((element) => (/calls$/.test(element.name) ? splitElements(element.content).elements : element))
    .filter(isNamedLikeCall)
    .flatMap(readCalls);
  const id = calls.length > 0 ? digest(text.replace(/\s+/g, '')).slice(0, 8) : '';
  return calls.map((call, index) => inheritCacheable(reply, { type: 'tool_use', id: `${id}.${index}`, ...call }));
});

/** If the text opens by saying that it is this call's result, the rest of it. */
function readAfterHeading(text: string, { name }: Call): string | undefined {
  const head = text.slice(0, MAX_HEADING_CHARS);
  if (RESULT_TAG.test(head) || head.startsWith(`<${name}_result`)) {
    return splitElements(text).elements[0]?.content ?? text;
  }
  const [firstLine = ''] = head.split('\n', 1);
  const namesCall = firstLine.includes(name) && /\b(?:result|output|returned)\b.*:\s*$/i.test(firstLine);
  const heading = head.startsWith(`[${name}`)
    ? (/^[\s\S]*?\] \w+:/.exec(head)?.[0] ?? firstLine)
    : namesCall
      ? firstLine
      : RESULT_LABEL.exec(head)?.[0];
  return heading === undefined ? undefined : text.slice(heading.length).trimStart();
}

function readBlockText(block: Block): string | undefined {
  return block.type === 'text' ? block.text.trim() : undefined;
}

export function hasResultHeading({ content }: Message, [call]: ToolUseBlock[]): boolean {
  return toBlocks(content).some((block) => call && readAfterHeading(readBlockText(block) ?? '', call) !== undefined);
}

/** A reply may be XML for other reasons, so a result with no heading is believed only after a plain action. */
function awaitsResult({ name, input }: Call): boolean {
  return ACTION.test(toNameWords(name)) && isObject(input) && TARGETS.some((field) => field in input);
}

const toResult = ({ id }: ToolUseBlock, content: string): Block => ({ type: 'tool_result', tool_use_id: id, content });
const isAllElements = (text: string) => text.startsWith('<') && splitElements(text).outside === '';

/** The blocks with a result in the place of each heading and of the text that belongs to it. */
function readHeadedResults(blocks: Block[], calls: ToolUseBlock[]): Block[] {
  const read: Block[] = [];
  let answered = 0;
  let awaitingText: ToolUseBlock | undefined;
  for (const block of blocks) {
    const text = readBlockText(block);
    const call = calls[answered];
    const rest = text && call && !awaitingText ? readAfterHeading(text, call) : undefined;
    if (text === undefined) read.push(block);
    else if (awaitingText) {
      // A heading can be a block of its own. The next is then the result, whatever it looks like.
      read.push(toResult(awaitingText, text));
      awaitingText = undefined;
    } else if (call && rest !== undefined) {
      answered++;
      if (rest) read.push(toResult(call, rest));
      else awaitingText = call;
    } else if (isAllElements(text)) read.push(block);
  }
  return awaitingText ? [...read, toResult(awaitingText, '')] : read;
}

/** The message with its text read as the results of these calls, or the same message if it holds none. */
export const withTextResults = memoize((message: Message, calls: ToolUseBlock[]): Message => {
  const blocks = toBlocks(message.content);
  if (hasResultHeading(message, calls)) return { ...message, content: readHeadedResults(blocks, calls) };
  const call = calls.find(awaitsResult);
  const texts = blocks.flatMap((block) => readBlockText(block) ?? []);
  // Words in a wrapper are from a person who has interrupted the call.
  if (!call || findWords(texts).wrappers.length > 0) return message;
  const notes = texts.slice(1).filter(isAllElements);
  return { ...message, content: [toResult(call, texts[0] ?? ''), ...notes.map(toTextBlock)] };
});

export const withTextCalls = memoize(
  (reply: Message, calls: ToolUseBlock[]): Message => ({ ...reply, content: [...toBlocks(reply.content), ...calls] }),
);
