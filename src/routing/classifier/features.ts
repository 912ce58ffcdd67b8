// The features that the classifier sees in a message. After any change here, `npm run train` must rebuild the model.
// Only arithmetic that every machine rounds alike is used, so that the rebuilt model has the same bytes.
import { type Clause, listFenceMarkers, splitClauses } from './clauses.ts';
import { analyzeWord, findClasses, type WordInfo } from './word-classes.ts';

/**
 * The kinds of feature. The features of each kind are scaled down to at most this vector length, so that the many words
 * of a long message do not outweigh its opening.
 */
const VECTOR_LENGTHS = {
  /** A word's stem. */
  word: 1.3,
  /** Two stems in a row, or the class that opens a clause with a later one. */
  pair: 1,
  /** Four letters in a row. */
  letters: 1,
  /** A word class. */
  group: 1.6,
  /** The first words of a clause. */
  opening: 0.9,
  /** Two word classes in one message. */
  both: 0.7,
  /** A word class in a place where it asks for something. */
  request: 1,
  /** The message's length, a question or a prohibition. */
  shape: 0.4,
};
type FeatureKind = keyof typeof VECTOR_LENGTHS;

export interface Feature {
  kind: FeatureKind;
  /** Unique within its kind. */
  key: string;
  /** A hash of the kind and the key. A message has about a thousand features, and numbers are quicker to look up. */
  id: number;
  value: number;
  /** The words of the message that it stands for. */
  words?: string;
}

/** A message's features so far, by kind and then by id. */
type FeatureSet = Map<FeatureKind, Map<number, Feature>>;

/** A word this far into the message counts half as much as the first: the main request usually comes first. */
const HALF_WEIGHT_AT = 40;
/** A verb after the first counts this much. */
const LATER_VERB_WEIGHT = 0.6;
const LAST_CLAUSE_WEIGHT = 0.9;
/** This many of the strongest word classes are also seen in pairs. */
const PAIRED_CLASSES = 8;
const FORBIDDEN_WEIGHT = 0.3;
const MAX_PHRASE_WORDS = 4;
const LENGTH_BANDS = [2, 4, 7, 12, 25, 50];

/** The word classes that ask for something when they open a clause, or follow one of REQUEST_JOINERS. */
const REQUEST_CLASSES = new Set(
  'design choice judge taste mend why build alter drop cover confirm run tidy explain locate ask outside ship condense recast'.split(
    ' ',
  ),
);
const REQUEST_JOINERS = new Set(['and', 'please', 'lets', 'you']);

/** A word class, and the number of words in the phrase that belongs to it. */
type PhraseClass = [name: string, length: number];

interface AnalyzedClause extends Clause {
  infos: WordInfo[];
  stems: string[];
  /** For each word, the classes of the phrases that begin there. */
  phrases: PhraseClass[][];
  /** Where the request begins, after filler such as "ok, now could you please". */
  start: number;
  /** The classes of the phrases at `start`. */
  openingClasses: string[];
}

/** The 32-bit FNV-1a hash of a text. Given an earlier hash as `seed`, it continues that hash. */
function hashText(text: string, seed = 0x811c9dc5 | 0): number {
  let hash = seed;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return hash;
}

export function extractFeatures(text: string): Feature[] {
  const set: FeatureSet = new Map();
  const clauses = splitClauses(text);
  let wordCount = 0;
  let hasRequest = false;
  for (const clause of clauses) {
    const byPosition = 1 / (1 + wordCount / HALF_WEIGHT_AT);
    // After a long story or a paste, the request is often the last thing said.
    const weight = clause === clauses.at(-1) ? Math.max(byPosition, LAST_CLAUSE_WEIGHT) : byPosition;
    if (addClause(set, analyzeClause(clause), weight, !hasRequest)) hasRequest = true;
    wordCount += clause.words.length;
  }
  for (const marker of listFenceMarkers(text)) add(set, 'word', marker, 0.5, marker);
  if (wordCount > 0) add(set, 'shape', `under ${LENGTH_BANDS.find((limit) => wordCount < limit) ?? 'any'}`, 1);
  if (wordCount > 0 && !hasRequest) add(set, 'opening', '', 1);
  addClassPairs(set);
  const byKind = [...set].map(([kind, features]) => scaleToLength([...features.values()], VECTOR_LENGTHS[kind]));
  return ([] as Feature[]).concat(...byKind);
}

function add(set: FeatureSet, kind: FeatureKind, key: string, value: number, words?: string): void {
  const features = set.get(kind) ?? new Map<number, Feature>();
  if (features.size === 0) set.set(kind, features);
  const id = hashText(key, hashText(kind));
  const seen = features.get(id);
  if (!seen) features.set(id, { kind, key, id, value, words });
  // A second word of a class is more evidence. The same word again is not.
  else if (kind === 'group' && seen.words !== words) seen.value = Math.sqrt(seen.value * seen.value + value * value);
  else seen.value = Math.max(seen.value, value);
}

