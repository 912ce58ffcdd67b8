import { toBold, toPrintable } from './output.ts';

/** A wider cell is printed whole, but does not widen its column for every other row. */
const MAX_COLUMN_WIDTH = 60;

/** The number of terminal columns that printable text takes. */
function measureWidth(text: string): number {
  if (/^[ -~]*$/.test(text)) return text.length;
  // Loading string-width takes 35 ms, which most tables can do without. The bundler turns this `require` into a lazy load.
  return (require('string-width') as typeof import('string-width')).default(text);
}

/** Rows as lines, with their cells in columns. The columns whose indexes are in `right` are aligned to the right. */
export function alignColumns(rows: string[][], right: number[] = []): string[] {
  const cells = rows.map((row) => row.map(toPrintable));
  const widths: number[] = [];
  for (const row of cells) {
    row.forEach((cell, column) => {
      widths[column] = Math.max(widths[column] ?? 0, Math.min(measureWidth(cell), MAX_COLUMN_WIDTH));
    });
  }
  function pad(cell: string, column: number): string {
    const spaces = ' '.repeat(Math.max(0, (widths[column] ?? 0) - measureWidth(cell)));
    return right.includes(column) ? spaces + cell : cell + spaces;
  }
  return cells.map((row) => row.map(pad).join('  ').trimEnd());
}

/** As `alignColumns`, where the first row is the heading. */
export function formatTable(rows: string[][], right?: number[]): string[] {
  return alignColumns(rows, right).map((line, index) => (index === 0 ? toBold(line) : line));
}
