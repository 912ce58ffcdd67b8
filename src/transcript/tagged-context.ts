// Finds a person's words among elements that no agent's spec lists. Agents put their context in elements, and leave the
// words either outside those or in an element of their own. Markup that a person pastes is left out in the same way.
import { type SplitText, splitElements, type TextElement } from './elements.ts';

const ASK = '(?:query|request|message|input|prompt|task|question|feedback|answer)';
/** The names below are matched in lower case, with a space between their words. */
const NAMES_PERSON = new RegExp(`^(?:user|human) ?${ASK}$`);
/** These may wrap the words, but are also common in other XML. */
const NAMES_ASK = new RegExp(`^(?:user|human|${ASK})$`);
/** People write their prompts in these. */
const NAMES_PROMPT = /^(?:task|question|request|prompt|instruction|goal|objective|requirement|problem)s?$/i;
const NAMES_CONTEXT =
  /\b(?:context|environment|env|system|reminder|note|notice|notification|hint|warning|info|details|metadata|data|state|status|rule|memory|memories|todo|workspace|editor|ide|tab|file|folder|attachment|attached|selection|diagnostic|terminal|git|date|time|datetime|timestamp|summary|result|output|tool|hook)s?\b/;
const NAMES_HTML =
  /^(?:html|head|body|div|span|p|a|b|i|h[1-6]|[uod]l|li|table|t[rdh]|form|button|label|input|select|section|article|nav|main|header|footer|pre|code|script|style|svg|template)$/;
/** An agent's untagged additions open with a heading or a label in brackets. */
const AGENT_TEXT = /^[#[]/;
const MAX_WRAPPERS = 4;

type ElementRole = 'person' | 'ask' | 'context' | 'html' | 'other';

/** A name in lower case, with a space between its words. */
export function toNameWords(name: string): string {
  return name
    .replace(/(?<=[a-z])(?=[A-Z])/g, ' ')
    .replace(/[_.:-]+/g, ' ')
    .toLowerCase();
}

export function classifyElement(name: string): ElementRole {
  if (NAMES_HTML.test(name)) return 'html';
  const words = toNameWords(name);
  if (NAMES_PERSON.test(words)) return 'person';
  if (NAMES_ASK.test(words)) return 'ask';
  return NAMES_CONTEXT.test(words) ? 'context' : 'other';
}

export interface FoundWords {
  words: string;
  /** Nothing marks them as the person's. They are only all that the message has besides context. */
  isGuess: boolean;
  /** The opening tags of the elements that wrap them, whose attributes may name a mode. */
  wrappers: string[];
  /** The contents of the context elements. */
  notes: string[];
}

const hasRole = (role: ElementRole) => (element: TextElement) => classifyElement(element.name) === role;
const hasNoAttributes = ({ name, opening }: TextElement) => opening === `<${name}>`;
const isPlainAsk = (element: TextElement) => hasRole('ask')(element) && isPlainText(element);
const isPlainText = (element: TextElement) => hasNoAttributes(element) && !element.content.startsWith('<');
const hasProse = ({ outside }: SplitText) => outside !== '' && !AGENT_TEXT.test(outside);
const isAlwaysApart = (name: string) => !['html', 'other'].includes(classifyElement(name));
const isPrompt = (element: TextElement) => NAMES_PROMPT.test(element.name) && hasNoAttributes(element);

/** The elements that wrap the person's words. Next to prose, such an element is something that the person quotes. */
function findWrappers(blocks: SplitText[]): TextElement[] {
  const named = blocks.flatMap((block) => (hasProse(block) ? [] : block.elements.filter(hasRole('person'))));
  if (named.length > 0 || blocks.some(hasProse)) return named;
  // With a name that other XML has too, it must also come before any untagged text.
  const untagged = blocks.findIndex(({ outside }) => outside);
  const elements = blocks.slice(0, untagged < 0 ? undefined : untagged).flatMap((block) => block.elements);
  return elements.some(isPlainAsk) ? elements.filter((element) => isPlainAsk(element) || isPrompt(element)) : [];
}

function unwrap({ content }: TextElement, depth: number): FoundWords {
  const inner = depth < MAX_WRAPPERS ? findWords([content], depth + 1) : undefined;
  return inner?.words && !inner.isGuess ? inner : { words: content, isGuess: true, wrappers: [], notes: [] };
}

/** What a wrapper holds was typed, with any markup. Only an agent's notes and quoted wrappers are left out. */
function readWrapper(wrapper: TextElement, depth: number): string {
  const isTyped = ({ name }: TextElement) => !['context', 'person'].includes(classifyElement(name));
  return splitElements(wrapper.content, isAlwaysApart, isTyped).outside || unwrap(wrapper, depth).words;
}

/** For a message of elements alone. If several could hold the words, all of them are read as they were written. */
function guessWords(elements: TextElement[], depth: number): FoundWords {
  const possible = elements.filter((element) => element.content && !hasRole('context')(element));
  const plain = possible.filter(isPlainText);
  const [only, second] = plain.length > 0 ? plain : possible;
  if (only && !second && !hasRole('html')(only)) return { ...unwrap(only, depth), isGuess: true, wrappers: [] };
  return { words: possible.map(({ source }) => source).join('\n'), isGuess: true, wrappers: [], notes: [] };
}

/** An agent may open an element in one block, and close it in a later one. */
function joinOpenElement(texts: string[]): string[] {
  const names = texts.map((text) => /^<([\w-]+)>/.exec(text)?.[1]);
  const from = names.findIndex((name, index) => name && !texts[index]?.includes(`</${name}>`));
  const to = from < 0 ? -1 : texts.findLastIndex((text) => text.endsWith(`</${names[from]}>`));
  return to > from ? texts.toSpliced(from, to + 1 - from, texts.slice(from, to + 1).join('\n')) : texts;
}

/** `texts` are the blocks of one message. */
export function findWords(texts: string[], depth = 0): FoundWords {
  const joined = joinOpenElement(texts);
  const blocks = joined.map((text) => splitElements(text, isAlwaysApart));
  const elements = blocks.flatMap((block) => block.elements);
  const notes = blocks
    .flatMap((block) => (hasProse(block) ? [] : block.elements.filter(hasRole('context'))))
    .map(({ content }) => content);

  const wrappers = findWrappers(blocks);
  if (wrappers.length > 0) {
    const words = wrappers.map((wrapper) => readWrapper(wrapper, depth)).join('\n');
    return { words, isGuess: false, wrappers: wrappers.map(({ opening }) => opening), notes };
  }
  if (!blocks.some(({ outside }) => outside)) {
    const guessed = guessWords(elements, depth);
    return { ...guessed, notes: [...notes, ...guessed.notes] };
  }
  // Part of a person's prompt may be in an element. It keeps its tags, so that a `tier:` in a pasted one pins nothing.
  const isIntroduced = blocks.findLast(({ outside }) => outside)?.outside.endsWith(':') === true;
  const isKept = (element: TextElement) => isPrompt(element) || (isIntroduced && isPlainAsk(element));
  const typed = elements.some(isKept) ? joined.map((text) => splitElements(text, isAlwaysApart, isKept)) : blocks;
  return { words: typed.flatMap(({ outside }) => outside || []).join('\n'), isGuess: false, wrappers: [], notes };
}
