import { type CompletedToolCall, type ShellOutcome, toExit } from '../shared/tools.ts';
import type { TrafficSpec } from '../shared/traffic.ts';

const HEADER = /^Exit code: (-?\d+)\n+(?:Command output:\n+```\n)?/;

function readShellOutcome({ result }: CompletedToolCall): ShellOutcome | undefined {
  const [header, code] = HEADER.exec(result) ?? [];
  if (header === undefined) return undefined;
  const end = result.lastIndexOf('\n```');
  return { output: result.slice(header.length, end < header.length ? undefined : end), exit: toExit(code) };
}

export const cursor: TrafficSpec = {
  userAgent: /^Cursor\//i,
  directoryPattern: /^Workspace Path: (.+)/m,
  textMarkers: {},
  tools: {
    edit: [
      ...['StrReplace', 'Write', 'Delete', 'MultiEdit'],
      ...['search_replace', 'edit_file', 'write', 'delete_file'],
    ],
    patch: ['ApplyPatch', 'apply_patch'],
    shell: {
      tools: ['Shell', 'run_terminal_cmd'],
      directoryParameter: 'working_directory',
      readOutcome: readShellOutcome,
    },
  },
  planMode: {
    statedIn: 'turn',
    on: ['Plan mode is active', 'Plan mode is still active'],
    files: /(?:^|\/)\.cursor\/plans\//,
  },
};
