// The classifier's features, apart from any one message. A message has about a thousand, and most recur in the next, so
// each is made once and then known by identity: building, hashing and comparing their names would be most of the work.
import { analyzeWord, type WordInfo } from '../word-classes.ts';

export type FeatureKind = 'word' | 'pair' | 'letters' | 'group' | 'opening' | 'both' | 'request' | 'shape';

export interface FeatureTerm {
  kind: FeatureKind;
  /** As the model has it, such as `word:fix`. */
  name: string;
  /** Its row in the model, once that has been looked up, or -1 if it has none. */
  row: number | undefined;
  /** Where it last stood among a message's features of its kind. */
  place: number;
}

/** A word's entry, with the terms of its stem and of every four letters in it. */
export interface ClassifierWord extends WordInfo {
  term: FeatureTerm;
  letters: FeatureTerm[];
}

const KEPT_WORDS = 5000;
const KEPT_TERMS = 30_000;

const terms = new Map<FeatureKind, Map<string, FeatureTerm>>();
const words = new Map<string, ClassifierWord>();

export function termOf(kind: FeatureKind, name: string): FeatureTerm {
  const byName = terms.get(kind) ?? new Map<string, FeatureTerm>();
  let term = byName.get(name);
  if (!term) {
    term = { kind, name: `${kind}:${name}`, row: undefined, place: 0 };
    terms.set(kind, byName.set(name, term));
  }
  return term;
}

function lettersOf(word: string): FeatureTerm[] {
  if (word.length < 3 || word.startsWith('<')) return [];
  const padded = ` ${word} `;
  return Array.from({ length: padded.length - 3 }, (_, start) => termOf('letters', padded.slice(start, start + 4)));
}

export function wordOf(text: string): ClassifierWord {
  const known = words.get(text);
  if (known) return known;
  // A copy, because a word that is cut from a message keeps all of it alive.
  const own = [...text].join('');
  const { stem, groups, unspaced, opensPhrase } = analyzeWord(own);
  const word = { stem, groups, unspaced, opensPhrase, term: termOf('word', stem), letters: lettersOf(own) };
  words.set(own, word);
  return word;
}

/** Call it only between messages: within one, a name must always give the same term. */
export function trimTerms(): void {
  // These are made of a message's own words, and seldom recur.
  terms.delete('pair');
  terms.delete('opening');
  if (words.size <= KEPT_WORDS && [...terms.values()].reduce((sum, { size }) => sum + size, 0) <= KEPT_TERMS) return;
  words.clear();
  terms.clear();
}
