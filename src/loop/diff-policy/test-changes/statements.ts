// Groups tokens into statements, each under the statement whose block it is in.
import { createTooLargeError } from '../changes.ts';
import { type CodeKind, getDiffPolicy } from '../policy.ts';
import { type CodeToken, type SourceLanguage, tokenize } from './tokens.ts';

const MAX_DEPTH = 100;
/** Patterns are matched against this much of a statement, which bounds their running time. */
const MAX_CODE = 2000;
const OPENS = /^[([{]$/;
const CLOSES = /^[)\]}]$/;
const BEFORE_BLOCK = /^(\)|=>|->|else|try|do|finally)$/;
const BEFORE_VALUE = /^([=(,:[{?]|:=|::|==|return|import|export|const|let|var|type|struct|interface)$/;
const CONTINUES_AFTER = /^([,.=+]|:=|=>|[=!]==?|&&|\|\|)$/;
const CONTINUES_BEFORE = /^([.{?:+]|->|&&|\|\|)$/;

export interface CodeStatement {
  /** With its decorators, and without its block. */
  tokens: string[];
  /** The normalised form that the patterns in policies/contract.yaml are matched against. */
  code: string;
  parent?: CodeStatement;
  children: CodeStatement[];
  firstLine: number;
  lastLine: number;
}

export function isKind(kind: CodeKind, { code }: Pick<CodeStatement, 'code'>): boolean {
  return getDiffPolicy().code[kind].test(code);
}

function toCode(tokens: string[]): string {
  const blanked = tokens.slice(0, MAX_CODE).map((token) => (token.startsWith('"') ? '""' : token));
  return blanked
    .join(' ')
    .replace(/(?<![\w$]) | (?![\w$])/g, '')
    .slice(0, MAX_CODE);
}

/** The statement, followed by the blocks around it, out to the file. */
export function withAncestors(statement: CodeStatement): CodeStatement[] {
  const chain = [statement];
  for (let outer = statement.parent; outer; outer = outer.parent) chain.push(outer);
  return chain;
}

function toDepthChange(token: string): number {
  return Number(OPENS.test(token)) - Number(CLOSES.test(token));
}

function beginStatement(parent: CodeStatement, line: number): CodeStatement {
  if (withAncestors(parent).length > MAX_DEPTH) throw createTooLargeError(`a test has blocks over ${MAX_DEPTH} deep`);
  const statement = { tokens: [], code: '', parent, children: [], firstLine: line, lastLine: line };
  parent.children.push(statement);
  return statement;
}

function appendToken(statement: CodeStatement, { text, line }: CodeToken): void {
  if (CLOSES.test(text) && statement.tokens.at(-1) === ',') statement.tokens.pop();
  statement.tokens.push(text);
  statement.lastLine = line;
}

/** A decorator or an attribute belongs to the line after it. */
function isDecoration(line: string[], language: SourceLanguage): boolean {
  if (language === 'shell' || language === 'ruby') return false;
  if (line[0] === '@') return !line.includes('fun');
  return line.at(-1) === ']' && ((line[0] === '#' && line[1] === '[') || (line[0] === '[' && language === 'braces'));
}

function readIndented(tokens: CodeToken[], language: SourceLanguage, file: CodeStatement): void {
  const open = [{ statement: file, column: -1 }];
  let current: CodeStatement | undefined;
  let depth = 0;
  let lineStart = 0;
  for (const token of tokens) {
    if (token.text === '\n') {
      if (!current || depth > 0 || /^(,|\|\|?|&&)$/.test(current.tokens.at(-1) ?? '')) continue;
      if (isDecoration(current.tokens.slice(lineStart), language)) lineStart = current.tokens.length;
      else current = undefined;
      continue;
    }
    if (!current) {
      while (token.column <= (open.at(-1)?.column ?? -1)) open.pop();
      if (language !== 'python' && /^(end|fi|done|esac|\})$/.test(token.text)) continue;
      current = beginStatement(open.at(-1)?.statement ?? file, token.line);
      open.push({ statement: current, column: token.column });
      lineStart = 0;
    }
    if (language !== 'shell') depth = Math.max(0, depth + toDepthChange(token.text));
    appendToken(current, token);
  }
}

function opensBlock({ tokens }: CodeStatement, depth: number, brace: CodeToken, language: SourceLanguage): boolean {
  const last = tokens.at(-1) ?? '';
  if (BEFORE_BLOCK.test(last)) return true;
  if (BEFORE_VALUE.test(last) || (last === ']' && tokens.at(-2) === '[')) return false;
  return language === 'go' ? brace.spaced : depth === 0;
}

function readBraced(all: CodeToken[], language: SourceLanguage, file: CodeStatement): void {
  const tokens = all.filter(({ text }, index) => text !== '\n' || all[index + 1]?.text !== '\n');
  const outerDepths: number[] = [];
  let block = file;
  let current: CodeStatement | undefined;
  let depth = 0;
  let lineStart = 0;
  for (const [index, token] of tokens.entries()) {
    const { text } = token;
    if (text === '\n' || (text === ';' && depth === 0 && language !== 'go')) {
      if (!current || depth > 0) continue;
      const next = tokens[index + 1]?.text ?? '';
      const goesOn = CONTINUES_AFTER.test(current.tokens.at(-1) ?? '') || CONTINUES_BEFORE.test(next);
      if (text === '\n' && goesOn) continue;
      if (text === '\n' && isDecoration(current.tokens.slice(lineStart), language)) lineStart = current.tokens.length;
      else current = undefined;
    } else if (text === '}' && depth === 0) {
      block.lastLine = token.line;
      depth = outerDepths.pop() ?? 0;
      // A block that was an argument is followed by the rest of its call.
      current = depth > 0 ? block : undefined;
      block = block.parent ?? file;
    } else {
      if (!current) lineStart = 0;
      current ??= beginStatement(block, token.line);
      if (text === '{' && opensBlock(current, depth, token, language)) {
        outerDepths.push(depth);
        [block, current, depth] = [current, undefined, 0];
      } else {
        depth = Math.max(0, depth + toDepthChange(text));
        appendToken(current, token);
      }
    }
  }
}

/** In the order of the source. */
export function parseStatements(source: string, language: SourceLanguage): CodeStatement[] {
  const file: CodeStatement = { tokens: [], code: '', children: [], firstLine: 0, lastLine: 0 };
  const read = ['python', 'ruby', 'shell'].includes(language) ? readIndented : readBraced;
  read(tokenize(source, language), language, file);
  const below = ({ children }: CodeStatement): CodeStatement[] => children.flatMap((child) => [child, ...below(child)]);
  const statements = below(file);
  for (const statement of statements) statement.code = toCode(statement.tokens);
  return statements;
}
