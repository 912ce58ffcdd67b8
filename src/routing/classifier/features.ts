// What the classifier sees of a message. After any change here, `npm run train` must rebuild the model.
// Only arithmetic that every machine rounds alike is used, so that the rebuilt model has the same bytes.

import { classesOf, type WordInfo } from '../word-classes.ts';
import { type Clause, listFenceMarkers, splitClauses } from './clauses.ts';
import { type FeatureKind, type FeatureTerm, termOf, trimTerms, wordOf } from './terms.ts';

export interface Feature {
  term: FeatureTerm;
  value: number;
  /** The words of the message that it stands for. */
  words?: string;
}

/** Each kind of feature is scaled to this length, so that a long message does not outshout its own opening. */
const VECTOR_LENGTHS = { word: 1.3, pair: 1, letters: 1, group: 1.6, opening: 0.9, both: 0.7, request: 1, shape: 0.4 };
type AddFeature = (term: FeatureTerm, value: number, words?: string) => void;

/** A word this far into the message counts half as much as the first: the main request usually comes first. */
const HALF_WEIGHT_AT = 40;
/** A verb after the first counts this much. */
const LATER_VERB_WEIGHT = 0.6;
const LAST_CLAUSE_WEIGHT = 0.9;
/** This many of the strongest word classes are also seen two by two. */
const PAIRED_GROUPS = 8;
const FORBIDDEN_WEIGHT = 0.3;
const MAX_PHRASE_WORDS = 4;

/** The word classes that ask for something when a clause opens with them, or they follow one of JOINS. */
const REQUEST_CLASSES = new Set(
  'design choice judge taste mend why build alter drop cover confirm run tidy explain locate ask outside ship condense recast'.split(
    ' ',
  ),
);
const REQUEST_JOINERS = new Set(['and', 'please', 'lets', 'you']);

/** The word classes of every phrase that begins at `start`, each with the phrase's length. */
function findPhraseClasses(
  { stem, groups, unspaced, opensPhrase }: WordInfo,
  stems: string[],
  start: number,
): [string, number][] {
  const found = groups.map((group): [string, number] => [group, 1]);
  let phrase = stem;
  for (let length = 2; opensPhrase && length <= MAX_PHRASE_WORDS && start + length <= stems.length; length++) {
    phrase += (unspaced ? '' : ' ') + stems[start + length - 1];
    for (const group of classesOf(phrase)) found.push([group, length]);
  }
  return found;
}

/** Where the request begins, after "ok, now could you please". */
function skipFiller(groups: [string, number][][]): number {
  let start = 0;
  for (;;) {
    const filler = groups[start]?.findLast(([group]) => group === 'filler');
    if (!filler) return start;
    start += filler[1];
  }
}

/** Adds a clause's features, and says whether it held more than filler. */
function addClause(add: AddFeature, { words, question }: Clause, weight: number, first: boolean): boolean {
  const entries = words.map(wordOf);
  const stems = entries.map(({ stem }) => stem);
  const groups = entries.map((entry, index) => findPhraseClasses(entry, stems, index));
  const start = skipFiller(groups);
  const opens = groups[start]?.map(([group]) => group) ?? [];

  // "Don't review it" must not speak for a review.
  if (opens.includes('forbid') && words.length > start + 1) {
    for (const word of stems) add(termOf('word', `not ${word}`), weight * FORBIDDEN_WEIGHT);
    add(termOf('shape', 'forbids'), weight);
    return false;
  }

  function joined(from: number, length: number): string {
    const space = entries[from]?.unspaced ? '' : ' ';
    let phrase = words[from] ?? '';
    for (let at = from + 1; at < from + length && at < words.length; at++) phrase += space + words[at];
    return phrase;
  }

  entries.forEach((entry, index) => {
    const here = weight / (1 + Math.max(0, index - start) / HALF_WEIGHT_AT);
    add(entry.term, here, words[index]);
    for (const letters of entry.letters) add(letters, here);
    if (index > 0) add(termOf('pair', `${stems[index - 1]} ${stems[index]}`), here, joined(index - 1, 2));
    for (const [group, length] of groups[index] ?? []) {
      if (group === 'filler') continue;
      add(termOf('group', group), here, joined(index, length));
      if (index > start && REQUEST_CLASSES.has(group) && REQUEST_JOINERS.has(words[index - 1] ?? ''))
        add(termOf('request', group), here * LATER_VERB_WEIGHT);
      if (index > start && opens[0]) add(termOf('pair', `${opens[0]}>${group}`), here);
    }
  });

  const verb = words[start];
  if (verb === undefined) return false;
  const opening = first ? 1 : weight * LATER_VERB_WEIGHT;
  // The word itself and not its stem: "fix" asks for something, and "fixed" reports it.
  add(termOf('opening', verb), opening, verb);
  add(termOf('opening', stems.slice(start, start + 2).join('+')), opening * 0.7, joined(start, 2));
  for (const group of opens) {
    if (REQUEST_CLASSES.has(group)) add(termOf('request', group), weight, verb);
    if (first) add(termOf('opening', `(${group})`), 1);
  }
  if (question) add(termOf('shape', 'question'), first ? 1 : 0.7);
  return true;
}

export function extractFeatures(text: string): Feature[] {
  const kinds = new Map<FeatureKind, Feature[]>();
  const add: AddFeature = (term, value, words) => {
    let features = kinds.get(term.kind);
    if (!features) {
      features = [];
      kinds.set(term.kind, features);
    }
    const seen = features[term.place];
    if (seen?.term !== term) term.place = features.push({ term, value, words }) - 1;
    // A second word of a class is more evidence. The same word again is not.
    else if (term.kind === 'group' && seen.words !== words)
      seen.value = Math.sqrt(seen.value * seen.value + value * value);
    else seen.value = Math.max(seen.value, value);
  };

  const clauses = splitClauses(text);
  let position = 0;
  let opened = false;
  for (const clause of clauses) {
    const weight = 1 / (1 + position / HALF_WEIGHT_AT);
    // After a long story or a paste, the request is often the last thing said.
    const isLast = clause === clauses.at(-1);
    if (addClause(add, clause, isLast ? Math.max(weight, LAST_CLAUSE_WEIGHT) : weight, !opened)) opened = true;
    position += clause.words.length;
  }
  for (const marker of listFenceMarkers(text)) add(termOf('word', marker), 0.5, marker);
  if (position > 0)
    add(termOf('shape', `under ${[2, 4, 7, 12, 25, 50].find((limit) => position < limit) ?? 'any'}`), 1);
  if (position > 0 && !opened) add(termOf('opening', ''), 1);

  const groups = (kinds.get('group') ?? [])
    .toSorted((a, b) => b.value - a.value)
    .slice(0, PAIRED_GROUPS)
    .map(({ term, value }) => ({ name: term.name.slice('group:'.length), value }));
  for (const a of groups)
    for (const b of groups) if (a.name < b.name) add(termOf('both', `${a.name} ${b.name}`), a.value * b.value);
  trimTerms();

  const all: Feature[] = [];
  for (const [kind, features] of kinds) {
    const length = Math.sqrt(features.reduce((sum, { value }) => sum + value * value, 0));
    const scale = VECTOR_LENGTHS[kind] / Math.max(1, length);
    for (const feature of features) feature.value *= scale;
    all.push(...features);
  }
  return all;
}
