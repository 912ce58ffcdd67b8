// Reads a person's request for a model or for more thought, such as "use opus for this" or "think hard". The same
// words also occur in pasted text and in tasks about models. A wrong pin costs money, so in doubt there is no request.
import { EFFORTS, type Effort, type Tier } from '../core/model.ts';
import { listOwnLines } from './own-words.ts';

export interface PlainRequest {
  tier?: Tier;
  effort?: Effort;
}

/** A clause that may be an order, with the text of its sentence on either side. */
interface Order {
  text: string;
  before: string;
  after: string;
}

/** Of a sentence, and of those in a message that have a keyword. It bounds the work. */
const MAX_CLAUSES = 12;
const TIER_NAMES: Record<string, Tier> = {
  fable: 'fable',
  opus: 'opus',
  sonnet: 'sonnet',
  haiku: 'cheap',
  cheap: 'cheap',
};
const KEYWORD = /fable|opus|sonnet|haiku|cheap|think|effort/;

const REPORTS = /\b(?:says?|said|saying|reads?|wrote|writes|told|tells?|prints?|logs?|types?|e\.g|translate|phrase)\b/;
const CONDITION = /\b(?:if|when|whenever|unless|once|until|otherwise|else|later|afterwards?|next time|tomorrow)\b/;
const NEGATION = /\b(?:not|never|no|without|avoid|stop)\b|n't\b|\bdont\b/;
/** An opening that limits an order to some other time or place, as in "for summaries, use opus". */
const SCOPE = /^(?:for(?! this(?: one)?,)|in|on|inside|within|during|after|by default|as|to)\b/;
const OPENS_WITH_CONDITION =
  /(?:^|, ?|\b(?:and|but|so) )(?:only )?(?:if|when|whenever|unless|once|otherwise|later|next time)\b/;
