// GitHub Copilot's chat in VS Code.
import { isObject } from '../../lib/json.ts';
import { type CompletedToolCall, EXIT_RUNNING, type ShellOutcome, type ToolReport, toExit } from '../shared/tools.ts';
import { type TrafficSpec, toNonEmptyString } from '../shared/traffic.ts';

const RUNNING = /^(?:Command is|Note: The [\s\S]{0,4000}?, and that command is now) running in terminal with ID=/;
const FOOTER = /(?:^|\n)Command exited with code (-?\d+)\s*$/;
const REJECTED = /^(?:String replacement failed|Applying patch failed|ERROR while calling tool)/;
const NEVER_RAN = /^The user (?:chose to skip|cancell?ed) the tool call/;

/** Without shell integration no exit code is known, so a missing one does not mean success. */
function readShellOutcome({ result }: CompletedToolCall): ShellOutcome | undefined {
  if (NEVER_RAN.test(result)) return undefined;
  if (RUNNING.test(result)) return { output: '', exit: EXIT_RUNNING };
  const footer = FOOTER.exec(result);
  return { output: result.slice(0, footer?.index), exit: toExit(footer?.[1]) };
}

/** One replacement may fail while the others are made, so the call counts unless it never ran. */
function readReplacements({ name, input, result }: CompletedToolCall): ToolReport[] | undefined {
  if (name !== 'multi_replace_string_in_file') return undefined;
  if (!Array.isArray(input.replacements) || NEVER_RAN.test(result)) return [];
  const paths = input.replacements.filter(isObject).flatMap(({ filePath }) => toNonEmptyString(filePath) ?? []);
  return [{ kind: 'edit', paths }];
}

export const copilot: TrafficSpec = {
  userAgent: /^GitHubCopilotChat\//i,
  directoryPattern: /^I am working in a workspace with the following folders:\n- (.+)/m,
  textMarkers: {},
  systemPrompts: {
    side: [
      'You are an expert in crafting pithy titles',
      'You are an expert in writing short, catchy',
      'You are an AI programming assistant, helping a software developer to come with the best git commit',
    ],
    compaction: ['Your task is to create a comprehensive, detailed summary'],
  },
  tools: {
    edit: ['replace_string_in_file', 'insert_edit_into_file', 'create_file', 'edit_notebook_file'],
    patch: ['apply_patch'],
    rejected: REJECTED,
    neverRan: NEVER_RAN,
    // Its terminal keeps a directory, and never says that it was reset.
    shell: { tools: ['run_in_terminal'], readOutcome: readShellOutcome, directoryReset: /(?!)/ },
    readCustomTool: readReplacements,
  },
  planMode: { statedIn: 'system', on: ['You are currently running in "Plan" mode'] },
};
