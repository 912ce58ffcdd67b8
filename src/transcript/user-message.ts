// Separates what a person typed from what their agent added to the same message. It looks only at the message, and
// uses every agent's markers, so that a message is parsed the same way whichever request it appears in.

import { CLIENTS } from '../agents/index.ts';
import { type AgentTextMarkers, startsWithAny } from '../agents/shared/traffic.ts';
import { type Block, joinTextBlocks, type Message, toBlocks } from '../core/hub.ts';
import { memoizeFinal } from '../lib/memoize.ts';
import { findWords } from './tagged-context.ts';

const collectMarkers = (kind: keyof AgentTextMarkers) => [
  ...new Set(CLIENTS.flatMap(({ traffic }) => traffic.textMarkers[kind] ?? [])),
];
const COMMAND_TAGS = new Map(CLIENTS.flatMap(({ traffic }) => Object.entries(traffic.commandTags ?? {})));
const TAGS = [...collectMarkers('tags'), ...COMMAND_TAGS.keys()].join('|');
const LINES = collectMarkers('lines');
const PREFIXES = collectMarkers('prefixes');
const BLOCKS = collectMarkers('blocks');
const ATTACHMENTS = collectMarkers('attachments');
const SUMMARIES = collectMarkers('summaries');
const COMPACTIONS = collectMarkers('compactions');
const SYNTHETIC_TURNS = collectMarkers('syntheticTurns');

// A tag in the middle of a sentence is a person talking about it.
const OPENING_TAG = new RegExp(`<(${TAGS})>(?:(?=\\r?\\n)|(?<=(?:^|>)[ \\t]{0,40}<[\\w-]+>))`, 'gm');

/** The content of an agent's element or, with no tag, the text between such elements. */
export interface TextSegment {
  tag?: string;
  text: string;
}

/** Where the closing tag is, or -1. An element may quote its own tags, as a project file inside a reminder can. */
function findClosingTag(text: string, tag: string, from: number): number {
  const tags = new RegExp(`<(/?)${tag}>`, 'g');
  tags.lastIndex = from;
  let depth = 1;
  let last = -1;
  for (let match = tags.exec(text); match; match = tags.exec(text)) {
    if (match[1]) last = match.index;
    else if (depth <= 0) break;
    depth += match[1] ? -1 : 1;
  }
  return last;
}

export function splitSegments(text: string): TextSegment[] {
  const segments: TextSegment[] = [];
  // Remembering the tags that never close keeps the work linear in the length of the text.
  const neverClosed = new Set<string>();
  let position = 0;
  for (const { 0: opening, 1: tag = '', index } of text.matchAll(OPENING_TAG)) {
    if (index < position || neverClosed.has(tag)) continue;
    const close = findClosingTag(text, tag, index + opening.length);
    if (close < 0) {
      neverClosed.add(tag);
      continue;
    }
    segments.push({ text: text.slice(position, index).trim() });
    segments.push({ tag, text: text.slice(index + opening.length, close).trim() });
    position = close + opening.length + 1;
  }
  segments.push({ text: text.slice(position).trim() });
  return segments.filter((segment) => segment.tag || segment.text);
}

/** A message in a history that is only read. `isAllTyped` says that any unlisted element in it is the person's own. */
export type ReadMessage = Message & { isAllTyped?: boolean };

export interface ParsedMessage {
  /** What the person typed, after any summary. */
  words: string;
  /** The same with all elements that no agent's spec lists, and with any text that they wrap. */
  unlistedText: string;
  /** The words may just as well be the agent's, since the message has nothing outside its elements. */
  isGuess: boolean;
  /** The words are in an element that marks them as the person's. */
  isWrapped: boolean;
  /** The text equals a turn that some agent inserts by itself. */
  maybeSynthetic: boolean;
  /**
   * The contents of the agent's elements. Only blocks with no other text count, since a person may paste such elements.
   */
  notes: string[];
  hasSummary: boolean;
  asksForSummary: boolean;
}

function withoutAgentLines(text: string): string {
  if (!LINES.some((opening) => text.includes(opening))) return text;
  const lines = text.split('\n').filter((line) => !startsWithAny(line, LINES));
  return lines.join('\n').trim();
}

/** A headless agent may put a prompt in double quotes, and escape those inside. */
function unquote(text: string): string {
  const inside = text.slice(1, -1);
  const quoted = text.length > 2 && text.startsWith('"') && text.endsWith('"') && !/(?<!\\)"/.test(inside);
  return quoted ? inside.replaceAll('\\"', '"').trim() : text;
}

/** A segment, with the block that it is a part of. */
type BlockSegment = TextSegment & { block: Block };

