import { styleText } from 'node:util';

export interface GlobalOptions {
  config?: string;
}

export interface ReportOptions extends GlobalOptions {
  json?: boolean;
  jsonV1?: boolean;
}

/** Text from a client or an upstream, without anything that could move a terminal's cursor or reorder a line. */
export function toPrintable(text: string): string {
  return text.replace(/[\t\n\u2028\u2029]/g, ' ').replace(/[\p{Cc}\p{Bidi_Control}]/gu, '');
}

export function toBold(text: string): string {
  const { stdout, env } = process;
  return stdout.isTTY && !env.NO_COLOR && env.TERM !== 'dumb' ? styleText('bold', text) : text;
}

export function print(lines: string[]): void {
  process.stdout.write(`${lines.join('\n')}\n`);
}

/** Prints one line on standard error. */
export function printMessage(text: string): void {
  process.stderr.write(`tiergate: ${toPrintable(text)}\n`);
}

/** As `printMessage`, but keeps line breaks. */
export function printMultilineMessage(text: string): void {
  process.stderr.write(`tiergate: ${text.split('\n').map(toPrintable).join('\n')}\n`);
}

/** Prints `data` in the JSON form that was asked for, or else the lines that `describe` gives. */
export function printReport(command: string, data: unknown, options: ReportOptions, describe: () => string[]): void {
  const value = options.jsonV1 ? { schemaVersion: 1, command, data } : data;
  print(options.json || options.jsonV1 ? [JSON.stringify(value, null, 2)] : describe());
}

/** Formats instants as `2026-12-01 09:00:00` in one time zone. */
export function createTimeFormatter(timeZone: string): (instant: string) => string {
  const format = new Intl.DateTimeFormat('sv-SE', { timeZone, dateStyle: 'short', timeStyle: 'medium' });
  return (instant) => format.format(new Date(instant));
}
