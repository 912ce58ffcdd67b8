// Finds the options in a packet, the background document of a consult. Markdown, YAML and plain text all start a
// section with a heading or a label and nest by depth, so one parser reads them all. JSON is converted to YAML first.
import { stripVTControlCharacters } from 'node:util';
import { parse, stringify } from 'yaml';
import { toPlainWords } from './phrases.ts';

const OPTIONS = /^(?:\w+ ){0,2}(?:options|choices|alternatives|approaches|candidates)(?: \w+){0,3}$/;
const ONE_OPTION = /^(?:option|choice|alternative|approach)(?: \w{1,2}\b|$)/;
const BACKGROUND =
  /^(?:why(?: \w+){0,5}|blocked(?: \w+)?|blocker|context|background|constraints?|(?:\w+ )?files?(?: \w+)?|reversib\w+)$/;
/** A label for options anywhere in a line, for a packet that is written on a single line. */
const NAMES_OPTIONS = /\b(?:options|choices|alternatives|option \w{1,2})\W{0,3}:/i;
const HEADING = /^ {0,3}(#{1,6})\s+(.*)$/;
const BULLET = /^(?:[-*+•–]|\(?(?:\d{1,2}|[a-z])[.)])\s+/i;
/** The depth of unindented body text, which is deeper than any heading. */
const BODY_DEPTH = 10;

export interface ParsedPacket {
  options: string[];
  /** The text that is checked for vetoes: everything but the background sections, so that no layout hides an option. */
  proposals: string;
}

interface PacketLine {
  text: string;
  depth: number;
  isItem: boolean;
  /** The words of its heading or label, if it has one, and what follows them. */
  label: string;
  rest: string;
}

function convertJsonToYaml(packet: string): string {
  const trimmed = packet.replace(/^(?:```\w*|\/\/.*)$/gm, '').trim();
  if (!/^[{[]/.test(trimmed)) return packet;
  try {
    // The YAML parser also accepts trailing commas and single quotes.
    const value: unknown = parse(trimmed, { logLevel: 'error' });
    return stringify(Array.isArray(value) ? { options: value } : value, { lineWidth: 0 });
  } catch {
    return packet;
  }
}

function parseLine(raw: string, below = ''): PacketLine {
  const [, marks, title] = HEADING.exec(raw) ?? [];
  const trimmed = raw.trim();
  const text = (title ?? trimmed).replace(BULLET, '');
  const underline = /^(={3,}|-{3,})$/.test(below.trim()) && (below.includes('=') ? 1 : 2);
  const level = marks?.length ?? (text === trimmed && !trimmed.includes(': ') && underline);
  const isItem = !level && text !== trimmed;
  const depth = level || BODY_DEPTH + 2 * (raw.length - raw.trimStart().length) + Number(isItem);
  const [, name, rest = ''] = /^([^:]{1,60}):[*_]*(?:\s+(.*))?$/.exec(text) ?? [];
  const written = name ?? (isItem ? '' : text);
  const words = toPlainWords(written.replace(/(?<=[a-z])(?=[A-Z][a-z])/g, ' '));
  const label = BACKGROUND.test(words) && NAMES_OPTIONS.test(rest) ? '' : words;
  return { text, depth, isItem, label, rest: rest.replace(/^[|>][+-]?$/, '') };
}

/**
 * Whether `line` belongs to the section that `head` opens. In doubt a background section ends and an options section
 * continues, so that more text is checked for vetoes.
 */
function continuesSection(head: PacketLine, line: PacketLine): boolean {
  const { label } = line;
  const isDeeper = line.depth > head.depth;
  const isSibling = line.depth === head.depth && line.depth >= BODY_DEPTH && !BACKGROUND.test(label);
  if (OPTIONS.test(head.label)) return isDeeper || isSibling;

  const startsOptions = OPTIONS.test(label) || ONE_OPTION.test(label) || NAMES_OPTIONS.test(line.text);
  const isProse = isSibling && !startsOptions && !head.rest && !line.isItem && !/:[*_]*(\s|$)/.test(line.text);
  if (ONE_OPTION.test(head.label)) return isDeeper || isProse;
  // A list that follows a `label: value` line belongs to it only if it is indented.
  const minChildDepth = Math.max(BODY_DEPTH, head.depth + (head.rest ? 2 : 1));
  return isProse || (line.depth >= minChildDepth && !startsOptions);
}

function readSectionBody(lines: PacketLine[], at: number): PacketLine[] {
  let end = at + 1;
  while (end < lines.length && continuesSection(lines[at] as PacketLine, lines[end] as PacketLine)) end++;
  return lines.slice(at + 1, end);
}

/** One text for each of the shallowest items, with the lines under it. */
function splitItems(body: PacketLine[]): string[] {
  const marked = body.filter(({ isItem, depth, label }) => isItem || depth < BODY_DEPTH || ONE_OPTION.test(label));
  const starts = marked.length > 0 ? marked : body;
  const top = starts.reduce((min, { depth }) => Math.min(min, depth), Infinity);
  const itemStarts = new Set(starts.filter(({ depth }) => depth === top));
  const items: string[][] = [];
  for (const line of body) {
    if (itemStarts.has(line)) items.push([line.text]);
    else if (line.depth > top || !line.rest) items.at(-1)?.push(line.text);
  }
  return items.map((texts) => texts.join(' '));
}

function splitInlineList(text: string): string[] {
  const list = /^\[(.*)\]$/.exec(text)?.[1];
  return list === undefined ? text.split(/;\s/) : (list.match(/\s*(?:"[^"]*"|'[^']*'|[^,]+)/g) ?? []);
}

const unquote = (text: string) => text.trim().replace(/^(["'])(.*)\1$/, '$2');

export function readPacket(packet: string): ParsedPacket {
  const raw = convertJsonToYaml(stripVTControlCharacters(packet).replace(/^\ufeff/, '')).split(/\r\n?|\n/);
  const lines = raw.flatMap((line, at) => (/[\p{L}\p{N}]/u.test(line) ? [parseLine(line, raw[at + 1])] : []));
  const options: string[] = [];
  const proposals: string[] = [];
  for (let at = 0; at < lines.length; at++) {
    const head = lines[at] as PacketLine;
    const { label } = head;
    const body = [OPTIONS, ONE_OPTION, BACKGROUND].some((kind) => kind.test(label)) ? readSectionBody(lines, at) : [];
    at += body.length;
    if (BACKGROUND.test(label)) continue;
    // A blank line ends a sentence for the veto rules, so only wrapped lines are joined with a space.
    for (const line of [head, ...body]) {
      proposals.push(`${line.isItem || line.depth <= head.depth ? '\n\n' : ' '}${line.text}`);
    }
    if (OPTIONS.test(label)) options.push(...splitInlineList(head.rest), ...splitItems(body));
    else if (ONE_OPTION.test(label)) options.push([head, ...body].map(({ text }) => text).join(' '));
  }
  return { options: options.map(unquote).filter(Boolean), proposals: proposals.join('') };
}
