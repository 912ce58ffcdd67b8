// Decides, with no model, whether a text touches something that only a person may decide.
import { z } from 'zod';
import { shippedPath } from '../../lib/package.ts';
import { readTextFile } from '../../lib/text-file.ts';
import { parseYaml } from '../../lib/yaml/parse.ts';
import { findNonEnglish } from './language.ts';
import {
  createPhraseFinder,
  foldCharacters,
  type InflectedWord,
  type PhraseFinder,
  type PhraseMatch,
  parseWords,
  splitCommaList,
} from './phrases.ts';
import { createModifierFinder, presentationSchema } from './presentation.ts';

/** The veto class of a text that is not in English. */
export const LANGUAGE_VETO = 'language';
/** How many words may lie between a rule's `any` and its `with`, and its `except`. */
const MAX_WORD_DISTANCE = { with: 10, except: 4 };
const MAX_QUOTED = 80;
/** After a verb, these may refer to something that another sentence names. */
const PRONOUNS = new Set(['it', 'them', 'those', 'these', 'both']);

const list = z.string().optional();
const policySchema = z.strictObject({
  harmless: z.string(),
  words: z.record(z.string(), z.string()),
  presentation: presentationSchema,
  classes: z.record(
    z.string(),
    z.strictObject({
      title: z.string(),
      commands: z.array(z.string()).default([]),
      rules: z.array(z.strictObject({ any: z.string(), with: list, except: list, unless: list })),
    }),
  ),
  language: z.strictObject({ english: z.string(), foreign: z.string() }),
});

interface VetoRule {
  any: PhraseFinder;
  with?: PhraseFinder;
  except?: PhraseFinder;
  unless?: PhraseFinder;
}

function loadVetoPolicy() {
  const file = shippedPath('policies', 'vetoes.yaml');
  const { harmless, words, presentation, classes, language } = parseYaml(readTextFile(file), policySchema, { file });
  const toFinder = (phrases?: string) => (phrases === undefined ? undefined : createPhraseFinder(phrases, words));
  return {
    harmless: createPhraseFinder(harmless, words),
    findModifiers: createModifierFinder(presentation, words),
    common: { english: new Set(splitCommaList(language.english)), foreign: new Set(splitCommaList(language.foreign)) },
    classes: Object.entries(classes).map(([name, { title, commands, rules }]) => ({
      name,
      title,
      commands: commands.map((source) => new RegExp(source)),
      rules: rules.map((rule) => ({
        any: createPhraseFinder(rule.any, words),
        with: toFinder(rule.with),
        except: toFinder(rule.except),
        unless: toFinder(rule.unless),
      })),
    })),
  };
}

let cachedPolicy: ReturnType<typeof loadVetoPolicy> | undefined;
function getVetoPolicy() {
  cachedPolicy ??= loadVetoPolicy();
  return cachedPolicy;
}

export function listVetoClasses(): { name: string; title: string }[] {
  return getVetoPolicy().classes.map(({ name, title }) => ({ name, title }));
}

function findNearby(
  found: PhraseMatch,
  others: PhraseMatch[] | undefined,
  maxDistance: number,
): PhraseMatch | undefined {
  return others?.find(
    ({ start, end }) =>
      (start !== found.start || end !== found.end) &&
      start - found.end <= maxDistance &&
      found.start - end <= maxDistance,
  );
}

/** Returns the words that match the rule, if any do. */
function matchRule(rule: VetoRule, sentences: InflectedWord[][]): string | undefined {
  const companions = sentences.map((words) => rule.with?.(words) ?? []);
  const [elsewhere] = companions.flat();
  for (const [index, words] of sentences.entries()) {
    const all = rule.any(words);
    if (all.length === 0 || rule.unless?.(words).length) continue;
    const exceptions = rule.except?.(words);
    for (const found of all.filter((each) => !findNearby(each, exceptions, MAX_WORD_DISTANCE.except))) {
      if (!rule.with) return found.text;
      const hasPronoun = words.slice(found.start, found.end + 1).some(([word]) => PRONOUNS.has(word));
      const companion =
        findNearby(found, companions[index], MAX_WORD_DISTANCE.with) ?? (hasPronoun ? elsewhere : undefined);
      if (companion) return `${found.text} … ${companion.text}`;
    }
  }
  return undefined;
}

/** Rules apply to one sentence at a time, so that an exception in one does not excuse the next. */
function splitSentences(text: string): string[] {
  return text.split(/(?<=[.?!;])\s|\n[ \t]*\n|\band (?=then\b|also\b)/i).filter((part) => part.trim());
}

/** Each sentence's words, without the idioms, and without a subject that only says which thing is meant. */
function toCheckedSentences(text: string, others: InflectedWord[][]): InflectedWord[][] {
  const { harmless, findModifiers } = getVetoPolicy();
  const sentences = splitSentences(text).map(parseWords);
  const modifiers = findModifiers(sentences, others);
  for (const [index, words] of sentences.entries()) {
    for (const { start, end } of [...harmless(words), ...(modifiers?.[index] ?? [])]) words.fill(['…'], start, end);
  }
  return sentences;
}

/** Each class that `text` falls under, with the words that show it. `sentWith` is the rest of its request. */
export function findVetoes(text: string, sentWith: string[] = []): { class: string; matched: string }[] {
  const { common, classes } = getVetoPolicy();
  const plain = foldCharacters(text);
  const line = plain.toLowerCase().replace(/\s+/g, ' ');
  const others = sentWith.flatMap((other) => splitSentences(foldCharacters(other))).map(parseWords);
  const asWritten = toCheckedSentences(plain, others);
  // A name such as dropAllTables says what it does, so names are also split into words. Only rules with an `unless` see
  // that form, since they can exempt a question that is merely about naming.
  const withNamesSplit = toCheckedSentences(foldCharacters(text.replace(/(?<=[a-z])(?=[A-Z])|\p{Cf}/gu, ' ')), others);

  const vetoes = classes.flatMap(({ name, commands, rules }) => {
    const matched = [
      ...commands.map((command) => command.exec(line)?.[0].trim()),
      ...rules.map((rule) => matchRule(rule, asWritten) ?? (rule.unless && matchRule(rule, withNamesSplit))),
    ].find(Boolean);
    return matched ? [{ class: name, matched }] : [];
  });
  const foreign = splitSentences(text)
    .map((sentence) => findNonEnglish(sentence, common))
    .find(Boolean);
  if (foreign) vetoes.push({ class: LANGUAGE_VETO, matched: foreign });
  return vetoes.map((veto) => ({ ...veto, matched: veto.matched.slice(0, MAX_QUOTED) }));
}
