// Classes of words that mean much the same to the classifier, so that an example of one teaches it the rest.
// They are in policies/intents.words. Which intent a class points to is learnt, not written down.
import { readFileSync } from 'node:fs';
import { shippedPath } from '../../lib/package.ts';
import { precomputed } from '../../lib/precomputed.ts';

/** Scripts that put no space between words, or join endings to them freely. */
export const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}ー]/u;
const MIN_PREFIX_LENGTH = 3;
const MAX_PREFIX_LENGTH = 12;

/** Takes the commonest English endings off, so that "caching", "cached" and "caches" are one word. */
export function stem(word: string): string {
  if (word.length < 4 || !/^[a-z]+$/.test(word)) return word;
  return word
    .replace(/ie[sd]$/, 'y')
    .replace(/(?<=...)(?:ing|ed|(?<![su])s)$/, '')
    .replace(/(?<=...)e$|(?<=..([bgmnprt]))\1$/, '');
}

/** A long word with one inner letter left out, or two swapped. Short words would turn into other words. */
function listMisspellings(entry: string): string[] {
  if (!/^[a-z]{7,}\*?$/.test(entry)) return [];
  return [...entry.replace('*', '').slice(3)].flatMap((_, offset) => {
    const [before, after] = [entry.slice(0, offset + 2), entry.slice(offset + 4)];
    const [one, other] = entry.slice(offset + 2);
    return [`${before}${other}${after}`, `${before}${other}${one}${after}`];
  });
}

function parseClasses(text: string): [string, string[]][] {
  const classes = new Map<string, string[]>();
  let name = '';
  for (const entry of text.replace(/^#.*/gm, '').trim().split(/\s+/)) {
    if (entry.endsWith(':')) {
      name = entry.slice(0, -1);
      continue;
    }
    for (const spelling of [entry, ...listMisspellings(entry)]) {
      const key = spelling.split('_').map(stem).join(' ');
      classes.set(key, [...new Set(classes.get(key)).add(name)]);
    }
  }
  return [...classes];
}

function readClasses(): Map<string, string[]> {
  const text = readFileSync(shippedPath('policies', 'intents.words'), 'utf8');
  return new Map(precomputed(`word classes\n${text}`, () => parseClasses(text)));
}

let shippedClasses: Map<string, string[]> | undefined;

/** The classes of a stem, of stems joined by spaces, or of a run of unspaced characters. */
export function findClasses(phrase: string): string[] {
  shippedClasses ??= readClasses();
  return shippedClasses.get(phrase) ?? [];
}

/** The classes that list the longest known beginning of a word, as `vulnerab*`. */
function findPrefixClasses(word: string): string[] {
  for (let length = Math.min(word.length, MAX_PREFIX_LENGTH); length >= MIN_PREFIX_LENGTH; length--) {
    const found = findClasses(`${word.slice(0, length)}*`);
    if (found.length > 0) return found;
  }
  return [];
}

/** What is known of a word, whatever its place in a message. */
export interface WordInfo {
  stem: string;
  /** By its beginning, and then by its stem. */
  classes: string[];
  isUnspaced: boolean;
  /** Each four letters in a row, with a space for either end of the word. */
  letterRuns: string[];
  /** The stems that follow it in the listed phrases that it begins. */
  nextStems?: Set<string>;
}

let nextStemsByStem: Map<string, Set<string>> | undefined;

function indexNextStems(phrases: Iterable<string>): Map<string, Set<string>> {
  const index = new Map<string, Set<string>>();
  for (const phrase of phrases) {
    if (!phrase.includes(' ')) continue;
    const [first = '', second = ''] = phrase.split(' ');
    index.set(first, (index.get(first) ?? new Set<string>()).add(second));
  }
  return index;
}

const MAX_CACHED_WORDS = 5000;
/** Most words recur, and finding a word's classes is a tenth of classifying a message. */
const analyzedWords = new Map<string, WordInfo>();

export function analyzeWord(word: string): WordInfo {
  const known = analyzedWords.get(word);
  if (known) return known;
  const info = analyzeNewWord(word);
  if (analyzedWords.size >= MAX_CACHED_WORDS) analyzedWords.clear();
  analyzedWords.set(word, info);
  return info;
}

function analyzeNewWord(word: string): WordInfo {
  shippedClasses ??= readClasses();
  nextStemsByStem ??= indexNextStems(shippedClasses.keys());
  const root = stem(word);
  const isUnspaced = UNSPACED.test(word);
  const classes = [...findPrefixClasses(word), ...findClasses(root)];
  return { stem: root, classes, isUnspaced, letterRuns: listLetterRuns(word), nextStems: nextStemsByStem.get(root) };
}

function listLetterRuns(word: string): string[] {
  if (word.length < 3 || word.startsWith('<')) return [];
  return Array.from({ length: word.length - 1 }, (_, at) => ` ${word} `.slice(at, at + 4));
}
