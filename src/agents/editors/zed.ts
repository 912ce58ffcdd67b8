import { type CompletedToolCall, EXIT_INTERRUPTED, type ShellOutcome, toExit } from '../shared/tools.ts';
import { type TrafficSpec, toNonEmptyString } from '../shared/traffic.ts';

const STOPPED = /^(?:Command terminated unexpectedly|The user stopped this command)/;
const SUCCEEDED = /^(?:```\n|Command executed successfully\.|Command output too long\.)/;
const PATH_FIELDS = ['path', 'cd'];

function readShellOutcome({ input, result }: CompletedToolCall): ShellOutcome | undefined {
  const opening = `Command "${input.command}" `;
  const status = result.startsWith(opening) ? result.slice(opening.length) : undefined;
  const output = /(?:^|\n)```\n([\s\S]*)\n```/.exec(status ?? result)?.[1] ?? '';
  const code = /^failed with exit code (\d+)/.exec(status ?? '')?.[1];
  if (code) return { output, exit: toExit(code) };
  if (status || STOPPED.test(result)) return { output, exit: EXIT_INTERRUPTED };
  return SUCCEEDED.test(result) ? { output, exit: toExit(0), implied: true } : undefined;
}

/** Zed's relative paths open with the name of the project's own folder. */
function normalizeCall(call: CompletedToolCall): CompletedToolCall {
  const input: CompletedToolCall['input'] = { path: call.input.destination_path, ...call.input };
  for (const field of PATH_FIELDS) input[field] = toNonEmptyString(input[field])?.replace(/^(?![a-z]:)[^\\/~]+/i, '.');
  return { ...call, input };
}

export const zed: TrafficSpec = {
  userAgent: /^Zed\//i,
  directoryPattern: /^The current project contains the following root directories:\n+- `(.+)`/m,
  // Its edit tool asks the model for the text of the edit, in a request of its own.
  textMarkers: {
    blocks: [
      'You MUST respond with a series of edits to a file',
      'You are an expert engineer and your task is to write a new file from scratch.',
    ],
  },
  userPrompts: {
    side: ['Generate a concise 3-7 word title for this conversation'],
    compaction: ['Generate a detailed summary of this conversation. Include:', 'You are compacting this conversation'],
  },
  tools: {
    edit: ['edit_file', 'write_file', 'delete_path', 'move_path', 'copy_path'],
    rejected: /^(?:No edits were made|Couldn't |Can't )/,
    neverRan: /^(?:Tool canceled by user|Permission to run tool denied|Command cancelled: )/,
    shell: { tools: ['terminal'], directoryParameter: 'cd', readOutcome: readShellOutcome },
    normalizeCall,
    isConcurrent: () => true,
  },
};