function analyzeClause({ words, isQuestion }: Clause): AnalyzedClause {
  const infos = words.map((word) => analyzeWord(word));
  const stems = infos.map(({ stem }) => stem);
  const phrases = infos.map((info, index) => findPhraseClasses(info, stems, index));
  const start = skipFiller(phrases);
  const openingClasses = phrases[start]?.map(([name]) => name) ?? [];
  return { words, isQuestion, infos, stems, phrases, start, openingClasses };
}

function findPhraseClasses(
  { stem, classes, isUnspaced, nextStems }: WordInfo,
  stems: string[],
  start: number,
): PhraseClass[] {
  const found = classes.map((name): PhraseClass => [name, 1]);
  if (!isUnspaced && !nextStems?.has(stems[start + 1] ?? '')) return found;
  let phrase = stem;
  for (let length = 2; length <= MAX_PHRASE_WORDS && start + length <= stems.length; length++) {
    phrase += (isUnspaced ? '' : ' ') + stems[start + length - 1];
    for (const name of findClasses(phrase)) found.push([name, length]);
  }
  return found;
}

function skipFiller(phrases: PhraseClass[][]): number {
  let start = 0;
  for (;;) {
    const filler = phrases[start]?.findLast(([name]) => name === 'filler');
    if (!filler) return start;
    start += filler[1];
  }
}

/** Adds a clause's features, and returns whether it asks for anything. */
function addClause(set: FeatureSet, clause: AnalyzedClause, weight: number, isFirst: boolean): boolean {
  const { words, stems, start, openingClasses } = clause;
  // "Don't review it" must not count towards a review.
  if (openingClasses.includes('forbid') && words.length > start + 1) {
    for (const stem of stems) add(set, 'word', `not ${stem}`, weight * FORBIDDEN_WEIGHT);
    add(set, 'shape', 'forbids', weight);
    return false;
  }
  for (const index of words.keys()) {
    addWord(set, clause, index, weight / (1 + Math.max(0, index - start) / HALF_WEIGHT_AT));
  }

  const verb = words[start];
  if (verb === undefined) return false;
  const openingWeight = isFirst ? 1 : weight * LATER_VERB_WEIGHT;
  // The word itself and not its stem: "fix" asks for something, and "fixed" reports it.
  add(set, 'opening', verb, openingWeight, verb);
  add(set, 'opening', stems.slice(start, start + 2).join('+'), openingWeight * 0.7, joinWords(clause, start, 2));
  for (const name of openingClasses) {
    if (REQUEST_CLASSES.has(name)) add(set, 'request', name, weight, verb);
    if (isFirst) add(set, 'opening', `(${name})`, 1);
  }
  if (clause.isQuestion) add(set, 'shape', 'question', isFirst ? 1 : 0.7);
  return true;
}

function addWord(set: FeatureSet, clause: AnalyzedClause, index: number, weight: number): void {
  const { words, stems, phrases, start, openingClasses } = clause;
  const word = words[index] ?? '';
  add(set, 'word', stems[index] ?? '', weight, word);
  for (const run of clause.infos[index]?.letterRuns ?? []) add(set, 'letters', run, weight);
  if (index > 0) add(set, 'pair', `${stems[index - 1]} ${stems[index]}`, weight, joinWords(clause, index - 1, 2));
  for (const [name, length] of phrases[index] ?? []) {
    if (name === 'filler') continue;
    add(set, 'group', name, weight, joinWords(clause, index, length));
    if (index <= start) continue;
    if (REQUEST_CLASSES.has(name) && REQUEST_JOINERS.has(words[index - 1] ?? '')) {
      add(set, 'request', name, weight * LATER_VERB_WEIGHT);
    }
    if (openingClasses[0]) add(set, 'pair', `${openingClasses[0]}>${name}`, weight);
  }
}

function joinWords({ words, infos }: AnalyzedClause, from: number, length: number): string {
  const separator = infos[from]?.isUnspaced ? '' : ' ';
  let joined = words[from] ?? '';
  for (let at = from + 1; at < from + length && at < words.length; at++) joined += separator + words[at];
  return joined;
}

function addClassPairs(set: FeatureSet): void {
  const strongest = [...(set.get('group')?.values() ?? [])].sort((a, b) => b.value - a.value).slice(0, PAIRED_CLASSES);
  for (const a of strongest) {
    for (const b of strongest) if (a.key < b.key) add(set, 'both', `${a.key} ${b.key}`, a.value * b.value);
  }
}

function scaleToLength(features: Feature[], maxLength: number): Feature[] {
  const length = Math.sqrt(features.reduce((sum, { value }) => sum + value * value, 0));
  const scale = maxLength / Math.max(1, length);
  for (const feature of features) feature.value *= scale;
  return features;
}
