// Adds and removes whole members of mappings and lists. The library's own writer is not used: it reformats the file.
import {
  isCollection,
  isPair,
  isScalar,
  isSeq,
  type ParsedNode,
  parseDocument,
  stringify,
  type YAMLMap,
  type YAMLSeq,
} from 'yaml';
import type { SettingPath } from '../../agents/shared/install.ts';
import { parseYamlSettings } from '../../agents/shared/yaml-settings.ts';
import { UsageError } from '../../lib/errors.ts';
import {
  findLineStart,
  findNextLine,
  insertLines,
  nestValue,
  type SettingsSyntax,
  type Splice,
  toDeletion,
  toInsertion,
} from './syntax.ts';

type YamlCollection = YAMLMap.Parsed | YAMLSeq.Parsed;

/** A pair of a mapping, or an item of a list. */
interface YamlMember {
  step: unknown;
  node: ParsedNode | null;
  start: number;
  end: number;
}

const toLines = (value: unknown) => stringify(value, { lineWidth: 0 }).trimEnd().split('\n');

function parseRoot(text: string): ParsedNode | null {
  return parseDocument(text, { keepSourceTokens: true }).contents;
}

function listMembers({ items, srcToken }: YamlCollection): YamlMember[] {
  // An item's own range leaves out its dash.
  const dashes =
    srcToken?.type === 'block-seq'
      ? srcToken.items.flatMap(({ start }) => start.filter(({ type }) => type === 'seq-item-ind'))
      : [];
  return items.map((item, index) => {
    if (!isPair<ParsedNode, ParsedNode | null>(item)) {
      return { step: index, node: item, start: dashes[index]?.offset ?? item.range[0], end: item.range[1] };
    }
    const { key, value } = item;
    return { step: isScalar(key) && key.value, node: value, start: key.range[0], end: (value ?? key).range[1] };
  });
}

/** The deepest node on the path, and the steps that remain. */
function descend(node: ParsedNode, path: SettingPath): [ParsedNode, SettingPath] {
  const child = isCollection(node) && listMembers(node).find(({ step }) => step === path[0])?.node;
  return child ? descend(child, path.slice(1)) : [node, path];
}

function appendMember(text: string, parent: YamlCollection, path: SettingPath, value: unknown): Splice {
  const members = listMembers(parent);
  const end = members.at(-1)?.end;
  if (parent.flow) {
    const member = JSON.stringify(nestValue(path, value)).slice(1, -1);
    return end === undefined ? toInsertion(parent.range[0] + 1, member) : toInsertion(end, `, ${member}`);
  }
  const start = members[0]?.start ?? 0;
  const indent = ' '.repeat(start - findLineStart(text, start));
  const lines = toLines(nestValue(path, value)).map((line) => indent + line);
  return insertLines(text, findNextLine(text, (end ?? start) - 1), lines);
}

/** Gives a value to a key that has nothing after its colon. */
function fillBlank(text: string, at: number, value: unknown): Splice {
  const indent = ' '.repeat(text.slice(findLineStart(text, at)).search(/\S/) + 2);
  return insertLines(
    text,
    findNextLine(text, at),
    toLines(value).map((line) => indent + line),
  );
}

function set(text: string, path: SettingPath, value: unknown): Splice[] {
  const root = parseRoot(text);
  if (!isCollection(root)) return [insertLines(text, text.length, toLines(nestValue(path, value)))];
  const [node, missing] = descend(root, path);
  if (missing.length === 0) return [{ start: node.range[0], end: node.range[1], text: JSON.stringify(value) }];
  // A list that has items but is not written here comes from a `<<` key, and a new one would hide it.
  const isMerged = missing.slice(1).some((step) => typeof step === 'number' && step > 0);
  if (isCollection(node) && !isMerged) return [appendMember(text, node, missing, value)];
  if (isScalar(node) && node.source === '') return [fillBlank(text, node.range[0], nestValue(missing, value))];
  const name = path.filter((step) => typeof step === 'string').join('.');
  throw new UsageError(`${name} comes from a YAML alias, and cannot be extended. Write its value out and run again.`);
}

function remove(text: string, path: SettingPath): Splice[] {
  const root = parseRoot(text);
  const [parent, missing] = root ? descend(root, path.slice(0, -1)) : [];
  if (!isCollection(parent) || missing?.length) return [];
  const members = listMembers(parent);
  const index = members.findIndex(({ step }) => step === path.at(-1));
  const [previous, member, next] = [members[index - 1], members[index], members[index + 1]];
  if (!member) return [];
  if (parent.flow) {
    if (previous) return [toDeletion(previous.end, member.end)];
    return [toDeletion(member.start, next?.start ?? parent.range[1] - 1)];
  }
  const end = findNextLine(text, member.end - 1);
  if (previous || next || parent === root) return [toDeletion(findLineStart(text, member.start), end)];
  // With nothing in its place, the key would be null. The space keeps it further in than the key.
  const lineEnding = /\r?\n$/.exec(text.slice(member.start, end))?.[0] ?? '';
  return [{ start: member.start, end, text: (isSeq(parent) ? ' []' : ' {}') + lineEnding }];
}

export const yaml: SettingsSyntax = { read: parseYamlSettings, set, remove };
