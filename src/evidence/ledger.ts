// The requirements ledger: Markdown checklists named LEDGER*.md in .tiergate/ or .workflow/.
import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { getErrorMessage, UsageError } from '../lib/errors.ts';
import { readTextFile } from '../lib/text-file.ts';
import { resolveWorkspace } from './workspace.ts';

export interface LedgerItem {
  state: 'open' | 'done' | 'deferred';
  /** Its first line, without the check and the evidence. */
  text: string;
  line: number;
  check?: string;
  evidence?: string;
}

export interface Ledger {
  path: string;
  modifiedAt: number;
  items: LedgerItem[];
}

const FOLDERS = ['.tiergate', '.workflow'];
const FILE_NAME = /^ledger.*(?<!-archive)\.md$/i;
const STATES = new Map<string, LedgerItem['state']>([
  ['', 'open'],
  ['x', 'done'],
  ['~', 'deferred'],
]);

const BULLET = /^(?:[-*+•–—]|\d{1,9}[.)])\s*/;
/** A box holds one mark. Longer text in brackets is a label, and brackets before `(` or `[` are a link. */
const BOX = /^\[\s*([^\s\]]{0,2})\s*\](?![([])\s*/u;
const FENCE = /^(?:`{3,}(?=[^`]*$)|~{3,})/;
/** After a word, as in "type-check:", it is no label. */
const LABEL = /(?<![\p{L}\p{N}_-])[*_]{0,2}(check|evidence)[*_]{0,2} ?:(?:[*_]{1,2}(?=\s))?/iu;
const SEPARATORS = ' \t-–—|;,(';

function damaged(path: string, line: number, problem: string): UsageError {
  return new UsageError(`${path}:${line}: ${problem}`);
}

function withoutSeparator(text: string): string {
  let end = text.length;
  while (end > 0 && SEPARATORS.includes(text.charAt(end - 1))) end--;
  return text.slice(0, end).trim();
}

/** The lines outside fenced examples and comments, each with its number and its depth of indentation. */
function* proseOf(path: string, text: string) {
  // Text pasted from a terminal or a web page brings colour codes and no-break spaces.
  const plain = stripVTControlCharacters(text).replaceAll('\u00a0', ' ');
  let hidden: { opening: string; line: number } | undefined;
  for (const [index, whole] of plain.split('\n').entries()) {
    const line = index + 1;
    if (whole.includes('\0')) throw damaged(path, line, 'this is binary data. Restore the file, or save it as text.');
    const content = whole.replace(/^[\s>]+/, '');
    const fence = FENCE.exec(content.replace(BULLET, ''))?.[0];
    if (hidden?.opening === '<!--') {
      if (content.includes('-->')) hidden = undefined;
    } else if (hidden) {
      if (fence?.startsWith(hidden.opening) && fence === content.trimEnd()) hidden = undefined;
    } else if (fence) hidden = { opening: fence, line };
    else if (content.startsWith('<!--')) hidden = content.includes('-->') ? undefined : { opening: '<!--', line };
    else if (content) {
      const indent = whole.slice(0, -content.length).replaceAll('\t', '    ').length;
      yield { line, indent, content };
    }
  }
  if (!hidden) return;
  const closing = hidden.opening === '<!--' ? '-->' : hidden.opening;
  throw damaged(
    path,
    hidden.line,
    `this ${hidden.opening} is never closed, and hides the rest. Close it with ${closing}.`,
  );
}

function parseItems(path: string, text: string): LedgerItem[] {
  const items: LedgerItem[] = [];
  /** The items that the current line may belong to, outermost first, each with a label that still lacks its value. */
  const parents: { item: LedgerItem; indent: number; awaited?: 'check' | 'evidence' }[] = [];
  for (const { line, indent, content } of proseOf(path, text)) {
    while ((parents.at(-1)?.indent ?? -1) >= indent) parents.pop();
    const unbulleted = content.replace(BULLET, '');
    const box = BOX.exec(unbulleted);
    const state = box ? STATES.get(box[1]?.toLowerCase() ?? '') : undefined;
    if (box && !state && unbulleted !== content && !/^[\p{L}\d]{2}$|^\^?\d$/u.test(box[1] ?? '')) {
      throw damaged(path, line, `[${box[1]}] is not a mark. Write [ ] for open, [x] for done or [~] for deferred.`);
    }
    const [before = '', ...labelled] = unbulleted.slice(state && box?.[0].length).split(LABEL);
    if (state) {
      const item = { state, text: withoutSeparator(before), line };
      items.push(item);
      parents.push({ item, indent });
    }
    const parent = parents.at(-1);
    if (!parent) continue;
    if (parent.awaited && before.trim()) parent.item[parent.awaited] ??= before.trim();
    for (let at = 0; at < labelled.length; at += 2) {
      const label = labelled[at]?.toLowerCase() === 'check' ? 'check' : 'evidence';
      const value = withoutSeparator(labelled[at + 1] ?? '');
      if (value) parent.item[label] = value;
      parent.awaited = value ? undefined : label;
    }
  }
  return items;
}

function listLedgersInFolder(folder: string): string[] {
  try {
    const entries = readdirSync(folder, { withFileTypes: true }).filter((entry) => !entry.isDirectory());
    return entries.flatMap(({ name }) => (FILE_NAME.test(name) ? join(folder, name) : [])).sort();
  } catch (error) {
    if (['ENOENT', 'ENOTDIR'].includes((error as NodeJS.ErrnoException).code ?? '')) return [];
    throw new UsageError(
      `Cannot look for a ledger in ${folder} (${getErrorMessage(error)}). Make it readable by this user.`,
    );
  }
}

/** From `directory` up to the repository's root, nearest first. Outside a repository, only in `directory` itself. */
export function listLedgerFiles(directory: string): string[] {
  const { key, root } = resolveWorkspace(resolve(directory));
  // A link into the middle of a repository has other parents than its target.
  const start = root === key && existsSync(directory) ? realpathSync.native(directory) : resolve(directory);
  const files: string[] = [];
  for (let at = start; ; at = dirname(at)) {
    files.push(...FOLDERS.flatMap((folder) => listLedgersInFolder(join(at, folder))));
    if (at === root || dirname(at) === at) return files;
  }
}

/** Throws a UsageError for a ledger that is damaged. */
export function readLedgers(directory: string): Ledger[] {
  return listLedgerFiles(directory).map((path) => {
    const items = parseItems(path, readTextFile(path));
    return { path, modifiedAt: Math.floor(statSync(path).mtimeMs), items };
  });
}

export function findLedgerProblems(ledgers: Ledger[]): string[] {
  return ledgers.flatMap(({ path, items }) =>
    items.flatMap(({ state, line, check, evidence }) => {
      if (state === 'open' && !check) {
        return `${path}:${line}: this open item has no check. Add "check:" and what will prove it.`;
      }
      if (state === 'done' && !evidence) {
        return `${path}:${line}: this closed item has no evidence. Add "evidence:" and what proved it, or reopen it.`;
      }
      return [];
    }),
  );
}