/** The person's text in each block. A slash command counts as typed, and the prompt that it expands to does not. */
function extractTypedTexts(segments: BlockSegment[]): string[] {
  const typed = new Map<Block, string[]>();
  let name = '';
  let args = '';
  let expands = false;
  for (const { tag, text, block } of segments) {
    const part = tag ? COMMAND_TAGS.get(tag) : undefined;
    if (part === 'name') [name, args, expands] = [text, '', true];
    else if (part === 'arguments') args = text;
    // A command with its own output has finished, and expands to no prompt. Any text after it is typed.
    else if (part === 'output') expands = false;
    else if (!tag && !expands) {
      const parts = typed.get(block) ?? [];
      typed.set(block, parts);
      parts.push(unquote(withoutAgentLines(text)));
    }
  }
  const texts = [...typed.values()].map((parts) => parts.filter(Boolean).join('\n')).filter(Boolean);
  const command = `${name} ${args}`.trim();
  return command && (expands || texts.length === 0) ? [...texts, command] : texts;
}

/** Narrows the words to those among the unlisted elements. */
function takeOutContext(parsed: ParsedMessage, texts: string[], isBesideResult: boolean): void {
  const { words, isGuess, wrappers, notes } = findWords(texts);
  parsed.isGuess = isGuess;
  parsed.isWrapped = wrappers.length > 0;
  parsed.notes = [...parsed.notes, ...notes, ...wrappers];
  if (words !== parsed.words) parsed.words = unquote(words);
  // The agent's own text may follow its context, such as the date.
  const opensWith = (markers: string[]) => !parsed.isWrapped && startsWithAny(words, markers);
  parsed.asksForSummary ||= opensWith(COMPACTIONS);
  parsed.hasSummary ||= opensWith(SUMMARIES);
  const isAgents = [COMPACTIONS, SUMMARIES, BLOCKS].some(opensWith);
  if (isAgents || (isGuess && (isBesideResult || parsed.hasSummary))) parsed.words = '';
}

function takeOutPrefix(parsed: ParsedMessage): void {
  const prefix = PREFIXES.find((mark) => parsed.words.startsWith(mark));
  if (!prefix) return;
  parsed.notes.push(prefix);
  parsed.words = parsed.words.slice(prefix.length).trim();
}

export const parseUserMessage = memoizeFinal(({ role, content, isAllTyped }: ReadMessage): ParsedMessage => {
  const parsed: ParsedMessage = {
    words: '',
    unlistedText: '',
    isGuess: false,
    isWrapped: false,
    maybeSynthetic: false,
    notes: [],
    hasSummary: false,
    asksForSummary: false,
  };
  if (role !== 'user') return parsed;

  let kept: BlockSegment[] = [];
  let inAttachment = false;
  for (const block of toBlocks(content)) {
    if (block.type === 'tool_result') inAttachment ||= startsWithAny(joinTextBlocks(block.content), ATTACHMENTS);
    if (block.type !== 'text') continue;
    const segments = splitSegments(block.text);
    if (segments.every(({ tag }) => tag)) for (const { text } of segments) parsed.notes.push(text);
    for (const segment of segments) {
      const text = segment.tag ? '' : segment.text;
      inAttachment ||= startsWithAny(text, ATTACHMENTS);
      // A summary, or a request for one, may quote the agent's elements, and runs to the end of the block.
      if (startsWithAny(text, COMPACTIONS)) {
        parsed.asksForSummary = true;
        break;
      }
      if (startsWithAny(text, SUMMARIES)) {
        parsed.hasSummary = true;
        kept = [];
        break;
      }
      if (inAttachment || startsWithAny(text, BLOCKS)) continue;
      kept.push({ ...segment, block });
    }
  }
  const texts = extractTypedTexts(kept);
  parsed.unlistedText = texts.join('\n');
  parsed.words = parsed.unlistedText;
  if (!isAllTyped) {
    const isBesideResult = toBlocks(content).some(({ type }) => type === 'tool_result');
    if (parsed.words.includes('<')) takeOutContext(parsed, texts, isBesideResult);
    takeOutPrefix(parsed);
  }
  parsed.maybeSynthetic = SYNTHETIC_TURNS.includes(parsed.words);
  return parsed;
});

/** Whether some of the message was taken for context that no agent's spec lists. */
export function hasUnlistedContext(message: Message): boolean {
  const { words, unlistedText } = parseUserMessage(message);
  return words !== unlistedText;
}

/** What the person typed in one user message, or ''. It stays the same however a client renders the message later. */
export function readHumanText(message: Message): string {
  const { words, maybeSynthetic } = parseUserMessage(message);
  return maybeSynthetic ? '' : words;
}
