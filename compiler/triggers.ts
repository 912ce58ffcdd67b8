// Trigger phrases: their notation, and how one is found in a person's prose. No phrase becomes a regular expression,
// so whatever a user writes, the time is linear in the prose.

/** One word out of several. Without `words`, any word. */
interface TriggerSlot {
  words?: ReadonlySet<string>;
  optional: boolean;
}

export interface Trigger {
  /** As it was written. */
  phrase: string;
  slots: TriggerSlot[];
  opensClause: boolean;
  endsSentence: boolean;
}

export interface ProseWord {
  /** As typed. */
  text: string;
  /** As compared. */
  key: string;
  opensClause: boolean;
  endsSentence: boolean;
  /** Nothing but courtesies comes before it in the message. */
  opensMessage: boolean;
  /** Its clause has said "not" before it. */
  negated: boolean;
}

const GAP: TriggerSlot[] = Array.from({ length: 4 }, () => ({ optional: true }));
const MAX_PHRASE_LENGTH = 300;

const toWordSet = (words: string) => new Set(words.split(' '));
const COURTESIES = toWordSet(
  'please pls ok okay so now and then also just hey hi thanks great good cool done alright yes lets can could would you',
);
const JOINERS = toWordSet('and then but');
const NEGATIONS = toWordSet('not dont never no without avoid cant cannot wont doesnt didnt shouldnt');

