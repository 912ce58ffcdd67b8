import { stringify } from 'csv-stringify/sync';
import { NO_USAGE, type Usage } from '../../../core/record.ts';
import { toPrintable } from '../../output.ts';

/** A string stays text in a spreadsheet. A `time` is one that we wrote, which may become a date there. */
export type CsvCell = string | number | null | { time: string };

export const USAGE_COLUMNS = Object.keys(NO_USAGE) as (keyof Usage)[];

export function toUsageCells(usage: Usage): CsvCell[] {
  return USAGE_COLUMNS.map((kind) => usage[kind]);
}

/** Formulas, numbers and dates start in too many ways to list, so this lists the harmless starts. */
const WORD_OR_PATH = /^[\p{L}/]/u;
const MONTH =
  'jan|january|feb|february|mar|march|apr|april|may|june?|july?|aug|august|sept?|oct|nov|dec|(sept|nov|dec)ember|october';
const WORD_WITH_A_VALUE = new RegExp(`^((true|false)\\s*$|(${MONTH})[\\s.,/-]*\\d)`, 'i');

function toTextCell(name: string): string {
  const text = toPrintable(name);
  return text === '' || (WORD_OR_PATH.test(text) && !WORD_WITH_A_VALUE.test(text)) ? text : `'${text}`;
}

export function printCsv(columns: string[], rows: CsvCell[][]): void {
  const cast = { string: toTextCell, object: (cell: Record<string, unknown>) => String(cell.time) };
  // Text is always quoted, so that a semicolon in it starts no cell where that is the separator.
  process.stdout.write(stringify([columns]) + stringify(rows, { cast, quoted_string: true }));
}
