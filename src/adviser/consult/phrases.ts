// Finds the phrases of policies/vetoes.yaml in a text, by whole words.

/** Removes invisible characters and accents, and turns full-width letters and dashes into plain ones. */
export function foldCharacters(text: string): string {
  return text
    .normalize('NFKD')
    .replace(/[\p{M}\p{Default_Ignorable_Code_Point}]|[^\P{Cc}\s]/gu, '')
    .replace(/(?<!\w)[\u2012-\u2015](?=[a-z]{3})/g, '--')
    .replace(/[\p{Dash_Punctuation}\u2212]/gu, '-');
}

/** In lower case, with one space between words and nothing else. */
export function toPlainWords(text: string): string {
  return (text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).join(' ');
}

export function splitCommaList(list: string): string[] {
  return list.split(',').map((item) => item.trim());
}

/** Regular endings only. A full stemmer would take "author" for "authorise", and "product" for "production". */
const INFLECTIONS: [RegExp, string][] = [
  [/s$/, ''],
  [/(?<=[sxzho])es$/, ''],
  [/ie[sd]$/, 'y'],
  [/(?:ed|ing)$/, ''],
  [/(?:(?<!e)ed|ing)$/, 'e'],
  [/(.)\1(?:ed|ing)$/, '$1'],
];

/** A word as written, followed by the base forms that it may be an inflection of. */
export type InflectedWord = [written: string, ...bases: string[]];

export function parseWords(text: string): InflectedWord[] {
  return toPlainWords(text)
    .split(' ')
    .map((word) => {
      const bases = INFLECTIONS.map(([ending, base]) => word.replace(ending, base));
      return [word, ...bases.filter((base) => base !== word && base.length > 2)];
    });
}

const GAPS = new Map([
  ['?', 1],
  ['_', 3],
]);

/** Where a phrase ends, if its `parts` match from `at`. */
function matchPhrase(parts: string[], words: InflectedWord[], at: number): number | undefined {
  const [part, ...rest] = parts;
  if (part === undefined) return at;
  const gap = GAPS.get(part);
  if (gap === undefined) {
    const matches = part.endsWith('*') ? words[at]?.[0].startsWith(part.slice(0, -1)) : words[at]?.includes(part);
    return matches ? matchPhrase(rest, words, at + 1) : undefined;
  }
  for (let skipped = 0; skipped <= gap; skipped++) {
    const end = matchPhrase(rest, words, at + skipped);
    if (end !== undefined) return end;
  }
  return undefined;
}

/** `start` and `end` count words, and `end` is exclusive. */
export interface PhraseMatch {
  text: string;
  start: number;
  end: number;
}

export type PhraseFinder = (words: InflectedWord[]) => PhraseMatch[];

function expandNamedLists(list: string, namedLists: Record<string, string>): string[] {
  return splitCommaList(list).flatMap((item) => {
    if (!item.startsWith('$')) return [item];
    const inner = namedLists[item.slice(1)];
    if (!inner) throw new Error(`policies/vetoes.yaml has no list ${item} under words.`);
    return expandNamedLists(inner, namedLists);
  });
}

export function createPhraseFinder(list: string, namedLists: Record<string, string>): PhraseFinder {
  const byPrefix = new Map<string, string[][]>();
  // Phrases are indexed by their first two letters, which a word shares with all its inflections.
  for (const phrase of expandNamedLists(list, namedLists)) {
    const prefix = phrase.slice(0, 2).trim();
    byPrefix.set(prefix, [...(byPrefix.get(prefix) ?? []), phrase.split(/\s+/)]);
  }
  return (words) =>
    words.flatMap(([written], start) =>
      (byPrefix.get(written.slice(0, 2)) ?? []).flatMap((parts) => {
        const end = matchPhrase(parts, words, start);
        if (end === undefined) return [];
        const text = words.slice(start, end).map(([word]) => word);
        return [{ text: text.join(' '), start, end }];
      }),
    );
}
