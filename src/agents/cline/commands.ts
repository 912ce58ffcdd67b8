// Reads `run_commands`, which starts several commands at once and answers with a JSON list of their results.
import type { ShellExit } from '../../core/tool-effect.ts';
import { isObject, type JsonObject, parseObject } from '../../lib/json.ts';
import {
  type CompletedToolCall,
  EXIT_INTERRUPTED,
  EXIT_RUNNING,
  EXIT_UNREPORTED,
  type ToolReport,
  toExit,
} from '../shared/tools.ts';
import { toNonEmptyString } from '../shared/traffic.ts';

const SHORTENED = / \.\.\. \[command truncated: (\d+) more chars;[^\]]*\]$/;
const STATUS_LINE = /^\[Command (?:exited with code|terminated by signal|is still running)[^\n]*\]\n?/;

/** A command is a line for the shell, or a program with its arguments. Cline names the second kind like this. */
function toCommandLine(command: unknown): string[] {
  if (!isObject(command)) return typeof command === 'string' ? [command] : [];
  const args = Array.isArray(command.args) ? command.args.map(String) : [];
  return [[command.command, ...args.map((arg) => (/[\s"]/.test(arg) ? JSON.stringify(arg) : arg))].join(' ')];
}

function readExit({ success, error }: JsonObject, output: string): ShellExit {
  if (success === true) return output.startsWith('[Command is still running.') ? EXIT_RUNNING : toExit(0);
  const code = /^Command exited with code (\d+)/.exec(String(error))?.[1];
  return code ? toExit(code) : EXIT_INTERRUPTED;
}

/**
 * Cline joins the lines of a here-document that were given as separate commands, so the results do not pair up with
 * the input. Each names its command instead, and the rest of a long one is looked up in the input.
 */
function listCommands(results: JsonObject[], given: string): string[] {
  let position = 0;
  return results.map(({ query }) => {
    const named = toNonEmptyString(query) ?? '';
    const cut = SHORTENED.exec(named);
    const opening = named.slice(0, cut?.index);
    const start = given.indexOf(opening, position);
    if (start < 0) return named;
    position = start + opening.length + Number(cut?.[1] ?? 0);
    return given.slice(start, position);
  });
}

export function readRunCommands({ input, result }: CompletedToolCall): ToolReport[] {
  const given = [input.commands ?? input.cmd ?? input].flat().flatMap(toCommandLine);
  const answer = parseObject(`{"results":${result}}`)?.results;
  // An object in place of the list says why the call was not run.
  if (isObject(answer)) return [];
  if (!Array.isArray(answer)) {
    return given.map((command) => ({ kind: 'shell', command, output: '', exit: EXIT_UNREPORTED, overlaps: true }));
  }
  const results = answer.filter(isObject);
  const commands = listCommands(results, given.join('\n'));
  return results.map((entry, index) => {
    const output = toNonEmptyString(entry.result) ?? '';
    const outcome = { output: output.replace(STATUS_LINE, ''), exit: readExit(entry, output) };
    return { kind: 'shell', command: commands[index] ?? '', ...outcome, overlaps: index > 0 };
  });
}
