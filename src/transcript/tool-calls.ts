// What a tool call did, by the habits of the agent that made it.

import { AGENTS, isPlanFile } from '../agents/index.ts';
import { PATCH_REJECTED, readPatchEdit } from '../agents/shared/patch.ts';
import {
  type AgentToolSpec,
  type CompletedToolCall,
  EXIT_UNKNOWN,
  type ShellOutcome,
  type ToolReport,
} from '../agents/shared/tools.ts';
import { type TrafficSpec, toNonEmptyString } from '../agents/shared/traffic.ts';
import { listBlockTexts, type ToolResultBlock, type ToolUseBlock } from '../core/hub.ts';
import type { ToolEffect, WorkspaceLocation } from '../core/tool-effect.ts';
import { toWorkspacePath } from '../core/workspace-paths.ts';
import { isObject, parseObject } from '../lib/json.ts';

const PATH_FIELDS = ['file_path', 'filePath', 'path', 'notebook_path'];
const FAILED =
  /^(?:error\b|failed\b|could not\b|cannot\b|unable to\b|permission denied|(?:EACCES|ENOENT|EISDIR|EPERM|EROFS):)/i;
const PARTLY_WRITTEN = /\b(?:ENOSPC|EDQUOT|EFBIG|EIO|no space left|partially|timed out|aborted)\b/i;

/** An agent that we do not know is read by the habits of all those that we do. */
export function selectToolSpecs(sender: TrafficSpec | undefined): AgentToolSpec[] {
  return (sender ? [sender] : AGENTS).map(({ tools }) => tools);
}

export function toCompletedCall(
  { name, input }: ToolUseBlock,
  { content, is_error }: ToolResultBlock,
): CompletedToolCall {
  const parts = listBlockTexts(content);
  return { name, input: isObject(input) ? input : {}, result: parts.join('\n'), parts, failed: is_error === true };
}

function unwrapCall(call: CompletedToolCall, habits: AgentToolSpec[]): CompletedToolCall {
  if (!habits.some(({ wrapper }) => wrapper === call.name)) return call;
  const { name, arguments: given } = call.input;
  return { ...call, name: String(name), input: isObject(given) ? given : (parseObject(String(given)) ?? {}) };
}

/** The rest of a result may quote the file or the command's output. */
function readStatusLine({ result }: CompletedToolCall): string {
  return result.slice(0, 1000).trimStart().split('\n', 1).join();
}

function wasNeverRun(call: CompletedToolCall, habits: AgentToolSpec[]): boolean {
  return habits.some(({ neverRan }) => neverRan?.test(readStatusLine(call)));
}

function readEdits(call: CompletedToolCall, habits: AgentToolSpec[]): ToolEffect[] {
  const verdict = readStatusLine(call);
  if (wasNeverRun(call, habits)) return [];
  if (habits.some(({ patch }) => patch?.includes(call.name))) {
    return PATCH_REJECTED.test(verdict)
      ? []
      : [readPatchEdit(Object.values(call.input).filter(toNonEmptyString).join('\n'))];
  }
  const paths = PATH_FIELDS.flatMap((field) => toNonEmptyString(call.input[field]) ?? []);
  const failed = call.failed || FAILED.test(verdict) || habits.some(({ rejected }) => rejected?.test(verdict));
  return paths.length === 0 || (failed && !PARTLY_WRITTEN.test(verdict)) ? [] : [{ kind: 'edit', paths }];
}

function readShellOutcome(call: CompletedToolCall, habits: AgentToolSpec[]): ShellOutcome | undefined {
  const endings = habits.flatMap(({ shell }) => shell.ending(call) ?? []);
  const stated = endings.find(({ implied, exit }) => !implied && exit.kind !== 'untold');
  if (stated) return stated;
  if (wasNeverRun(call, habits)) return undefined;
  // Silence means success only from an agent that is known to speak of failure.
  if (habits.length > 1) return { output: call.result, exit: EXIT_UNKNOWN };
  return endings[0] ?? (call.failed ? undefined : { output: call.result, exit: EXIT_UNKNOWN });
}

function readCommands(call: CompletedToolCall, habits: AgentToolSpec[]): ToolReport[] {
  const command = toNonEmptyString(call.input.command);
  const ending = command && readShellOutcome(call, habits);
  if (!command || !ending) return [];
  const [cwd] = habits.flatMap(({ shell }) => (shell.directory && toNonEmptyString(call.input[shell.directory])) || []);
  return [{ kind: 'shell', command, cwd, output: ending.output, exit: ending.exit, job: ending.job }];
}

/** In the order in which things were done. */
export function readToolReports(given: CompletedToolCall, habits: AgentToolSpec[]): ToolReport[] {
  const call = unwrapCall(given, habits);
  for (const { read } of habits) {
    const reports = read?.(call);
    if (reports) return reports;
  }
  if (habits.some(({ shell }) => shell.tools.includes(call.name))) return readCommands(call, habits);
  const edits = habits.some(({ edit, patch }) => edit?.includes(call.name) || patch?.includes(call.name));
  return edits ? readEdits(call, habits) : [];
}

/** What one call of the agent with this name did, given its result as the model would see it. */
export function readToolActions(agentName: string | undefined, call: CompletedToolCall): ToolEffect[] {
  const habits = selectToolSpecs(AGENTS.find(({ name }) => name === agentName));
  return readToolReports(call, habits).filter((report) => report.kind !== 'news');
}

/** The files of the workspace that a call's edits have changed. An edit that names none stands for the whole. */
export function listEditedFiles(call: CompletedToolCall, habits: AgentToolSpec[], site: WorkspaceLocation): string[] {
  return readToolReports(call, habits)
    .flatMap((report) => (report.kind !== 'edit' ? [] : report.paths.length > 0 ? report.paths : ['.']))
    .flatMap((path) => toWorkspacePath(path, site) ?? [])
    .filter((path) => !isPlanFile(path));
}
