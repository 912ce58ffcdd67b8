// Takes secrets out of text that is logged, stored or shown to a model. Every line stays where it was.
import { findAssignedSecrets } from './assignments.ts';
import { PASSWORD_PLACES, PRIVATE_KEY, TOKEN } from './patterns.ts';
import { classifyName, detectSyntax, isPlaceholder, type TextSyntax } from './values.ts';

/** The name of the file that the text is from tells a variable from a password. */
export type Scrubber = (text: string, path?: string) => string;

const KEY_MASK = '[key removed]';
const PASSWORD_MASK = '[password removed]';
/** A placeholder of a few letters, as local servers take, is no secret and would match ordinary words. */
const MIN_KEY_LENGTH = 6;
const MIN_VARIABLE_LENGTH = 8;
/** The two lines that name a file in a diff. */
const DIFF_HEADER = /^--- "?([^\t\r\n"]+).*\r?\n\+\+\+ "?([^\t\r\n"]+).*/gm;
const AFTER_DIFF = /\n(?![ +@\\\r\n-])|\n(?=--- .*\r?\n\+\+\+ )|$/g;

/** Upstreams quote the key that they reject: as it is, or escaped for JSON or a URL. */
function listSpellings(key: string): string[] {
  const inJson = JSON.stringify(key).slice(1, -1);
  const inUrl = encodeURIComponent(key);
  const unicodeEscape = (char: string) => `\\u00${char.charCodeAt(0).toString(16)}`;
  const inLowerCase = (escaped: string) => escaped.toLowerCase();
  return [
    inJson.replaceAll('/', '\\/'),
    inJson.replace(/[<>&'+=]/g, unicodeEscape),
    inJson,
    encodeURIComponent(inUrl),
    inUrl.replace(/%../g, inLowerCase),
    inUrl.replaceAll('%2F', '/'),
    inUrl,
    key,
  ];
}

/** Takes out these values and guesses at no others, for text that must otherwise stay exact. */
export function createKeyRemover(keys: (string | undefined)[], mask = KEY_MASK): (text: string) => string {
  let spellings: string[] | undefined;
  return (text) => {
    // Longest first, or a key that contains another would be left in part.
    spellings ??= [
      ...new Set(keys.flatMap((key = '') => (key.length >= MIN_KEY_LENGTH ? listSpellings(key) : []))),
    ].sort((a, b) => b.length - a.length);
    return spellings.reduce((clean, spelling) => clean.replaceAll(spelling, mask), text);
  };
}

/** The values of the variables that have a secret's name. */
export function listEnvironmentSecrets(env: Record<string, string | undefined>): string[] {
  return Object.entries(env).flatMap(([name, value = '']) =>
    classifyName(name) && !/^(OLD)?PWD$/.test(name) && value.length >= MIN_VARIABLE_LENGTH ? value : [],
  );
}

export function hasPrivateKey(text: string): boolean {
  return text.search(PRIVATE_KEY) !== -1;
}

function maskLines(secret: string, mask: string): string {
  return secret.replace(/(?<=^|\n[ +-]?)(?!(?<=\n)[ +-])[^\r\n]+/g, mask);
}

function maskAssignments(text: string, syntax: TextSyntax, mask: string): string {
  let clean = '';
  let from = 0;
  for (const [start, end] of findAssignedSecrets(text, syntax)) {
    clean += text.slice(from, start) + maskLines(text.slice(start, end), mask);
    from = end;
  }
  return clean + text.slice(from);
}

/** Each file of a diff is read in its own syntax. */
function maskAssignmentsInText(text: string, mask: string): string {
  let clean = '';
  let from = 0;
  for (const { 0: header, 1: oldPath = '', 2: newPath = '', index } of text.matchAll(DIFF_HEADER)) {
    AFTER_DIFF.lastIndex = index + header.length;
    const end = AFTER_DIFF.exec(text)?.index ?? text.length;
    const syntax = detectSyntax(newPath === '/dev/null' ? oldPath : newPath);
    clean += maskAssignments(text.slice(from, index), 'text', mask);
    clean += maskAssignments(text.slice(index, end), syntax, mask);
    from = end;
  }
  return clean + maskAssignments(text.slice(from), 'text', mask);
}

function maskPlace(text: string, place: RegExp, mask: string): string {
  // Every line of the log comes here, and a search that finds nothing is much quicker than such a replacement.
  if (text.search(place) === -1) return text;
  return text.replace(place, (match, written: string) => {
    const password = written.replace(/^(["'])(.*)\1$/, '$2');
    if (isPlaceholder(password)) return match;
    const start = match.lastIndexOf(password, match.lastIndexOf(written) + 1);
    return match.slice(0, start) + mask + match.slice(start + password.length);
  });
}

/** Takes out `keys`, private keys, tokens with well-known prefixes, and passwords that their place gives away. */
export function createScrubber(keys: (string | undefined)[] = [], mask?: string): Scrubber {
  const [keyMask, passwordMask] = [mask ?? KEY_MASK, mask ?? PASSWORD_MASK];
  const removeKeys = createKeyRemover(keys, keyMask);
  return (text, path = '') => {
    const withoutKeys = removeKeys(text)
      .replace(PRIVATE_KEY, (match, body: string) => match.slice(0, -body.length) + maskLines(body, keyMask))
      .replace(TOKEN, keyMask);
    const rest = PASSWORD_PLACES.reduce((clean, place) => maskPlace(clean, place, passwordMask), withoutKeys);
    const syntax = detectSyntax(path);
    return syntax === 'text' ? maskAssignmentsInText(rest, passwordMask) : maskAssignments(rest, syntax, passwordMask);
  };
}