// Scripts that put no spaces between words are read a character at a time.
const UNSPACED = '\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}';
const LETTER = `[[\\p{L}\\p{M}\\p{N}]--[${UNSPACED}]]`;
/** A path, a file name and a hyphenated word are each one word. */
const WORD = `[${UNSPACED}]|(?:~/)?[\\/.]?${LETTER}+(?:[\\-_'.\\/+#]{1,2}${LETTER}+|[+#]${LETTER}*)*`;
const WORDS = new RegExp(WORD, 'gv');
const FULL_STOPS = new Set('.!?;\n。！？');
const PAUSES = new Set(',:，—');
const WORD_OR_STOP = new RegExp(`${WORD}|[${[...FULL_STOPS, ...PAUSES].join('')}]`, 'gv');
const PASTED_LINE = /^(?: {4}|\t| *(?:[>$#]|\/\/)).*/gm;
const QUOTATION = /"[^"\n]{0,200}"|“[^”\n]{0,200}”|`[^`\n]{0,200}`/g;

const normalizeWord = (word: string) => (/^\w+$/.test(word) ? word : word.normalize('NFC').replace(/['-]/g, ''));

function splitNormalized(text: string): string[] {
  // Nearly every part of a trigger is one plain word, and each command that routes parses them all.
  if (/^[a-z]+$/.test(text)) return [text];
  return (text.toLowerCase().replaceAll('’', "'").match(WORDS) ?? []).map(normalizeWord);
}

function parseSlots(part: string, mistake: (problem: string) => Error): TriggerSlot[] {
  if (part === '...' || part === '…') return GAP;
  const optional = part.startsWith('(') && part.endsWith(')');
  const inner = optional ? part.slice(1, -1) : part;
  if (/[()[\]*\\^$]/.test(inner)) {
    throw mistake(
      `"${part}" is not understood. Write words, a|b for a choice, (a) for an optional word and ... for a gap.`,
    );
  }
  const choices = inner.split('|').map(splitNormalized);
  if (choices.length === 1) return choices.flat().map((word) => ({ words: new Set([word]), optional }));
  if (choices.some((words) => words.length !== 1)) {
    throw mistake(`"${part}" needs one word on each side of "|", with no spaces. Or write two triggers.`);
  }
  return [{ words: new Set(choices.flat()), optional }];
}

export function parseTrigger(written: string, mistake: (problem: string) => Error): Trigger {
  const phrase = written.trim();
  if (phrase.length > MAX_PHRASE_LENGTH) throw mistake(`is over ${MAX_PHRASE_LENGTH} characters. Write two triggers.`);
  const parts = phrase.replace(/^\^|\$$/g, '').split(/\s+/);
  const slots = parts.flatMap((part) => parseSlots(part, mistake));
  if (slots[0]?.optional !== false)
    throw mistake('must start with a word that is not optional, as in "tag a release".');
  return { phrase, slots, opensClause: phrase.startsWith('^'), endsSentence: phrase.endsWith('$') };
}

/** The words that a person says, as against those that they quote or paste. `prose` is in lower case. */
export function tokenizeProse(prose: string): ProseWord[] {
  const said = prose.replace(PASTED_LINE, '').replace(QUOTATION, (quote) => (/\s/.test(quote) ? ' quotation ' : quote));
  const words: ProseWord[] = [];
  let [opensMessage, opensClause, negated] = [true, true, false];
  const endSentence = () => {
    const last = words.at(-1);
    if (last) last.endsSentence = true;
  };
  for (const text of said.match(WORD_OR_STOP) ?? []) {
    if (text.length === 1 && (FULL_STOPS.has(text) || PAUSES.has(text))) {
      if (FULL_STOPS.has(text)) endSentence();
      opensClause = true;
      negated = false;
      continue;
    }
    const key = normalizeWord(text);
    words.push({ text, key, opensClause, opensMessage, negated, endsSentence: false });
    opensMessage &&= COURTESIES.has(key);
    opensClause = JOINERS.has(key) || (opensClause && COURTESIES.has(key));
    negated = key !== 'but' && (negated || NEGATIONS.has(key));
  }
  endSentence();
  return words;
}

function endsSentenceAt(words: ProseWord[], end: number): boolean {
  const next = words[end];
  return Boolean(words[end - 1]?.endsSentence || (next?.endsSentence && COURTESIES.has(next.key)));
}

/** The index after a match that begins at `start`. Every way to match advances together, so nothing is tried twice. */
function findMatchEnd({ slots, endsSentence }: Trigger, words: ProseWord[], start: number): number | undefined {
  let ends = [start];
  for (const slot of slots) {
    const taken = ends.filter((at) => {
      const word = words[at];
      return word && (at === start || !words[at - 1]?.endsSentence) && (slot.words?.has(word.key) ?? true);
    });
    ends = [...new Set([...(slot.optional ? ends : []), ...taken.map((at) => at + 1)])];
    if (ends.length === 0) return undefined;
  }
  return ends.find((end) => !endsSentence || endsSentenceAt(words, end));
}

/** A quick test that rules out nearly every trigger: whether its words are in the text at all. */
export function mayMatch({ slots }: Trigger, keys: ReadonlySet<string>): boolean {
  return slots.every(({ words, optional }) => optional || (words !== undefined && hasOverlap(words, keys)));
}

function hasOverlap(one: ReadonlySet<string>, other: ReadonlySet<string>): boolean {
  if (one.size > other.size) return hasOverlap(other, one);
  for (const word of one) if (other.has(word)) return true;
  return false;
}

/** The first match of a trigger, and the matched words, with "..." for those in its gaps. */
export function findTrigger(trigger: Trigger, words: ProseWord[]): { at: number; quote: string } | undefined {
  const first = trigger.slots[0]?.words;
  for (let at = 0; at < words.length; at++) {
    const word = words[at];
    if (!word || word.negated || (trigger.opensClause && !word.opensClause) || !first?.has(word.key)) continue;
    const end = findMatchEnd(trigger, words, at);
    if (end === undefined) continue;
    const isOwn = ({ key }: ProseWord) => trigger.slots.some((slot) => slot.words?.has(key));
    const shown = words.slice(at, end).map((one) => (isOwn(one) ? one.text : '...'));
    return { at, quote: shown.filter((text, index) => text !== shown[index - 1]).join(' ') };
  }
  return undefined;
}
