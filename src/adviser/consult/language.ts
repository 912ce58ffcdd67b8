// Detects text that is not English. The veto rules match only English, so other text must not pass as harmless.
import { foldCharacters, toPlainWords } from './phrases.ts';

export interface CommonWords {
  english: Set<string>;
  foreign: Set<string>;
}

/** Names in code and quoted labels may be in any language. */
const QUOTED = /`[^`\n]{1,80}`|"[^"\n]{1,40}"|“[^”\n]{1,40}”|(?<!\w)'[^'\n]{1,40}'(?!\w)/g;
/** A Greek letter as a symbol, alone or in a unit of time. */
const SYMBOL = /^(\d*μs|\p{Script=Greek})$/u;
/** A sentence with this many ordinary words and no common English one is taken as not English. */
const MIN_WORDS_WITHOUT_ENGLISH = 7;

const isNonAscii = (word: string) => /[^\0-\x7f]/.test(word) && !SYMBOL.test(word);

/** The words which show that a sentence is not English, if it is not. */
export function findNonEnglish(sentence: string, { english, foreign }: CommonWords): string | undefined {
  const split = (text: string) => toPlainWords(foldCharacters(text)).split(' ').filter(Boolean);
  // A look-alike letter from another alphabet hides a word from the rules, in quotes too.
  const disguised = split(sentence).find(
    (word) => isNonAscii(word) && /[a-z]/.test(word) && /[^a-z\dßæøłđœ]/.test(word),
  );
  if (disguised) return disguised;

  const outside = sentence.replace(QUOTED, ' ');
  const prose = split(outside).length >= 3 ? outside : sentence;
  const words = split(prose);
  const nonAscii = words.find(isNonAscii);
  if (nonAscii) return nonAscii;

  const countAmong = (vocabulary: Set<string>) => new Set(words.filter((word) => vocabulary.has(word))).size;
  const accented = prose.normalize('NFD').match(/[a-z]\p{M}+\S*|[¿¡]/giu)?.length ?? 0;
  const [englishCount, foreignCount] = [countAmong(english), countAmong(foreign) + accented];
  const ordinaryWords = prose.match(/(?<!\S)\p{L}{2,}[,.?!]?(?!\S)/gu)?.length ?? 0;
  const isQuestion = prose.includes('?');
  const lacksEnglish =
    englishCount === 0 &&
    (foreignCount > 0 ? ordinaryWords >= 2 : ordinaryWords >= (isQuestion ? 4 : MIN_WORDS_WITHOUT_ENGLISH));
  return lacksEnglish || foreignCount >= 4 || (foreignCount >= 2 && foreignCount >= englishCount)
    ? words.slice(0, 6).join(' ')
    : undefined;
}
