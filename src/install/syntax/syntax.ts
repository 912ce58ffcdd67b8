import type { SettingPath } from '../../agents/shared/install.ts';
import type { JsonObject } from '../../lib/json.ts';

/** Replaces the text from `start` up to `end`. */
export interface Splice {
  start: number;
  end: number;
  text: string;
}

/** Edits one kind of settings file, and touches no character that it need not. Splices apply in their order. */
export interface SettingsSyntax {
  /** Throws a UsageError that names the file and the line, and quotes nothing: the text may hold a key. */
  read(text: string, file: string): JsonObject;
  /** Makes any missing parents. The index after a list's last item appends. */
  set(text: string, path: SettingPath, value: unknown): Splice[];
  remove(text: string, path: SettingPath): Splice[];
}

export function applySplices(text: string, splices: Splice[]): string {
  return splices.reduce((result, { start, end, text }) => result.slice(0, start) + text + result.slice(end), text);
}

export function nestValue(path: SettingPath, value: unknown): unknown {
  return path.reduceRight((inner, step) => (typeof step === 'number' ? [inner] : { [step]: inner }), value);
}

export function toInsertion(at: number, text: string): Splice {
  return { start: at, end: at, text };
}

export function toDeletion(start: number, end: number): Splice {
  return { start, end, text: '' };
}

export function detectLineEnding(text: string): string {
  return /\r\n|\n|\r/.exec(text)?.[0] ?? '\n';
}

export function findLineStart(text: string, offset: number): number {
  const before = text.slice(0, offset);
  return Math.max(before.lastIndexOf('\n'), before.lastIndexOf('\r')) + 1;
}

/** The start of the line after the one that holds `offset`, or the end of the text. */
export function findNextLine(text: string, offset: number): number {
  const found = text.indexOf('\n', offset);
  return found === -1 ? text.length : found + 1;
}

/** Inserts whole lines at the start of a line, or at the end of a text whose last line may be unfinished. */
export function insertLines(text: string, at: number, lines: string[]): Splice {
  const unfinished = at > 0 && text[at - 1] !== '\n';
  return toInsertion(at, [...(unfinished ? [''] : []), ...lines, ''].join(detectLineEnding(text)));
}
