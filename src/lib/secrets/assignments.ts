// Finds the values that are given to names such as `password`, in settings, markup, shell lines and code.
// All that is looked at around a name is bounded, so the time is linear.
import { classifyName, isSecretLiteral, mayBeCode, type NameKind, type TextSyntax } from './values.ts';

export type TextSpan = [start: number, end: number];

/** A name that may be a secret's, with the text on each side of it. */
interface NameMention {
  text: string;
  syntax: TextSyntax;
  name: string;
  kind: NameKind;
  /** The same line, up to the name. */
  before: string;
  end: number;
}

const CONTEXT_CHARS = 120;
const NAME_END =
  /(?:pass|pw|secret|token|key|auth|credential|sig)(?:[\w.-]{0,50}[a-z\d])?(?=[\\"'`\]) \t]{0,40}[:=>,<(?|{[]|["']?(?:\s|\/>|$))/gi;
const NAME_CHARACTER = /[\w.-]/;
/** Indentation, the sign of a diff, a line number, the dash of a list, a comment sign and an opening quote. */
const LINE_OPENING = /^(?:\d+: )?[\s+#;:>-]*(?:export |ENV |ARG )?["']?$/;

const OPERATOR = /(?:\\?["'`])?[\])]?([ \t]{0,40})(:=|\?=|=>|[!=]==?|\|\|=?|\?\?=?|:-(?=\S)|=|:(?!:))([ \t]{0,40})/y;
const TYPE_THEN_EQUALS = /(?:(?:: ?| )[\w&'<>|?.[\] ]{1,30}?|\[\d{0,5}\]| \{ get;[\w; ]{0,20}\}) = /y;
const NEXT_LINE_QUOTE = /\(?\r?\n[+-]?[ \t]{1,80}(?=(["'])[^"'\n]{1,500}\1(?![ \t]*:))/y;
const SECOND_ARGUMENT = /["'](?:, ?|\) \{ ?)(?=(["'])[^"'\n]{1,200}\1 ?[)}])/y;
const VALUE_BEFORE_NAME =
  /\bvalue["']? ?[:=] ?["']?([^"'\n]+)["']?,?(?:\r?\n[+-]?)?[ \t]+["']?(?:name|key)["']? ?[:=] ?["']?[\w.-]+$/di;
const VALUE_FIELD =
  /["']?,?(?: \w{1,20}="[^"\n]{0,60}"){0,3}?[\s+-]{1,80}["']?(?:value|default)["']? ?[:=] ?|","value":/iy;
const ELEMENT_TEXT =
  /(?:["']?(?: [^<>\n]{0,80})?>|<\/\w{1,10}>[\s+-]{0,80}<(?:value|string)>)(?:\s{0,80}<value>|<!\[CDATA\[)?(?:\r?\n[+-]?)?\s{0,80}([^<>\n]{1,500}?)(?:\]\]>|\r?\n[+-]?[ \t]{0,80})?<\//dy;
const QUOTED =
  /[bru@]?(?:"""([^"]+)"""|'''([^']+)'''|\\"([^"\n]*?)\\"|"([^"\\\n]*(?:\\.[^"\\\n]*)*)"|'([^'\n]*(?:''[^'\n]*){0,50})'|`([^`\n]*)`)/dy;
const QUOTED_LINES = /"([^"]{1,2000})"|'([^']{1,2000})'/dy;
const YAML_PROPERTY = /(?:&[\w-]{1,60}|!!\w{1,10}) /y;
const BLOCK_OPENING = /([|>][+-]?\d?)?[ \t]{0,40}(?:#[^\n]{0,200})?\r?\n/y;
const BLOCK_LINE = /((?:[+-]?[ \t]*\r?\n)*)([+-]?[ \t]+)([^\r\n]*)\r?\n?/y;

function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

function findQuoted({ text, name, kind, syntax, before }: NameMention, at: number): TextSpan[] | undefined {
  const maySpanLines = syntax === 'data' && LINE_OPENING.test(before) && !/["']$/.test(before);
  const match = matchAt(QUOTED, text, at) ?? (maySpanLines ? matchAt(QUOTED_LINES, text, at) : null);
  if (!match) return undefined;
  const span = match.indices?.slice(1).find(Boolean) as TextSpan;
  const value = text.slice(span[0], Math.min(span[1], span[0] + CONTEXT_CHARS));
  // In `'password: ' + x + '.'`, the quote ends the string that the name is in.
  const closesString = /^(?:[ \t]*[+,;)\]}]|[ \t]+\.)(?:\s|$|\w+[+,(])/.test(value) && /["'`]/.test(before);
  return !closesString && isSecretLiteral(name, kind, value.trim(), syntax) ? [span] : [];
}

/** The lines of a YAML value that starts below its name. */
function findBlock({ text, name, kind, syntax, before }: NameMention, at: number, isScalar: boolean): TextSpan[] {
  const spans: TextSpan[] = [];
  for (let line = matchAt(BLOCK_LINE, text, at); line; line = matchAt(BLOCK_LINE, text, line.index + line[0].length)) {
    const [, blankLines = '', indentation = '', written = ''] = line;
    const value = /passwords$/i.test(name) ? written.replace(/^- /, '') : written;
    const isMapping = /^[-#[{?]|:(?:\s|$)/.test(value);
    if (indentation.length <= before.length || (!isScalar && isMapping)) break;
    if (!isScalar && syntax !== 'data' && mayBeCode(value, false)) break;
    if (spans.length === 0 && !isSecretLiteral(name, kind, value.slice(0, CONTEXT_CHARS), 'data')) break;
    const start = line.index + blankLines.length + indentation.length + written.length - value.length;
    spans.push([start, start + value.length]);
  }
  return spans;
}

function isInStringOrComment(before: string): boolean {
  return /["'`]|\/\/|#|^[\s+-]*\* /.test(before.replace(/"[^"]*"|'[^']*'|`[^`]*`/g, ''));
}

/** What ends a value that has no quotes. */
function chooseTerminator({ syntax, name, before }: NameMention, operator: string): RegExp {
  const isShellWord =
    operator === '=' && (name === name.toUpperCase() ? !/- $/.test(before) : /[\w\t] ?$/.test(before));
  if (syntax === 'data' && LINE_OPENING.test(before) && !/["']$|--$/.test(before)) {
    return isShellWord ? /\s/g : /[ \t]#|(?<![\\\r])[\r\n]/g;
  }
  if (before.endsWith('${')) return /[}\r\n]/g;
  if (before.endsWith(';')) return /[;"'\r\n]/g;
  if (/[?&]$/.test(before)) return /[&\s"'`<]/g;
  return /[\s"'`]|\\["n]|[,;)}\]]+(?:[\s"'`]|$)|[;&][\w ]{1,30}=/g;
}

/** Whether a bare value stands as it would in settings or a shell line, and as it seldom would in a program. */
function looksLikeSetting(mention: NameMention, operator: string, word: string, after: string): boolean {
  const { text, syntax, name, before, end } = mention;
  const isQuoted = isInStringOrComment(before);
  if (syntax === 'code' && !isQuoted) return false;
  if (operator === '=' && (isQuoted || name === name.toUpperCase() || /^-|[;?&]$/.test(name[0] + before))) return true;
  if ((/^(?:x-)?api-key$/i.test(name) && text[end] === ':') || before.endsWith('${')) return true;
  if (operator === '=' && /^; ?[\w ]+=/.test(after)) return true;
  if (word.toLowerCase() === name.toLowerCase()) return false;
  if (operator === '=' && /^\s/.test(after) && !/\(|, $/.test(before)) return true;
  return syntax === 'text' && LINE_OPENING.test(before) && /^(?:["']?[ \t]*(?:$|[\r\n])|[ \t]+#)/.test(after);
}

function findBare(mention: NameMention, at: number, operator: string): TextSpan[] {
  const { text, syntax, name, kind } = mention;
  const ending = chooseTerminator(mention, operator);
  const ahead = text.slice(at, at + CONTEXT_CHARS);
  const length = matchAt(ending, ahead, 0)?.index ?? ahead.length;
  const value = ahead.slice(0, length).trimEnd();
  // A YAML alias, tag or collection, or the message of `${NAME:?message}`.
  if (operator.startsWith(':') && /^(?:\*[a-z_-]+$|![A-Za-z]+(?: |$)|[[{?])/.test(value)) return [];
  if (syntax !== 'data') {
    const isSetting = looksLikeSetting(mention, operator, value, ahead.slice(length));
    if (mayBeCode(value, isSetting && (kind === 'password' || name === name.toUpperCase()))) return [];
  }
  if (!isSecretLiteral(name, kind, value, name === name.toUpperCase() ? 'data' : syntax)) return [];
  return [[at, length < ahead.length ? at + value.length : (matchAt(ending, text, at)?.index ?? text.length)]];
}

function findAfterOperator(mention: NameMention): TextSpan[] | undefined {
  const { text, syntax, name, before, end } = mention;
  const match = matchAt(OPERATOR, text, end);
  if (!match) return undefined;
  const [whole, spaceBefore, operator = '', spaceAfter] = match;
  // A branch of a conditional, and a test runner's report.
  if (operator === ':' && ((spaceBefore && /\? /.test(before)) || (name === 'PASS' && syntax !== 'data'))) return [];
  let at = end + whole.length;
  at += matchAt(YAML_PROPERTY, text, at)?.[0].length ?? 0;
  const quoted = findQuoted(mention, at + (matchAt(NEXT_LINE_QUOTE, text, at)?.[0].length ?? 0));
  if (quoted) return quoted;
  if (!/^(?::-?|[:?]?=)$/.test(operator)) return [];
  // In `PASSWORD= command`, the value is empty.
  if (operator === '=' && spaceAfter && !spaceBefore && name === name.toUpperCase()) return [];
  const block = operator === ':' && LINE_OPENING.test(before) && matchAt(BLOCK_OPENING, text, at);
  if (block) return syntax === 'code' ? [] : findBlock(mention, at + block[0].length, block[1] !== undefined);
  return findBare(mention, at, operator + spaceAfter);
}

/** `--password x`, `ENV PASSWORD x`, and settings files that have no sign between a name and its value. */
function findAfterSpace(mention: NameMention): TextSpan[] | undefined {
  const { text, syntax, name, kind, before, end } = mention;
  const isFlag = /^--?[a-z]/.test(name) && /[\s"']$|^$/.test(before) && (before !== '' || name.startsWith('--'));
  const isLogin = /\blogin \S+ $/.test(before) && name === 'password';
  const isSetting =
    isLogin || /^[\s+-]*(?:ENV|#define) $/.test(before) || (/^[\s+-]*$/.test(before) && kind === 'password');
  const gap = (isFlag || isSetting) && matchAt(/[ \t]{1,40}(?![\s=:|&<>-])|["'], ?(?=["'][^-])/y, text, end);
  if (!gap || /^--(?:no|ask|use|with|show)-/.test(name)) return undefined;
  const at = end + gap[0].length;
  const quoted = findQuoted(mention, at);
  if (quoted) return quoted;
  const word = matchAt(/[^\s"'`]{1,500}/y, text, at)?.[0] ?? '';
  if (!isFlag && (syntax === 'code' || !matchAt(/$/my, text, at + word.length))) return undefined;
  // Prose speaks of "the --password flag".
  if (syntax !== 'data' && mayBeCode(word, isFlag && !/\b(?:the|an?|with|or|and|use) $|^\W*$/i.test(before))) return [];
  return isSecretLiteral(name, kind, word, 'data') ? [[at, at + word.length]] : [];
}

/** The name is itself the value of a `name` or `key`, or is an XML element's. */
function findInMarkup(mention: NameMention): TextSpan[] | undefined {
  const { text, name, kind, before, end } = mention;
  const isNamed = /\b(?:name|key)["']?(?: ?[:=] ?["']?|>)$/i.test(before);
  const field = isNamed && matchAt(VALUE_FIELD, text, end);
  if (field) {
    const at = end + field[0].length;
    return findQuoted(mention, at) ?? findBare({ ...mention, before: '' }, at, ': ');
  }
  const from = Math.max(0, end - 2 * CONTEXT_CHARS);
  const earlier = isNamed && VALUE_BEFORE_NAME.exec(text.slice(from, end))?.indices?.[1];
  if (earlier) {
    const span: TextSpan = [from + earlier[0], from + earlier[1]];
    return isSecretLiteral(name, kind, text.slice(...span), 'text') ? [span] : [];
  }
  const element = (isNamed || /<(?:\w+:)?$/.test(before)) && matchAt(ELEMENT_TEXT, text, end);
  if (!element) return undefined;
  const span = element.indices?.[1] as TextSpan;
  return isSecretLiteral(name, kind, text.slice(...span), 'text') ? [span] : [];
}

/** `password: string = 'x'`, `setPassword('x')` and `getenv('PASSWORD', 'x')`. */
function findInCode(mention: NameMention): TextSpan[] | undefined {
  const { text, name, before, end } = mention;
  const isFirstArgument = /\( ?["']$/.test(before) && /^[A-Z_\d]+$|\./.test(name);
  const lead =
    matchAt(TYPE_THEN_EQUALS, text, end) ??
    (isFirstArgument || /\b(?:put|set\w*)\(["']$/.test(before) ? matchAt(SECOND_ARGUMENT, text, end) : null) ??
    (/(?:^|\.)(?:set|with)[^.]+$|\.password$/.test(name) ? matchAt(/\(/y, text, end) : null);
  return lead ? findQuoted(mention, end + lead[0].length) : undefined;
}

function readMention(text: string, end: number, syntax: TextSyntax): NameMention | undefined {
  const context = text.slice(Math.max(0, end - CONTEXT_CHARS), end);
  let start = context.length;
  while (start > 0 && NAME_CHARACTER.test(context.charAt(start - 1))) start--;
  // A single dash at the start of a line is the sign of a diff.
  if (/^-(?!-)/.test(context.slice(start)) && (start === 0 || context[start - 1] === '\n')) start++;
  const name = context.slice(start);
  const kind = classifyName(name);
  return kind && { text, syntax, name, kind, end, before: context.slice(context.lastIndexOf('\n') + 1, start) };
}

/** In order, and without overlap. */
export function findAssignedSecrets(text: string, syntax: TextSyntax): TextSpan[] {
  const spans: TextSpan[] = [];
  let from = 0;
  for (let match = matchAt(NAME_END, text, from); match; match = matchAt(NAME_END, text, from)) {
    from = match.index + match[0].length;
    const mention = readMention(text, from, syntax);
    if (!mention) continue;
    const found = findInMarkup(mention) ?? findInCode(mention) ?? findAfterOperator(mention) ?? findAfterSpace(mention);
    for (const span of found ?? []) {
      if (span[0] >= (spans.at(-1)?.[1] ?? 0)) spans.push(span);
      from = Math.max(from, span[1]);
    }
  }
  return spans;
}
