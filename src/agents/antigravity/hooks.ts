import { join, resolve, sep } from 'node:path';
import { type HookAdapter, toObjectOrEmpty } from '../shared/hooks.ts';
import { toExit } from '../shared/tools.ts';
import { toNonEmptyString } from '../shared/traffic.ts';

const SHELL_TOOL = 'run_command';

export const hooks: HookAdapter = {
  sharedIds: 'none',
  workTools: [SHELL_TOOL, 'write_to_file', 'replace_file_content', 'multi_replace_file_content'],
  toCommonFields({ conversationId, workspacePaths, toolCall, error }) {
    const { name, args } = toObjectOrEmpty(toolCall);
    const { TargetFile: file, CommandLine: command, Cwd: directory } = toObjectOrEmpty(args);
    const roots = [workspacePaths].flat().flatMap((path) => toNonEmptyString(path) ?? []);
    // Some versions leave the call out. With no workspace, the hook's own directory says nothing about the project.
    if (!name || !roots[0]) return undefined;
    const place = resolve(roots[0], toNonEmptyString(file) ?? toNonEmptyString(directory) ?? '.');
    const root = roots.find((candidate) => `${place}${sep}`.startsWith(join(candidate, sep))) ?? roots[0];
    const input = name === SHELL_TOOL ? { command } : { file_path: file };
    const cwd = name === SHELL_TOOL ? place : root;
    return { session_id: conversationId, cwd, tool_name: name, tool_input: input, error };
  },
  // The calls are read as an unknown agent's, under the most common names.
  readResult({ tool, fields }) {
    const error = toNonEmptyString(fields.error);
    if (tool !== SHELL_TOOL) return { name: 'write', text: error ?? '', isError: error !== undefined };
    // A command with no error may still be running in the background, so only a failure is known.
    return { name: 'bash', text: '', isError: false, exit: toExit(/^exit status ([1-9]\d*)$/.exec(error ?? '')?.[1]) };
  },
  render: () => ({}),
};
