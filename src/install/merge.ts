// Puts entries into the text of a settings file, and takes them out again.
import { isDeepStrictEqual } from 'node:util';
import type { SettingEntry, SettingPath, SettingsFormat } from '../agents/shared/install.ts';
import { UsageError } from '../lib/errors.ts';
import { digest } from '../lib/hash.ts';
import { isObject, type JsonObject } from '../lib/json.ts';
import { dotenv } from './syntax/dotenv.ts';
import { json } from './syntax/json.ts';
import { applySplices, type SettingsSyntax, type Splice } from './syntax/syntax.ts';
import { toml } from './syntax/toml.ts';
import { yaml } from './syntax/yaml.ts';

const SYNTAXES: Record<SettingsFormat, SettingsSyntax> = { json, toml, yaml, dotenv };
const BYTE_ORDER_MARK = '\ufeff';

export interface AppliedEntry extends SettingEntry {
  /** How many keys of `at` existed before. The objects and lists below them were created by us. */
  found: number;
  replaced?: unknown;
}

/** All that is needed to undo a merge. It contains none of the file's other text, which may include API keys. */
export interface MergeRecord {
  placed: AppliedEntry[];
  /** The digest of the text after the merge. `undo` applies only to that exact text, and restores it byte for byte. */
  digest: string;
  undo: Splice[];
}

export interface SettingsText {
  path: string;
  format: SettingsFormat;
  text: string;
}

/** Opens a settings text for editing, and records how to undo each edit. */
function openDocument({ path: file, format, text: whole }: SettingsText) {
  const syntax = SYNTAXES[format];
  const mark = whole.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK : '';
  let text = whole.slice(mark.length);
  let values = syntax.read(text, file);
  const undo: Splice[] = [];

  function apply(path: SettingPath, splices: Splice[]): void {
    for (const splice of splices) {
      const start = mark.length + splice.start;
      undo.unshift({ start, end: start + splice.text.length, text: text.slice(splice.start, splice.end) });
      text = applySplices(text, [splice]);
    }
    try {
      values = syntax.read(text, file);
    } catch {
      const name = path.slice(0, -1).join('.');
      throw new UsageError(
        `${file}: ${name} is written in a form that cannot be extended. Give it a table of its own.`,
      );
    }
  }

  return {
    undo,
    text: () => mark + text,
    get: (path: SettingPath) => path.reduce(readChild, values),
    set: (path: SettingPath, value: unknown) => apply(path, syntax.set(text, path, value)),
    remove: (path: SettingPath) => apply(path, syntax.remove(text, path)),
  };
}

type SettingsDocument = ReturnType<typeof openDocument>;

function readChild(parent: unknown, step: SettingPath[number]): unknown {
  const holds = typeof parent === 'object' && parent !== null && Object.hasOwn(parent, step);
  return holds ? (parent as JsonObject)[step] : undefined;
}

function isEmpty(value: unknown): boolean {
  return typeof value === 'object' && value !== null && Object.keys(value).length === 0;
}

/** The path to the part of `value` that has these fields, or that contains nothing but such a part. */
function findPathToFields(fields: JsonObject, value: unknown): SettingPath | undefined {
  if (!isObject(value)) return undefined;
  if (Object.entries(fields).every(([key, field]) => isDeepStrictEqual(value[key], field))) return [];
  for (const [key, list] of Object.entries(value)) {
    if (!Array.isArray(list)) continue;
    const index = list.findIndex((item) => findPathToFields(fields, item)?.length === 0);
    if (index !== -1) return list.length === 1 ? [] : [key, index];
  }
  return undefined;
}

/** Where an entry's value is now, if it is there. */
function locate(document: SettingsDocument, { how, at, value, knownBy }: SettingEntry): SettingPath | undefined {
  const existing = document.get(at);
  const places = how === 'add' ? (Array.isArray(existing) ? existing : []).map((_, index) => [...at, index]) : [at];
  for (const place of places.reverse()) {
    const candidate = document.get(place);
    const inside = isDeepStrictEqual(candidate, value) ? [] : knownBy && findPathToFields(knownBy, candidate);
    if (inside) return [...place, ...inside];
  }
  return undefined;
}

export function findMissingEntries(source: SettingsText, entries: SettingEntry[]): SettingEntry[] {
  const document = openDocument(source);
  return entries.filter((entry) => !locate(document, entry));
}

/** How many keys of the entry's path exist. Throws if one has a value of a type that the agent would not accept. */
function measureExistingDepth(document: SettingsDocument, { how, at }: SettingEntry, file: string): number {
  for (let depth = 1; depth <= at.length; depth++) {
    const value = document.get(at.slice(0, depth));
    if (value === undefined) return depth - 1;
    const isLast = depth === at.length;
    if (isLast ? how === 'add' && !Array.isArray(value) : !isObject(value)) {
      const name = at.slice(0, depth).join('.');
      throw new UsageError(`${file}: ${name} is not ${isLast ? 'a list' : 'an object'}. Fix it and run again.`);
    }
  }
  return at.length;
}

/** An entry that the file already has is not recorded, so uninstalling never removes it. */
export function merge(
  source: SettingsText,
  entries: SettingEntry[],
): MergeRecord & { text: string; skipped: SettingEntry[] } {
  const document = openDocument(source);
  const placed: AppliedEntry[] = [];
  const skipped: SettingEntry[] = [];
  for (const entry of entries) {
    if (locate(document, entry)) continue;
    const found = measureExistingDepth(document, entry, source.path);
    const existing = document.get(entry.at);
    if (entry.how === 'add') {
      document.set([...entry.at, Array.isArray(existing) ? existing.length : 0], entry.value);
      placed.push({ ...entry, found });
    } else if (entry.how === 'offer' && existing !== undefined) {
      skipped.push(entry);
    } else {
      document.set(entry.at, entry.value);
      placed.push({ ...entry, found, ...(existing !== undefined && { replaced: existing }) });
    }
  }
  return { text: document.text(), digest: digest(document.text()), undo: document.undo, placed, skipped };
}

/** A value that the user has since changed is theirs, and stays. */
export function unmerge(source: SettingsText, earlier: MergeRecord): { text: string; removedEntries: AppliedEntry[] } {
  if (digest(source.text) === earlier.digest)
    return { text: applySplices(source.text, earlier.undo), removedEntries: earlier.placed };
  const document = openDocument(source);
  const removedEntries: AppliedEntry[] = [];
  for (const entry of earlier.placed.toReversed()) {
    if (entry.isRequired) continue;
    const path = locate(document, entry);
    if (path) removedEntries.unshift(entry);
    if (path && 'replaced' in entry) document.set(path, entry.replaced);
    else if (path) document.remove(path);
    for (let depth = entry.at.length; depth > entry.found; depth--) {
      const parent = entry.at.slice(0, depth);
      if (isEmpty(document.get(parent))) document.remove(parent);
    }
  }
  return { text: document.text(), removedEntries };
}
