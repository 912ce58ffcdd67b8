// Cuts a message into the clauses that a person wrote, with a marker such as `<log>` for whatever was pasted.
import { extractProse } from '../cues.ts';
import { UNSPACED } from './word-classes.ts';

export interface Clause {
  words: string[];
  isQuestion: boolean;
}

const LOG_LINE =
  /^(?:at \S+(?: \S+)? \(|at \S+:\d|file "|\$ |\[?\d{2,4}[-:/]\d\d[-:/]|\[?(?:info|warn|warning|debug|trace)[\]:]|npm (?:err|warn)|#\d+ +0x)/;
const CODE_LINE =
  /^(?:import .*['";]|from \S+ import |(?:export|const|let|var) .*[={]|def \w+\(|@@|diff --git|[})\]]|<\/?\w+.*>$)|(?:[{}]|\);)$/;
const ERROR_TEXT =
  /(?:error|exception)(?:\]|\[| ?:| ts\d| [a-z]{1,3}\d{3})|\b(?:traceback \(|panic(?:ked at|:)|npm err|fatal:|uncaught |exit(?:ed with)? (?:code|status):? [1-9]|command not found|no such file|segmentation fault)/;
const CLAUSE_END = /([?？]+|[.!,;:](?= |$)|[。！，；：]| [-–—]+ | (?=(?:and then|then|but) ))/;
const WORD = /<[a-z]+>|[\p{L}\p{M}\p{N}]+|\p{Extended_Pictographic}/gu;
const SCRIPT_RUN = new RegExp(`(?:${UNSPACED.source})+`, 'gu');
/** What stands between spaces, unless it is a plain word. */
const NON_WORD_CHUNK = /(?<!\S)(?![a-z]+(?!\S))\S+/g;
const MAX_WORD_LENGTH = 24;

/** Of a long message, this many words are read from the start, and from the end. */
const HEAD_WORDS = 120;
const TAIL_WORDS = 40;

/** What each marker stands for, in the words that a reason uses. */
export const MARKER_NAMES = new Map([
  ['<url>', 'a link'],
  ['<length>', 'a size or colour'],
  ['<version>', 'a version number'],
  ['<status>', 'a status code'],
  ['<number>', 'a number'],
  ['<document>', "a document's name"],
  ['<file>', "a file's name"],
  ['<name>', 'an identifier'],
  ['<error>', 'an error message'],
  ['<log>', 'a pasted log'],
  ['<code>', 'pasted code'],
]);

/** The letters of an address, a file name or a number say little about the intent, so only its kind is kept. */
function replaceWithMarker(chunk: string): string {
  const [, name = '', end = ''] = /^[("'`]?(.*?)[)"'`]?([.,;:!?]?)$/.exec(chunk) ?? [];
  if (/^https?:\/\//.test(name)) return `<url>${end}`;
  if (/^\d[\d.]*(?:px|rem|em|pt)$|^#[\da-f]{6}$/.test(name)) return `<length>${end}`;
  if (/^v\d+\.\d|^\d+\.\d+\.\d+$/.test(name)) return `<version>${end}`;
  if (/^[45][0-2]\d$/.test(name)) return `<status>${end}`;
  if (/^#?\d[\d.]*$/.test(name)) return `<number>${end}`;
  if (/\.(?:md|mdc|txt|pdf|rst)$/.test(name)) return `<document>${end}`;
  if (/^@.|\/.*\/|^\.?[\w/\\-]{2,}(?:\.[a-z]+)?\.[a-z]{1,6}(?::\d+)*$/.test(name)) return `<file>${end}`;
  if (/[a-z]_[a-z]|\w\(\)?$/.test(name)) return `<name>${end}`;
  return chunk;
}

const replaceLongWord = (word: string) => (word.length > MAX_WORD_LENGTH ? '<name>' : word);

function splitLine(line: string): Clause[] {
  const error = ERROR_TEXT.test(line) ? [{ words: ['<error>'], isQuestion: false }] : [];
  if (LOG_LINE.test(line)) return [{ words: ['<log>'], isQuestion: false }, ...error];
  if (CODE_LINE.test(line) && !/^(?:\p{L}+,? ){4}/u.test(line))
    return [{ words: ['<code>'], isQuestion: false }, ...error];

  const parts = line
    .replace(/^(?:[-*#>]+ |\d+[.)] (?=.)|\/(?=[\w-]+(?: |$)))/, '')
    .replace(SCRIPT_RUN, ' $& ')
    .replace(NON_WORD_CHUNK, (chunk) => (chunk.length > 200 ? '<name>' : replaceWithMarker(chunk)))
    .replaceAll("'", '')
    .split(CLAUSE_END);
  const hasUnspaced = UNSPACED.test(line);
  const clauses: Clause[] = [];
  for (let index = 0; index < parts.length; index += 2) {
    const found = parts[index]?.match(WORD) ?? [];
    const words = hasUnspaced
      ? found.flatMap((word) => (UNSPACED.test(word) ? [...word] : replaceLongWord(word)))
      : found.map(replaceLongWord);
    if (words.length > 0) clauses.push({ words, isQuestion: /[?？]/.test(parts[index + 1] ?? '') });
  }
  return [...clauses, ...error];
}

/** The clauses, cut to the words at the two ends, where a request stands. */
function keepHeadAndTail(clauses: Clause[]): Clause[] {
  const total = clauses.reduce((sum, { words }) => sum + words.length, 0);
  let position = 0;
  return clauses.flatMap((clause) => {
    const words = clause.words.filter(() => ++position <= HEAD_WORDS || position > total - TAIL_WORDS);
    return words.length > 0 ? [{ ...clause, words }] : [];
  });
}

export function splitClauses(text: string): Clause[] {
  const lines = extractProse(text)
    .normalize('NFC')
    .split(/[\n\r\u2028\u2029]+/);
  return keepHeadAndTail(lines.flatMap((line) => splitLine(line.trim().replace(/\s{2,}|[^\S ]/g, ' '))));
}

/** Markers for what is pasted in fences, which the clauses leave out. */
export function listFenceMarkers(text: string): string[] {
  const opening = text.slice(0, 2000).toLowerCase();
  if (!opening.includes('```')) return [];
  return ERROR_TEXT.test(opening) ? ['<code>', '<error>'] : ['<code>'];
}
