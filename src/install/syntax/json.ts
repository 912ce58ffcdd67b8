// JSON with comments. The library's own `modify` is not used: it reformats the lines around an edit, and drops the
// comments beside a value that it removes.
import { createScanner, type Node, parseTree } from 'jsonc-parser';
import type { SettingPath } from '../../agents/shared/install.ts';
import { parseJsonSettings } from '../../agents/shared/json-settings.ts';
import { UsageError } from '../../lib/errors.ts';
import { findExceededLimit } from '../../lib/json.ts';
import {
  detectLineEnding,
  findLineStart,
  insertLines,
  nestValue,
  type SettingsSyntax,
  type Splice,
  toDeletion,
  toInsertion,
} from './syntax.ts';

const findEnd = (node: Node) => node.offset + node.length;
const hasLineBreak = (text: string, start: number, end: number) => /[\r\n]/.test(text.slice(start, end));
const readIndent = (text: string, offset: number) => /^[ \t]*/.exec(text.slice(findLineStart(text, offset)))?.[0] ?? '';

/** Of two equal keys the last counts, as it does for the agents. */
function findChild(node: Node, step: SettingPath[number]): Node | undefined {
  if (typeof step === 'number') return node.children?.[step];
  return node.children?.findLast((property) => property.children?.[0]?.value === step)?.children?.[1];
}

/** The deepest node on the path, and the steps that remain. */
function descend(node: Node, path: SettingPath): [Node, SettingPath] {
  const [step, ...rest] = path;
  const child = step === undefined ? undefined : findChild(node, step);
  return child ? descend(child, rest) : [node, path];
}

/** Where the comma after a node is, past any comments. */
function findCommaAfter(text: string, node: Node): number | undefined {
  const scanner = createScanner(text, true);
  scanner.setPosition(findEnd(node));
  scanner.scan();
  return text[scanner.getTokenOffset()] === ',' ? scanner.getTokenOffset() : undefined;
}

function appendMember(text: string, root: Node, parent: Node, [step, ...rest]: SettingPath, value: unknown): Splice[] {
  const closing = findEnd(parent) - 1;
  const at = text.slice(0, closing).trimEnd().length;
  const last = parent.children?.at(-1);
  const trailingComma = last !== undefined && findCommaAfter(text, last) !== undefined;
  const comma = last && !trailingComma ? [toInsertion(findEnd(last), ',')] : [];
  const key = typeof step === 'string' ? `${JSON.stringify(step)}: ` : '';
  const member = (unit = '') => key + JSON.stringify(nestValue(rest, value), null, unit) + (trailingComma ? ',' : '');
  if (last && !hasLineBreak(text, parent.offset, closing)) return [toInsertion(at, ` ${member()}`), ...comma];

  const eol = detectLineEnding(text);
  const unit = readIndent(text, root.children?.[0]?.offset ?? 0) || '  ';
  const outer = readIndent(text, parent.offset);
  const indent = last && hasLineBreak(text, parent.offset, last.offset) ? readIndent(text, last.offset) : outer + unit;
  const beforeClosing = last || hasLineBreak(text, at, closing) ? '' : eol + outer;
  return [toInsertion(at, `\n${member(unit)}`.replaceAll('\n', eol + indent) + beforeClosing), ...comma];
}

function set(text: string, path: SettingPath, value: unknown): Splice[] {
  const root = parseTree(text);
  if (!root) return [insertLines(text, text.length, JSON.stringify(nestValue(path, value), null, 2).split('\n'))];
  const [node, missing] = descend(root, path);
  if (missing.length > 0) return appendMember(text, root, node, missing, value);
  return [{ start: node.offset, end: findEnd(node), text: JSON.stringify(value) }];
}

function remove(text: string, path: SettingPath): Splice[] {
  const root = parseTree(text);
  const [node, missing] = root ? descend(root, path) : [];
  const member = node?.parent?.type === 'property' ? node.parent : node;
  if (!member || missing?.length) return [];
  const siblings = member.parent?.children ?? [];
  const previous = siblings[siblings.indexOf(member) - 1];
  const own = findCommaAfter(text, member);
  const end = own === findEnd(member) ? own + 1 : findEnd(member);
  // The line break in front may be what ends a comment, so it goes only if another follows.
  const spaceFrom = text.slice(0, member.offset).trimEnd().length;
  const keepsBreak = hasLineBreak(text, spaceFrom, member.offset) && !/^[ \t]*[\r\n]/.test(text.slice(end));
  const cut = toDeletion(keepsBreak ? member.offset : spaceFrom, end);
  if (own !== undefined) return own < end ? [cut] : [toDeletion(own, own + 1), cut];
  const before = previous && findCommaAfter(text, previous);
  return before === undefined ? [cut] : [cut, toDeletion(before, before + 1)];
}

export const json: SettingsSyntax = {
  read(text, file) {
    if (findExceededLimit(text))
      throw new UsageError(`${file} is nested too deeply to be settings. Fix it and run again.`);
    return parseJsonSettings(text, file);
  },
  set,
  remove,
};
