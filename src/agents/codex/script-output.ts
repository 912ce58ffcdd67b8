// Finds the results of a code-mode script's commands in what it printed.
import { measureJson, parseObject } from '../../lib/json.ts';
import { EXIT_RUNNING, EXIT_UNREPORTED, type ShellOutcome, toExit } from '../shared/tools.ts';
import { PLACEHOLDER } from './script.ts';

/** A script prints a few fields of a result. A larger object is data, and is not worth parsing. */
const MAX_FIELDS = 1000;

// Matches a result printed as JSON. Output inside a result cannot imitate one, since its quotes are escaped.
const RESULT = /"chunk_id": ?"\w*",((?:\s*"\w+": ?[\d.e-]+,){1,6})\s*"output": ?"/g;

/** The JSON string that opens the text, after its first quote. Truncation may have broken it anywhere. */
function readJsonString(text: string): string {
  const escaped = text
    .replace(/\\[\\"]/g, (pair) => (pair === '\\"' ? '\\u0022' : '\\u005c'))
    .split('"', 1)
    .join();
  return escaped.replace(/\\(?:u([\da-f]{4})|(.))/g, (_, hex, letter) =>
    hex ? String.fromCharCode(Number.parseInt(hex, 16)) : letter === 'n' ? '\n' : letter === 'r' ? '\r' : '\t',
  );
}

function parseWholeResults(text: string): ShellOutcome[] {
  return [...text.matchAll(RESULT)].map(({ 0: head, 1: fields = '', index }, position, all) => {
    const output = readJsonString(text.slice(index + head.length, all[position + 1]?.index));
    const job = /"session_id": ?(\d+)/.exec(fields)?.[1];
    return job
      ? { output, exit: EXIT_RUNNING, job }
      : { output, exit: toExit(/"exit_code": ?(-?\d+)/.exec(fields)?.[1]) };
  });
}

/** An exit code is read only if the script's literal text fixes its position, counted from the start or the end. */
function readExitCode(text: string, print: string, placeholder: string): string | undefined {
  const [before = '', after = ''] = print.split(placeholder);
  if (!before.includes('\0') && text.startsWith(before) && !/^[\d\0]/.test(after)) {
    return /^-?\d+/.exec(text.slice(before.length))?.[0];
  }
  if (after.includes('\0') || !text.endsWith(after) || /[\d\0]$/.test(before)) return undefined;
  return /-?\d+$/.exec(text.slice(0, text.length - after.length).slice(-12))?.[0];
}

/** What the output of one `text()` says about each call, by the call's number. */
function readPrint(print: string, text: string): [number, Partial<ShellOutcome>][] {
  const placeholders = [...print.matchAll(PLACEHOLDER)].map(([placeholder, call, field]) => ({
    placeholder,
    call: Number(call),
    field,
  }));
  if (placeholders.every(({ call, field }) => call >= 0 && !field)) {
    const results = parseWholeResults(text);
    return results.length === placeholders.length
      ? placeholders.map(({ call }, index) => [call, results[index] ?? {}])
      : [];
  }
  const isSingleCall = placeholders.every(({ call }) => call === placeholders[0]?.call);
  return placeholders.slice(0, 10).flatMap(({ placeholder, call, field }): [number, Partial<ShellOutcome>][] => {
    const code = field === 'exit_code' ? readExitCode(text, print, placeholder) : undefined;
    if (code) return [[call, { exit: toExit(code) }]];
    if (field !== 'output' || !isSingleCall) return [];
    const fields = print.startsWith('{') && measureJson(text).values <= MAX_FIELDS ? parseObject(text) : undefined;
    return [[call, { output: fields ? Object.values(fields).join('\n') : text }]];
  });
}

/** Each print is a part of the result, unless some did not happen or truncation has merged them. */
export function readScriptOutcomes(prints: string[], printed: string[]): Map<number, ShellOutcome> {
  const parts =
    prints.length === printed.length
      ? prints.flatMap((print, index) => readPrint(print, printed[index] ?? ''))
      : readPrint(prints.join('\n'), printed.join('\n')).filter(([, { output }]) => output !== undefined);

  const outcomes = new Map<number, ShellOutcome>();
  for (const [call, part] of parts)
    outcomes.set(call, { output: '', exit: EXIT_UNREPORTED, ...outcomes.get(call), ...part });
  return outcomes;
}
