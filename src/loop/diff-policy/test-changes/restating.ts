// Whether a changed assertion may still check what the old one did. A "yes" only ever leads to a hold.
import { isSubsequence, subtract } from '../lists.ts';
import { getDiffPolicy } from '../policy.ts';
import type { TestStatement } from './outline.ts';
import { isKind, toCode, toDepthChange } from './statements.ts';

const CONSTANT = /^(true|false|null|nil|none|undefined|nan)$/i;
const NAMES_CONSTANT = /^(?:assert|toBe|be_|Is).*?(null|nil|none|undefined)$/i;
const SAME_CONSTANT: Record<string, string> = { nil: 'null', none: 'null' };
const TAUTOLOGY = /\(([\w.$]+)(?:,|\)\.\w+\(|\)\.to eq\()\1\)|(?<![\w.$])([\w.$]+)[=!]==?\2(?![\w.$([])/;

/** The values that the code spells out. */
export function literalsOf(tokens: string[]): string[] {
  return tokens.flatMap((token, index) => {
    const before = tokens[index - 1] ?? '';
    // What follows `??` stands in for a missing value, and is not itself expected.
    if (before === '?' && tokens[index - 2] === '?') return [];
    if (/^\d/.test(token)) return (before === '-' ? '-' : '') + (Number(token.replaceAll('_', '')) || token);
    const isLabel = before === ':' && /^(name|desc|description|title)$/.test(tokens[index - 2] ?? '');
    if (token.startsWith('"')) return isLabel || token.startsWith('"$') ? [] : token;
    const constant = (CONSTANT.exec(token) ?? NAMES_CONSTANT.exec(token))?.[1]?.toLowerCase();
    if (constant) return SAME_CONSTANT[constant] ?? constant;
    const isMember = (before === '.' || before === '::') && /^[A-Z][A-Z\d_]+$/.test(token);
    return isMember || (/^[A-Z]\w*(Error|Exception)$/.test(token) && before !== '.') ? token : [];
  });
}

/** An assertion without the table and the title of a one-line case before it, or the message after it. */
export function claimOf({ tokens: all, isCase, test }: TestStatement): string[] {
  const tokens = isCase ? all.slice(all.indexOf(`"${test}"`) + 1) : all;
  const code = toCode(tokens);
  const isCall = /^(?:\w+\.|\$this->)?[aA]ssert[\w.]*!?\(/.test(code) && tokens.at(-1) === ')';
  if (!isCall && tokens[0] !== 'assert') return tokens;
  let depth = 0;
  const commas = tokens.flatMap((token, index) => {
    depth += toDepthChange(token);
    return token === ',' && depth === Number(isCall) ? index : [];
  });
  const callee = isCall ? code.slice(0, code.indexOf('(')) : 'assert';
  const operands = /(assert!?|\.ok|true|false)$/i.test(callee) ? 1 : /(equals?|_eq!|same)$/i.test(callee) ? 2 : 0;
  const end = commas[operands - 1];
  const isMessage = end !== undefined && tokens.slice(end + 1, end + 3).some((token) => token.startsWith('"'));
  return isMessage ? [...tokens.slice(0, end), ...(isCall ? [')'] : [])] : tokens;
}

/** If `now` is `old` with one run of tokens put in: the run, and the bracket that it is in. */
function insertionOf(old: string[], now: string[]): { run: string[]; bracket?: string } | undefined {
  const length = now.length - old.length;
  if (length <= 0) return undefined;
  const differs = old.findIndex((token, index) => token !== now[index]);
  const start = differs < 0 ? old.length : differs;
  if (old.slice(start).some((token, index) => token !== now[start + length + index])) return undefined;
  let depth = 0;
  const bracket = old.slice(0, start).findLast((token) => {
    depth += toDepthChange(token);
    return depth > 0;
  });
  return { run: now.slice(start, start + length), bracket };
}

function marksOf(kind: 'loose' | 'negation', code: string): string[] {
  return code.match(new RegExp(getDiffPolicy().code[kind], 'g')) ?? [];
}

/** Whether `longer` is `shorter` with one more demand: a link in a chain of matchers, or an `and`. */
function demandsMore(longer: string[], shorter: string[]): boolean {
  const { run = [], bracket } = insertionOf(shorter, longer) ?? {};
  const isLink = !bracket && run.includes('.') && run.includes('(');
  return isLink || (longer[0] === 'if' ? run[0] === '||' : run[0] === 'and' || run[0] === '&&');
}

function isPlainlyLooser(before: string, after: string): boolean {
  const isUnawaited = (code: string) => /^expect\(.*\.(rejects|resolves)\b|^assert\.rejects\(/.test(code);
  const becomes = (test: (code: string) => boolean) => test(after) && !test(before);
  return (
    becomes(isUnawaited) || becomes((code) => TAUTOLOGY.test(code)) || becomes((code) => !isKind('exact', { code }))
  );
}

/** `around` has the values in the statements that came, and in those other than assertions that went. */
export function mayRestate(
  old: TestStatement,
  now: TestStatement,
  around: { gained: Set<string>; freed: Set<string> },
): boolean {
  const [was, becomes] = [claimOf(old), claimOf(now)];
  const [before, after] = [toCode(was), toCode(becomes)];
  // A condition that fails the test says the opposite of an assertion, so the two do not compare word for word.
  const isSameForm = isKind('failure', old.children[0] ?? old) === isKind('failure', now.children[0] ?? now);
  if (isPlainlyLooser(before, after) || demandsMore(was, becomes)) return false;
  const gainsNegation = isSameForm ? marksOf('negation', after).length - marksOf('negation', before).length : 0;
  const isLooser = isSameForm && subtract(marksOf('loose', after), marksOf('loose', before)).length > 0;
  const { run = [], bracket } = insertionOf(was, becomes) ?? {};
  if (demandsMore(becomes, was) && !run.includes('catch')) return true;
  if (isLooser || gainsNegation > 0) return false;
  if (run[0] === ',' && bracket === '(') return true;

  const [had, has] = [literalsOf(was), literalsOf(becomes)];
  const becomesExact = !isKind('exact', { code: before }) && isKind('exact', { code: after });
  if (becomesExact && subtract(had.slice(0, -1), has).length === 0) return true;
  if (gainsNegation < 0) return false;
  const known = new Set(had);
  const own = has.filter((value) => known.has(value) || !around.freed.has(value));
  const isReordered = had.length === has.length && subtract(had, has).length === 0 && was[0] !== becomes[0];
  // A value that has left the assertion must be found in a new variable or table.
  return (isSubsequence(own, had) || isReordered) && subtract(had, has).every((value) => around.gained.has(value));
}