/** A sentence that tells what someone does, as in "people give up and ask Fable". */
const NARRATES = /^(?:i(?! want| need|'d like| would like)|we|he|she|they|people|users?|customers?|the user)\b.* and $/;
const RECURS = /\b(?:(?:about|on|for) (?:each|every)|nightly|cron|in ci)\b/;

const LEAD =
  "(?:(?:please|pls|now|ok|okay|yes|no|actually|just|hey|also|and|but|so|then|let's|lets|this time|for this(?: one)?|" +
  "(?:can|could|would|will) you|i(?: want| need|'d like| would like)(?: you)? to) )*";
const POLITE_QUESTION = /\b(?:can|could|would|will) you\b/;
const MODEL =
  '(?:the )?(?:claude[ -])?(fable|opus|sonnet|haiku|cheap(?= model| tier))(?:[ -]\\d(?:[.-]\\d)?)?(?: model| tier)?';
const THIS_WORK =
  '(?:this|that|it|the (?:next|following|rest))(?: (?:one|task|turn|question|request|message|step|part|job|problem|bug|fix|' +
  'review|plan|refactor|change|answer|reply|work|issue))?';
const TAIL =
  '(?: (?:please|pls|now|instead|again|here|this time|thanks|(?:instead of|rather than|not) (?:fable|opus|sonnet|haiku)))*';
const WORK_VERB =
  '(?:do|plan|review|answer|try|retry|redo|solve|debug|fix|check|handle|look at|look into|take|take over|take a look at|' +
  'design|write|implement|refactor|investigate|audit|explain|figure out|work on|think about|think through|decide)';
const SELECT = '(?:use|try|try with|switch(?: back| over)? to|go(?: back)? to|escalate to|go with|i want)';

function matchClause(pattern: string): RegExp {
  return new RegExp(`^${LEAD}(?:${pattern})`);
}

/** These address the model, whatever else the message is about. */
const ASKS_MODEL = matchClause(
  `(?:ask|consult) ${MODEL}(?:${TAIL}$| (?:to|about|what|whether|if|how|why|which|for (?:a (?:plan|review|second)|help|advice|its))\\b)`,
);
/** These say that the model is for the work at hand. */
const NAMES_WORK = matchClause(
  [
    `${SELECT} ${MODEL}${TAIL} (?:for|on) ${THIS_WORK}${TAIL}$`,
    `${SELECT} ${MODEL} to ${WORK_VERB} (?:this|it|that|these|my|the)\\b`,
    `${SELECT} ${MODEL} to summari[sz]e (?:this|it|that)${TAIL}$`,
    `get a second opinion from ${MODEL}\\b`,
    `(?:have|let|get) ${MODEL} (?:to )?${WORK_VERB}(?:$| (?:this|it|that|these|my|the)\\b)`,
    `${WORK_VERB} ${THIS_WORK}(?: again)? (?:with|using) ${MODEL}${TAIL}$`,
    `(?:hand|give|escalate) ${THIS_WORK}(?: over)? to ${MODEL}${TAIL}$`,
  ].join('|'),
);
const NAMES_MODEL = matchClause(`${SELECT} ${MODEL}${TAIL}$`);
/** In a task about one of these, a model's name is most likely its subject. Opus is also a codec, and Fable a compiler. */
const ABOUT_MODELS =
  /\b(?:llms?|anthropic|openai|bedrock|claude (?:api|sdk)|chat ?bot|sub-?agents?|summari[sz]e[rs]|(?:generat|translat)(?:or|es)|classifie[rs]|codecs?|audio|webrtc|ffmpeg|poems?|poetry|verse)\b|\bf#/;
/** These are common in any task, so they only rule out a request that does not name the work. */
const MAY_BE_ABOUT_MODELS =
  /\b(?:models?|tiers?|apps?|apis?|sdk|config\w*|settings?|defaults?|fallbacks?|endpoints?|prompts?|agents?|bots?|pipelines?|router|summaries|buttons?|labels?|menus?|pickers?|dropdowns?|recordings?|voice)\b/;
const FILE_NAME = /\w\.[a-z]{2,5}\b/;
const MODEL_NAMES = new RegExp(MODEL, 'g');
const ANOTHER_MODEL = new RegExp(`^[ ,]*(?:(?:and|or|then) )*${MODEL}(?:$|,| (?:for|and|or)\\b)`);

const THOUGHT_TAIL = `(?:${TAIL}$| (?:about|on|through|over|before|first|while|this|it|how|why|what|whether|to|for)\\b)`;
const EFFORT_REQUESTS: [Effort, RegExp][] = [
  ['max', matchClause(`(?:use )?ultra[ -]?think${THOUGHT_TAIL}|think as hard as (?:you can|possible)\\b`)],
  ['max', matchClause(`(?:use|with) max(?:imum)? (?:effort|thinking)(?: (?:for|on) ${THIS_WORK})?${TAIL}$`)],
  ['xhigh', matchClause(`(?:think (?:even )?harder|think (?:really|very|super|extra) hard|megathink)${THOUGHT_TAIL}`)],
  [
    'high',
    matchClause(`(?:really )?think (?:long|hard|deeply|deeper|(?:very |more )?carefully|longer)${THOUGHT_TAIL}`),
  ],
  ['high', matchClause(`(?:use|with) high (?:effort|thinking)(?: (?:for|on) ${THIS_WORK})?${TAIL}$`)],
];
/** People also put this word before or after a task, with no punctuation. */
const ULTRATHINK_BESIDE_TASK = new RegExp(
  `^ultrathink (?:${WORK_VERB}|the|a|my)\\b|^${LEAD}(?:${WORK_VERB}|find) .+ ultrathink$`,
);
/** There it is the subject of the task. */
const ULTRATHINK_AS_SUBJECT =
  /\b(?:the|an?|for|of|to|on|in|by|as|with|like|about|word|keyword|called|named) ultrathink|\b(?:that|which|where|when|why|how|if) .+ ultrathink/;

/** What follows a colon may be quoted: to the end of its sentence, or after "it says", to the end of the line. */
function listSentences(line: string): string[] {
  const sentences: string[] = [];
  for (const sentence of line.split(/(?<=[.!?;])\s+/)) {
    const [own = '', quoted] = sentence.split(/:(?: |$)/);
    if (!own.endsWith('?') || POLITE_QUESTION.test(own)) sentences.push(own.replace(/[.!?;\s]{1,9}$/, '').trim());
    if (quoted !== undefined && REPORTS.test(own)) break;
  }
  return sentences;
}

/** The clauses that may be orders: not those that are reported, conditional or negated. */
function listOrders(sentence: string): Order[] {
  const clauses: Order[] = [];
  let start = 0;
  for (const { 0: separator, index } of sentence.matchAll(/, ?| (?:and|but|so|-|--) | ?[—–()] ?|$/g)) {
    const before = sentence.slice(0, start);
    const isNegated = (before.endsWith(' and ') && NEGATION.test(before)) || /(?:\bdo not|n't|\bnever),/.test(before);
    if (clauses.length === MAX_CLAUSES || [REPORTS, NARRATES, OPENS_WITH_CONDITION].some((one) => one.test(before)))
      break;
    if (!isNegated) clauses.push({ text: sentence.slice(start, index).trim(), before, after: sentence.slice(index) });
    start = index + separator.length;
  }
  return clauses;
}

function readTier({ text, before, after }: Order, prose: string): Tier | undefined {
  const findTier = (pattern: RegExp) => TIER_NAMES[pattern.exec(text)?.slice(1).find(Boolean) ?? ''];
  const isPartOfTask = MAY_BE_ABOUT_MODELS.test(before) && (before.endsWith(' and ') || /^ask \w+$/.test(text));
  if (isPartOfTask || SCOPE.test(before) || ABOUT_MODELS.test(before)) return undefined;
  if (RECURS.test(text) || ANOTHER_MODEL.test(after)) return undefined;
  const asked = findTier(ASKS_MODEL);
  if (asked) return asked;
  if (CONDITION.test(text + after) || ABOUT_MODELS.test(prose)) return undefined;
  const isAmbiguous = (rest: string) => MAY_BE_ABOUT_MODELS.test(rest.replace(MODEL_NAMES, ''));
  const forWork = isAmbiguous(text) ? undefined : findTier(NAMES_WORK);
  const mayBeAnEdit = isAmbiguous(prose) || FILE_NAME.test(prose) || CONDITION.test(before);
  return forWork ?? (mayBeAnEdit ? undefined : findTier(NAMES_MODEL));
}

function readEffort({ text, before }: Order): Effort | undefined {
  if (MAY_BE_ABOUT_MODELS.test(before) && /\b(?:make|tell|have|let)\b/.test(before)) return undefined;
  const isMention = [ULTRATHINK_AS_SUBJECT, NEGATION, REPORTS].some((pattern) => pattern.test(text));
  if (!isMention && ULTRATHINK_BESIDE_TASK.test(text)) return 'max';
  return EFFORT_REQUESTS.find(([, pattern]) => pattern.test(text))?.[0];
}

/** A message that asks for two different models asks for none. */
export function readPlainRequest(message: string): PlainRequest {
  if (!KEYWORD.test(message.toLowerCase())) return {};
  const lines = listOwnLines(message);
  const prose = lines.join('\n');
  const clauses = lines
    .flatMap(listSentences)
    .filter((sentence) => KEYWORD.test(sentence))
    .flatMap(listOrders)
    .filter(({ text }) => KEYWORD.test(text))
    .slice(0, MAX_CLAUSES);
  const [tier, another] = new Set(clauses.flatMap((clause) => readTier(clause, prose) ?? []));
  const efforts = clauses.map(readEffort);
  return { tier: another ? undefined : tier, effort: EFFORTS.findLast((effort) => efforts.includes(effort)) };
}
