// Phrases in a person's words that the routing rules ask about, apart from the intent.
import { isTier, type Tier } from '../core/model.ts';

const MAX_CHARS_PER_END = 2000;
const FENCE = /`{3,}|~{3,}/;

/** What a person wrote around any pasted code, in lower case. Of a huge text, only the two ends are read. */
export function extractProse(text: string): string {
  if (text.length <= 2 * MAX_CHARS_PER_END) return splitOutsideFences(text).join('\n');
  const head = splitOutsideFences(text.slice(0, MAX_CHARS_PER_END));
  const tail = text.slice(-MAX_CHARS_PER_END);
  // The tail may begin inside a fence, so its fences are paired from its end.
  const fences = tail.split(FENCE).length - 1;
  return [...head, ...splitOutsideFences(fences % 2 ? `\`\`\`${tail}` : tail)].join('\n');
}

function splitOutsideFences(text: string): string[] {
  // One row of tildes underlines a heading.
  const fence = text.split(/~{3,}/).length === 2 ? /`{3,}/ : FENCE;
  const parts = text.toLowerCase().replaceAll('’', "'").split(fence);
  return parts.filter((_, index) => index % 2 === 0);
}

const anyOf = (...lists: string[]) => lists.join('|');

const THE_PLAN =
  '(?:it all|it|this|that|all of it|everything|them|(?:the|this|that|your) (?:plan|approach|proposal|recommendation|changes))';
const AN_OPTION =
  '(?:(?:option|approach|plan) (?:\\d|[a-e]|one|two|three)|the (?:first|second|third|last) (?:one|option))';
const ASSENT = anyOf(
  `(?:do|ship|build|implement|execute|apply|approve|go with|go for|go ahead with|proceed with|start on|start with) (?:${THE_PLAN}|${AN_OPTION})`,
  `(?:${THE_PLAN} |plan )?(?:(?:looks|sounds|seems) (?:good|great|fine|right)(?: to me)?|works for me|(?:is )?approved)`,
  `${AN_OPTION}|(?:do|go with) \\d|carry it out|make it so|start (?:implementing|building|coding)(?: it)?`,
  "go ahead|go$|let's go(?! with| for| ahead)|proceed|implement|execute|approve|accept(?:ed)?|agreed?|confirm(?:ed)?|lgtm|sgtm",
  'yes|yeah|yep|yup|y|ok|okay|sure|alright|perfect|(?:good|great) plan|👍|✅',
  's[ií]|vale|dale|adelante|hazlo|de acuerdo|aprobado|impl[eé]mentalo|sim|pode (?:fazer|seguir|implementar)|aprovado',
  "oui|d'accord|vas y|allez y|fais le|ça marche|ja|mach (?:das|es)|leg los|einverstanden|passt|va bene|procedi|sì",
  'да|давай|делай|хорошо|согласен|согласна|ок|так|tak|evet|tamam|نعم|हाँ|네|예|좋아요?|진행해(?:줘|주세요)?',
);
// These languages put no spaces between words.
const UNSPACED_ASSENT = anyOf(
  '好的?|是的|可以|同意|没问题|就这样做?|(?:开始|执行|实现|实施)+(?:计划)?吧?',
  'はい|了解(?:です)?|(?:それで)?お願いします|(?:進めて|実装して)(?:ください)?',
);
const FILLER = anyOf(
  "please|pls|thanks|thank you|and|then|now|just|so|let's|lets|you can|i|great|good|nice|cool|as (?:planned|written|is)",
  "por favor|gracias|merci|s'il (?:te|vous) pla[iî]t|bitte|danke|пожалуйста|спасибо|谢谢",
);
const ACCEPTANCE_PART = new RegExp(` ?(?:((?:${ASSENT})(?= |$)|${UNSPACED_ASSENT})|(?:${FILLER})(?= |$)|请)`, 'guy');
const BUILD_THE_PLAN =
  /^(?:(?:yes|ok|okay|great|now|please|go ahead and)[ ,.!]+){0,3}(?:implement|execute|carry out|go ahead with|proceed with) (?:the|this|that|your) (?:following |above |approved )?plan(?![\w-])(.*)/;
const RESERVATION = /\?|\b(?:but|except|instead|first|after|once|not|don't|later)\b/;

/** Whether the whole message says yes to a proposal. One that also asks or amends something does not. */
export function acceptsPlan(text: string): boolean {
  const opening = text.trimStart().slice(0, 300).toLowerCase().replaceAll('’', "'");
  // An order to build the plan may go on to quote it.
  const order = BUILD_THE_PLAN.exec(opening);
  if (order) return !RESERVATION.test(order[1] ?? '');
  if (text.trim().length > 300 || /[?？¿؟]/.test(opening)) return false;

  const words = opening.replace(/[^\p{L}\p{M}\p{N}'👍✅👎❌]+/gu, ' ').trim();
  const parts = [...words.matchAll(ACCEPTANCE_PART)];
  return parts.some((part) => part[1]) && parts.map((part) => part[0]).join('') === words;
}

const DONE_CRITERIA = new RegExp(
  `\\b(?:${anyOf(
    '(?:acceptance|success|exit) (?:criteri(?:a|on)|checks?)|definition of done',
    "(?:done|finished|complete) (?:when|once|means)|you'll know it works",
    '(?:until|so that|so|make|get|ensure|such that) [^\\n,;?]{0,60}(?:tests?|suite|checks?|build|ci|lint(?:er)?|specs?)\\b[^\\n,;?]{0,40} (?:pass(?:es|ing)?|green|succeeds?)',
    '(?:must|should|shall|has to|needs to) (?:still |all |now |then )?(?:return|print|output|equal|throw|raise|exit|respond with|pass|yield)',
    'expected (?:output|result)s?(?=:| is| are)',
  )})\\b`,
);

/** Whether the task says how to tell that it is done. */
export function statesDone(text: string): boolean {
  return DONE_CRITERIA.test(extractProse(text));
}

const STILL_WRONG = new RegExp(
  anyOf(
    "\\bstill (?:(?:is |are |it's |seems |looks )?(?:not|no|wrong|broken|incorrect|off|red|there|missing|empty|blank|the same)|(?:does|did|is|are|wo|ca)n'?t|does not|cannot|fail|crash|break|hang|throw|error|happen|slow|tim(?:es|ing) out|return|getting|(?:get|see|hav|giv|show)\\w* (?:the |an? |that |this )?(?:same|error|issue|problem|bug|exception))",
    "\\b(?:that|this|it) (?:did ?n[o']?t|has ?n[o']?t) (?:work|help|fix|solve)|^(?:nope\\W+|no\\W+)?(?:did ?n[o']?t|does ?n[o']?t|not) (?:work|help|fix)",
    '\\bsame (?:error|issue|problem|bug|failure)\\b(?! (?:handl|messag|format|type|class|code))|\\b(?:nothing (?:has )?changed|(?:wrong|broken|failing|fails|failed) again)\\b',
    "^(?:it|that|this)(?:'s| is)? (?:does ?n[o']?t|not) work",
    'sigue (?:sin|fallando|igual|mal)|todav[ií]a no|ainda n[aã]o (?:funciona|est)|toujours pas|immer noch (?:nicht|falsch|kaputt)|вс[её] (?:ещ[её]|равно) не',
    '(?:还是|仍然|依然|依旧)(?:不|没|报错|有问题|一样|失败)|まだ(?:動|直|エラー|だめ|ダメ)|(?:여전히|아직도) ',
  ),
);

/** A wish or a question is not a report of what happens. */
const NOT_A_REPORT =
  /\b(?:should|must|make sure|ensure|check that|so that|use|keep|no need)\b|^(?:is|are|does|do|will) (?!not)/;

/** Whether the person says that what was just tried has not fixed it. */
export function saysStillWrong(text: string): boolean {
  const clauses = extractProse(text)
    .trim()
    .slice(0, 300)
    .split(/[.,;!?\n]\s*/);
  return clauses.some((clause) => STILL_WRONG.test(clause) && !NOT_A_REPORT.test(clause));
}

const NEEDS_SKILL = new RegExp(
  anyOf(
    '\\b(?:and|then) (?:then )?(?:fix|debug|implement|refactor|rewrite|add|update|change|remove|commit|deploy)\\b',
    '\\b(?:translate|convert|condense|shorten|hand off)\\b.{0,60}\\b(?:functions?|class(?:es)?|methods?|code|migrations?|quer(?:y|ies)|socket|typescript|javascript|python|rust|golang|java|kotlin|swift|sql)\\b',
    "\\b(?:find|spot) (?:the |a |any |out )?(?:what's wrong|what is wrong|why|bugs?|cause|root cause|race|leak|deadlock)\\b|\\bsecurity (?:risks?|holes?|issues?)\\b",
    '\\bare you sure\\b|\\bhow are you (?!doing|feeling|going)\\w+ing\\b',
  ),
);

/** Whether words that read like a summary, a look-up or small talk also ask for work on code, or for judgment. */
export function needsSkill(text: string): boolean {
  return NEEDS_SKILL.test(extractProse(text));
}

export interface TypedOverrides {
  tier?: Tier;
  /** A skill's name in lower case, or `none`. Whether there is such a skill is for the caller to find out. */
  skill?: string;
  rest: string;
}

const OVERRIDE = /^\s*(tier|skill):(?:(?<=tier:) )?([\w-]{1,70})[,;:.]?(?:\s+|$)/i;

/** Reads `tier:opus` and `skill:none` off the front of a message. */
export function readOverrides(text: string): TypedOverrides {
  const found: TypedOverrides = { rest: text };
  for (;;) {
    const [whole = '', key, value] = OVERRIDE.exec(found.rest)?.map((part) => part.toLowerCase()) ?? [];
    if (key === 'tier' && isTier(value) && !found.tier) found.tier = value;
    else if (key === 'skill' && !found.skill) found.skill = value;
    else return found;
    found.rest = found.rest.slice(whole.length);
  }
}
