// Tells what a person typed from what their agent wrote into the same message. It goes by the message alone and
// knows every agent's additions, so that a message reads the same in any request.

import { AGENTS } from '../agents/index.ts';
import { type AgentTextMarkers, startsWithAny } from '../agents/shared/traffic.ts';
import { joinTextBlocks, type Message, toBlocks } from '../core/hub.ts';
import { memoize } from '../lib/memoize.ts';

const collectMarkers = (kind: keyof AgentTextMarkers) => [
  ...new Set(AGENTS.flatMap(({ additions }) => additions[kind] ?? [])),
];
const COMMAND_TAGS = new Map(AGENTS.flatMap(({ commandTags = {} }) => Object.entries(commandTags)));
const TAGS = [...collectMarkers('tags'), ...COMMAND_TAGS.keys()].join('|');
const LINES = collectMarkers('lines');
const BLOCKS = collectMarkers('blocks');
const ATTACHMENTS = collectMarkers('attachments');
const SUMMARIES = collectMarkers('summaries');
const COMPACTIONS = collectMarkers('compactions');
const INVENTED_TURNS = collectMarkers('inventedTurns');

// A tag in the middle of a sentence is a person talking about it.
const OPENING_TAG = new RegExp(`<(${TAGS})>(?:(?=\\r?\\n)|(?<=(?:^|>)[ \\t]{0,40}<[\\w-]+>))`, 'gm');

/** The inside of one of the agents' elements, or with no tag a stretch of text between them. */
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
  const pieces: TextSegment[] = [];
  // Each tag is searched to the end in vain only once, which keeps the work linear.
  const neverClosed = new Set<string>();
  let done = 0;
  for (const { 0: opening, 1: tag = '', index } of text.matchAll(OPENING_TAG)) {
    if (index < done || neverClosed.has(tag)) continue;
    const close = findClosingTag(text, tag, index + opening.length);
    if (close < 0) {
      neverClosed.add(tag);
      continue;
    }
    pieces.push({ text: text.slice(done, index).trim() });
    pieces.push({ tag, text: text.slice(index + opening.length, close).trim() });
    done = close + opening.length + 1;
  }
  pieces.push({ text: text.slice(done).trim() });
  return pieces.filter((piece) => piece.tag || piece.text);
}

export interface ParsedMessage {
  /** What the person typed, after any summary. */
  words: string;
  /** The words are those of a turn that some agent makes up. */
  maybeInvented: boolean;
  /** The insides of the agent's elements, from blocks that hold nothing else: the others may be pasted. */
  notes: string[];
  holdsSummary: boolean;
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

/** The person's texts. A slash command counts as typed, and the prompt that it expands to does not. */
function extractTypedTexts(pieces: TextSegment[]): string[] {
  const typed: string[] = [];
  let name = '';
  let args = '';
  let expands = false;
  for (const { tag, text } of pieces) {
    const part = tag ? COMMAND_TAGS.get(tag) : undefined;
    if (part === 'name') [name, args, expands] = [text, '', true];
    else if (part === 'arguments') args = text;
    // A command with output of its own is over. It is only on record in front of what the person says next.
    else if (part === 'output') expands = false;
    else if (!tag && !expands) typed.push(unquote(withoutAgentLines(text)));
  }
  const texts = typed.filter(Boolean);
  const command = `${name} ${args}`.trim();
  return command && (expands || texts.length === 0) ? [...texts, command] : texts;
}

export const parseUserMessage = memoize(({ role, content }: Message): ParsedMessage => {
  const reading: ParsedMessage = {
    words: '',
    maybeInvented: false,
    notes: [],
    holdsSummary: false,
    asksForSummary: false,
  };
  if (role !== 'user') return reading;

  let kept: TextSegment[] = [];
  let attached = false;
  for (const block of toBlocks(content)) {
    if (block.type === 'tool_result') attached ||= startsWithAny(joinTextBlocks(block.content), ATTACHMENTS);
    if (block.type !== 'text') continue;
    const pieces = splitSegments(block.text);
    if (pieces.every(({ tag }) => tag)) for (const { text } of pieces) reading.notes.push(text);
    for (const piece of pieces) {
      const text = piece.tag ? '' : piece.text;
      attached ||= startsWithAny(text, ATTACHMENTS);
      // These two may quote the agent's elements, and go on after them to the end of the block.
      if (startsWithAny(text, COMPACTIONS)) {
        reading.asksForSummary = true;
        break;
      }
      if (startsWithAny(text, SUMMARIES)) {
        reading.holdsSummary = true;
        kept = [];
        break;
      }
      if (!attached && !startsWithAny(text, BLOCKS)) kept.push(piece);
    }
  }
  reading.words = extractTypedTexts(kept).join('\n');
  reading.maybeInvented = INVENTED_TURNS.includes(reading.words);
  return reading;
});

/** What the person typed in one user message, or ''. It stays the same however a client renders the message later. */
export function readHumanText(message: Message): string {
  const { words, maybeInvented } = parseUserMessage(message);
  return maybeInvented ? '' : words;
}
