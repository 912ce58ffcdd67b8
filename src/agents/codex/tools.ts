// Codex calls its tools directly or, in code mode, from a script. Under a model name that it does not know, it has
// no tool for edits, and takes a patch as a shell command.

import { joinPaths } from '../../core/workspace-paths.ts';
import { singleQuote } from '../../lib/shell-quote.ts';
import { PATCH_REJECTED, readPatchEdit } from '../shared/patch.ts';
import {
  type AgentToolSpec,
  type CompletedToolCall,
  EXIT_INTERRUPTED,
  EXIT_RUNNING,
  EXIT_UNREPORTED,
  type ShellOutcome,
  type ToolReport,
  toExit,
} from '../shared/tools.ts';
import { toNonEmptyString } from '../shared/traffic.ts';
import { type ScriptCall, traceScript } from './script.ts';
import { readScriptOutcomes } from './script-output.ts';

const NEVER_RAN =
  /^(?:exec command rejected|exec_command failed|failed to parse function arguments|unsupported (?:custom tool )?call|approval policy is|Command blocked by)/;
const HEADER =
  /^(?:(?:Chunk ID:|Wall time:|Process|Exit code:|Original token count:|Total output lines:) .*\n){1,6}Output:(?:\n|$)/;
const ABORTED = /^(?:Wall time: .{1,40}\n)?aborted(?: by user|$)/;
/** A command that is one patch and no more, which Codex applies itself. */
const PATCH_COMMAND = /^\s*(?:cd (["']?)([^"'\n&]{1,1000})\1 && )?apply_?patch <<\W{0,3}(\w+)\W?\n/;
const SCRIPT_HEADER =
  /^Script (completed|failed|terminated|running with cell ID (\S+))(?:\nWall time.*)?(?:\nOutput:\n?)?/;

function readShellOutcome({ result }: CompletedToolCall): ShellOutcome | undefined {
  if (ABORTED.test(result)) return { output: '', exit: EXIT_INTERRUPTED };
  const header = HEADER.exec(result)?.[0];
  if (!header) return undefined;
  const output = result.slice(header.length);
  const job = /^Process running with session ID (\d+)/m.exec(header)?.[1];
  if (job) return { output, exit: EXIT_RUNNING, job };
  if (output.startsWith('command timed out after')) return { output, exit: EXIT_INTERRUPTED };
  return { output, exit: toExit(/^(?:Process exited with code|Exit code:) (-?\d+)/m.exec(header)?.[1]) };
}

function readCommandLine({ cmd, command }: CompletedToolCall['input']): string {
  if (!Array.isArray(command)) return toNonEmptyString(cmd) ?? toNonEmptyString(command) ?? '';
  if (command.length === 3 && /^-l?c$/.test(String(command[1]))) return String(command[2]);
  return command.map((word) => String(word).replace(/^.*[^\w./=:-].*$/s, singleQuote)).join(' ');
}

function reportCommand(input: CompletedToolCall['input'], { output, exit, job }: ShellOutcome): ToolReport[] {
  const command = readCommandLine(input);
  const cwd = toNonEmptyString(input.workdir);
  const [, , directory = '', delimiter] = PATCH_COMMAND.exec(command) ?? [];
  const lines = command.trimEnd().split('\n');
  if (delimiter && lines.indexOf(delimiter) === lines.length - 1)
    return [readPatchEdit(command, joinPaths(cwd, directory))];
  return [{ kind: 'shell', command, cwd, output, exit, job }];
}

function reportPoll({ session_id, chars }: CompletedToolCall['input'], { output, exit }: ShellOutcome): ToolReport[] {
  // The exit code of a program that was told to stop says nothing of its work.
  const wasSentInput = toNonEmptyString(chars)?.trim() && exit.kind === 'code';
  return [{ kind: 'update', job: String(session_id), output, exit: wasSentInput ? EXIT_INTERRUPTED : exit }];
}

function parseScriptOutput({ result, parts = [result] }: CompletedToolCall): {
  status?: string;
  cell?: string;
  printed: string[];
} {
  const [first = '', ...rest] = parts;
  const [header = '', status, cell] = SCRIPT_HEADER.exec(first) ?? [];
  return { status, cell, printed: first.length > header.length ? [first.slice(header.length), ...rest] : rest };
}

function isPatch({ tool, input }: ScriptCall): boolean {
  return tool === 'apply_patch' || readCommandLine(input).includes('*** Begin Patch');
}

function reportScript(call: CompletedToolCall): ToolReport[] {
  const { status, cell, printed } = parseScriptOutput(call);
  const error = status === 'failed' ? printed.pop()?.replace(/^Script error:\n/, '') : undefined;
  const { parsed, calls, prints } = traceScript(String(call.input.input));
  if (!parsed && error?.startsWith('SyntaxError')) return [];

  // An error does not name the call that raised it. The call is known only if no other could have.
  const suspects = PATCH_REJECTED.test(error ?? '') ? calls.filter(isPatch) : NEVER_RAN.test(error ?? '') ? calls : [];
  const [refused] = suspects.length === 1 ? suspects : [];
  const stoppedAt = refused ? calls.indexOf(refused) : calls.length;
  const outcomes = readScriptOutcomes(prints.slice(0, refused?.printsBefore), printed);
  const unfinished = cell
    ? EXIT_RUNNING
    : status === 'terminated' || ABORTED.test(call.result)
      ? EXIT_INTERRUPTED
      : undefined;

  return calls.flatMap(({ tool, input, isDynamic, overlaps }, index) => {
    if (index === stoppedAt || (index > stoppedAt && !overlaps)) return [];
    const found = isDynamic || cell ? undefined : outcomes.get(index);
    const outcome =
      found && !(unfinished && found.exit === EXIT_UNREPORTED)
        ? found
        : { output: '', exit: unfinished ?? EXIT_UNREPORTED };
    if (tool === 'write_stdin') return reportPoll(input, outcome);
    const reports = tool === 'apply_patch' ? [readPatchEdit(String(input.input))] : reportCommand(input, outcome);
    return reports.map((report) => ({ ...report, overlaps }));
  });
}

function readToolCall(call: CompletedToolCall): ToolReport[] | undefined {
  const { name, input, result } = call;
  const isScript = name === 'exec' && toNonEmptyString(input.input);
  if (!isScript && !['exec_command', 'write_stdin', 'shell', 'shell_command'].includes(name)) return undefined;
  if (NEVER_RAN.test(result) || PATCH_REJECTED.test(result)) return [];
  if (isScript) return reportScript(call);
  const found = readShellOutcome(call);
  if (name === 'write_stdin') return found ? reportPoll(input, found) : [];
  return reportCommand(input, found ?? { output: result, exit: EXIT_UNREPORTED });
}

export const codexTools: AgentToolSpec = {
  patch: ['apply_patch'],
  neverRan: NEVER_RAN,
  shell: { tools: [], readOutcome: readShellOutcome },
  readCustomTool: readToolCall,
  isConcurrent: ({ name }) => name !== 'apply_patch',
  pauses: {
    readPauseId: (call) => (call.name === 'exec' ? parseScriptOutput(call).cell : undefined),
    readAwaitedId: (call) =>
      call.name === 'wait' && parseScriptOutput(call).status ? String(call.input.cell_id) : undefined,
    resume(paused, wait) {
      const { status, printed } = parseScriptOutput(wait);
      const parts = [`Script ${status}`, ...parseScriptOutput(paused).printed, ...printed];
      return { ...paused, result: wait.result, parts };
    },
  },
};
