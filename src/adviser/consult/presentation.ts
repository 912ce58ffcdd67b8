// Hides "login" in "Should the login button be green?" from the veto rules. Every word of the text must be a listed one,
// so a wording that nobody foresaw is checked whole.
import { z } from 'zod';
import { createPhraseFinder, type InflectedWord, type PhraseMatch } from './phrases.ts';

export const presentationSchema = z.strictObject({
  filler: z.string(),
  subjects: z.string(),
  kinds: z.record(z.string(), z.strictObject({ things: z.string(), aspects: z.string() })),
});

/** "The refund button" exists already. "A refund button" may be a proposal to add one. */
const DEFINITE_ARTICLES = new Set(['the', 'this', 'these', 'our']);

/**
 * The subject that only says which thing is meant. Only the first counts, since "the customer list at the top of the
 * login page" is about who sees the list.
 */
function findModifier(words: InflectedWord[], subjects: PhraseMatch[], things: PhraseMatch[]): PhraseMatch | undefined {
  return subjects.find(
    ({ start, end }) =>
      (start === 0 || DEFINITE_ARTICLES.has(words[start - 1]?.[0] ?? '')) &&
      things.some((thing) => thing.start === end),
  );
}

/**
 * Returns a function that gives each sentence's modifiers, or undefined unless the whole text is about presentation.
 * `others` are the sentences that come with the text, such as a question's options. They need name no aspect.
 */
export function createModifierFinder(
  { filler, subjects, kinds }: z.infer<typeof presentationSchema>,
  namedLists: Record<string, string>,
): (sentences: InflectedWord[][], others: InflectedWord[][]) => PhraseMatch[][] | undefined {
  const toFinder = (list: string) => createPhraseFinder(list, namedLists);
  const [findFiller, findSubjects] = [toFinder(filler), toFinder(subjects)];
  const finders = Object.values(kinds).map(({ things, aspects }) => [toFinder(things), toFinder(aspects)] as const);

  function readSentence(words: InflectedWord[], needsAspect: boolean): PhraseMatch[] | undefined {
    for (const [findThings, findAspects] of finders) {
      const aspects = findAspects(words);
      if (needsAspect && aspects.length === 0) continue;
      const things = findThings(words);
      const modifier = findModifier(words, findSubjects(words), things);
      const modifiers = modifier ? [modifier] : [];
      const known = [...findFiller(words), ...things, ...aspects, ...modifiers];
      if (words.every((_, at) => known.some(({ start, end }) => start <= at && at < end))) return modifiers;
    }
    return undefined;
  }

  return (sentences, others) => {
    const found = sentences.map((words) => readSentence(words, true));
    // A sentence about something else may refer back to the subject.
    return found.every((modifiers) => modifiers !== undefined) && others.every((words) => readSentence(words, false))
      ? found
      : undefined;
  };
}
