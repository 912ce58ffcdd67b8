import { type CompletedToolCall, EXIT_INTERRUPTED, EXIT_RUNNING, type ShellOutcome, toExit } from '../shared/tools.ts';
import type { TrafficSpec } from '../shared/traffic.ts';

const HEADER =
  /^Command executed in .{0,4200}?'\. (?:Command execution was not successful.*\n)?(?:Exit code: (\d+)?|(Process terminated)).*\n?(?:Output:\n?)?/;

function readShellOutcome({ result }: CompletedToolCall): ShellOutcome | undefined {
  if (result.startsWith('Command is still running')) return { output: '', exit: EXIT_RUNNING };
  if (result.startsWith('The command was terminated')) return { output: '', exit: EXIT_INTERRUPTED };
  const [header, code, killed] = HEADER.exec(result) ?? [];
  if (header === undefined) return undefined;
  return { output: result.slice(header.length), exit: killed ? EXIT_INTERRUPTED : toExit(code) };
}

export const roo: TrafficSpec = {
  userAgent: /^RooCode\//i,
  directoryPattern: /^Current Workspace Directory: (.+)/m,
  textMarkers: {},
  wrapsWords: true,
  systemPrompts: { compaction: ['You are a helpful AI assistant tasked with summarizing conversations.'] },
  userPrompts: { side: ['Generate an enhanced version of this prompt'] },
  tools: {
    edit: [
      ...['write_to_file', 'apply_diff', 'edit', 'edit_file', 'search_replace'],
      ...['insert_content', 'search_and_replace'],
    ],
    patch: ['apply_patch'],
    rejected:
      /^(?:\{"status":"error"|<error_details>|File (?:does not exist|not found|already exists)|No (?:match found|changes)|Occurrence count)/,
    neverRan:
      /^(?:\{"status":"denied"|The user denied|Skipping tool|Missing value for required|Task was interrupted before|Failed to process patch)/,
    shell: { tools: ['execute_command'], directoryParameter: 'cwd', readOutcome: readShellOutcome },
  },
  planMode: {
    statedIn: 'history',
    heading: '# Current Mode',
    on: ['<slug>architect</slug>'],
    off: ['<slug>'],
    approval: { tool: 'switch_mode', results: ['Successfully switched from 🏗️ Architect mode'] },
  },
};
