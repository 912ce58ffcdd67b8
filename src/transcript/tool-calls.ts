// Reads the edits and commands of one tool call, with the tool spec of the agent that made it.

import { AGENTS, isPlanFile } from '../agents/index.ts';
import { PATCH_REJECTED, readPatchEdit } from '../agents/shared/patch.ts';
import {
  type AgentToolSpec,
  type CompletedToolCall,
  EXIT_UNREPORTED,
  type ShellOutcome,
  type ToolReport,
} from '../agents/shared/tools.ts';
import { type KnownClient, toNonEmptyString } from '../agents/shared/traffic.ts';
import { listBlockTexts, type ToolResultBlock, type ToolUseBlock } from '../core/hub.ts';
import type { ToolEffect, WorkspaceLocation } from '../core/tool-effect.ts';
import { toWorkspacePath } from '../core/workspace-paths.ts';
import { isObject, parseObject } from '../lib/json.ts';
import { looksLikeEdit, looksLikeShell, UNLISTED_TOOLS } from './unlisted-tools.ts';

const PATH_FIELDS = ['file_path', 'filePath', 'filepath', 'path', 'notebook_path', 'target_file'];
const FAILED =
  /^(?:error\b|failed\b|could not\b|cannot\b|unable to\b|permission denied|(?:EACCES|ENOENT|EISDIR|EPERM|EROFS):)/i;
const PARTLY_WRITTEN = /\b(?:ENOSPC|EDQUOT|EFBIG|EIO|no space left|partially|timed out|aborted)\b/i;

/** The calls of an unknown agent are read with the specs of all the known ones. */
export function selectToolSpecs(agent: KnownClient | undefined): AgentToolSpec[] {
  return (agent ? [agent] : AGENTS).map(({ traffic }) => traffic.tools);
}

export function toCompletedCall(
  { name, input }: ToolUseBlock,
  { content, is_error }: ToolResultBlock,
): CompletedToolCall {
  const parts = listBlockTexts(content);
  return { name, input: isObject(input) ? input : {}, result: parts.join('\n'), parts, failed: is_error === true };
}

function unwrapCall(call: CompletedToolCall, specs: AgentToolSpec[]): CompletedToolCall {
  if (!specs.some(({ wrapper }) => wrapper === call.name)) return call;
  const { name, arguments: given } = call.input;
  return { ...call, name: String(name), input: isObject(given) ? given : (parseObject(String(given)) ?? {}) };
}

/** Only the first line is trusted, since the rest of a result may quote a file or a command's output. */
export function readStatusLine({ result }: CompletedToolCall): string {
  return result.slice(0, 1000).trimStart().split('\n', 1).join();
}

function wasNeverRun(call: CompletedToolCall, specs: AgentToolSpec[]): boolean {
  return specs.some(({ neverRan }) => neverRan?.test(readStatusLine(call)));
}

function readEdits(call: CompletedToolCall, specs: AgentToolSpec[]): ToolEffect[] {
  const status = readStatusLine(call);
  if (wasNeverRun(call, specs)) return [];
  if (specs.some(({ patch }) => patch?.includes(call.name))) {
    return PATCH_REJECTED.test(status)
      ? []
      : [readPatchEdit(Object.values(call.input).filter(toNonEmptyString).join('\n'))];
  }
  const paths = PATH_FIELDS.flatMap((field) => toNonEmptyString(call.input[field]) ?? []);
  const failed = call.failed || FAILED.test(status) || specs.some(({ rejected }) => rejected?.test(status));
  return paths.length === 0 || (failed && !PARTLY_WRITTEN.test(status)) ? [] : [{ kind: 'edit', paths }];
}

function readShellOutcome(call: CompletedToolCall, specs: AgentToolSpec[]): ShellOutcome | undefined {
  const outcomes = specs.flatMap(({ shell }) => shell.readOutcome(call) ?? []);
  const stated = outcomes.find(({ implied, exit }) => !implied && exit.kind !== 'unreported');
  if (stated) return stated;
  if (wasNeverRun(call, specs)) return undefined;
  // With an unknown agent, the absence of an exit code does not imply success.
  if (specs.length > 1) return { output: call.result, exit: EXIT_UNREPORTED };
  return outcomes[0] ?? (call.failed ? undefined : { output: call.result, exit: EXIT_UNREPORTED });
}

function readCommands(call: CompletedToolCall, specs: AgentToolSpec[]): ToolReport[] {
  const command = toNonEmptyString(call.input.command);
  const outcome = command && readShellOutcome(call, specs);
  if (!command || !outcome) return [];
  const [cwd] = specs.flatMap(
    ({ shell }) => (shell.directoryParameter && toNonEmptyString(call.input[shell.directoryParameter])) || [],
  );
  return [{ kind: 'shell', command, cwd, output: outcome.output, exit: outcome.exit, job: outcome.job }];
}

/** What one call did, in order. */
export function readToolReports(given: CompletedToolCall, specs: AgentToolSpec[]): ToolReport[] {
  const unwrapped = unwrapCall(given, specs);
  const call = (specs.length === 1 && specs[0]?.normalizeCall?.(unwrapped)) || unwrapped;
  for (const { readCustomTool } of specs) {
    const reports = readCustomTool?.(call);
    if (reports) return reports;
  }
  // An unknown agent's tools can be told only by their names and parameters. One may share its name with a listed tool
  // and not its format.
  const isUnknown = specs.length > 1;
  const formats = isUnknown ? [...specs, UNLISTED_TOOLS] : specs;
  const runs = specs.some(({ shell }) => shell.tools.includes(call.name));
  if (runs || (isUnknown && looksLikeShell(call))) return readCommands(call, formats);
  const edits = specs.some(({ edit, patch }) => edit?.includes(call.name) || patch?.includes(call.name));
  return edits || (isUnknown && looksLikeEdit(call)) ? readEdits(call, formats) : [];
}

/** What one call of the agent with this name did, given its result as the model would see it. */
export function readToolEffects(agentName: string | undefined, call: CompletedToolCall): ToolEffect[] {
  const specs = selectToolSpecs(AGENTS.find(({ name }) => name === agentName));
  return readToolReports(call, specs).filter((report) => report.kind !== 'update');
}

/** The workspace files that a call edited. An edit that names no file counts as `.`, the whole workspace. */
export function listEditedFiles(
  call: CompletedToolCall,
  specs: AgentToolSpec[],
  location: WorkspaceLocation,
): string[] {
  return readToolReports(call, specs)
    .flatMap((report) => (report.kind !== 'edit' ? [] : report.paths.length > 0 ? report.paths : ['.']))
    .flatMap((path) => toWorkspacePath(path, location) ?? [])
    .filter((path) => !isPlanFile(path));
}
