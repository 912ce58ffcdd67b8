import { getHeader, joinTextBlocks } from '../../core/hub.ts';
import {
  type BackgroundUpdate,
  type CompletedToolCall,
  EXIT_INTERRUPTED,
  EXIT_RUNNING,
  readElement,
  type ShellOutcome,
  toExit,
} from '../shared/tools.ts';
import { type RequestLabels, type TrafficSpec, toNonEmptyString } from '../shared/traffic.ts';

export const SHELL_TOOL = 'run_terminal_command';
export const EDIT_TOOLS = ['search_replace', 'write'];

const SUBAGENT_PROMPT = 'You are a Grok Build subagent';
const EXIT_LINE = /^exit: (?:(-?\d+)|killed)\b.*\n?/;
/** The heading of a report on one task, or on each of several. */
const TASK_HEADING = /^(?:=== Task (\S+) ===|--- Task (\S+) \[\w+\] ---)$/gm;
const TASK_ENDING = /^Duration: .*\nExit Code: (-?\d+)\n?(?:Output File: .*\n\n=== Output ===\n)?/m;

function readShellOutcome({ name, result }: CompletedToolCall): ShellOutcome | undefined {
  if (name !== SHELL_TOOL) return undefined;
  if (result.startsWith('<task-id>')) return { output: '', exit: EXIT_RUNNING, job: readElement(result, 'task-id') };
  const [line, code] = EXIT_LINE.exec(result) ?? [];
  if (!line) return undefined;
  return { output: result.slice(line.length), exit: code === undefined ? EXIT_INTERRUPTED : toExit(code) };
}

/** The background commands that a wait has seen end. */
function readTaskReports({ name, result }: CompletedToolCall): BackgroundUpdate[] | undefined {
  if (name !== 'get_command_or_subagent_output') return undefined;
  const headings = [...result.matchAll(TASK_HEADING)];
  return headings.flatMap((heading, index): BackgroundUpdate[] => {
    const report = result.slice(heading.index, headings[index + 1]?.index);
    const ending = TASK_ENDING.exec(report);
    // A later pair of such lines is the command's own output.
    if (!ending || ending.index !== report.search(/^Duration: /m)) return [];
    const output = report.slice(ending.index + ending[0].length);
    return [{ kind: 'update', job: heading[1] ?? heading[2] ?? '', output, exit: toExit(ending[1]) }];
  });
}

function readNotification(text: string): BackgroundUpdate | undefined {
  const [, job, code] = /^Background task "([^"\n]+)" completed \((?:exit code: (-?\d+))?/.exec(text) ?? [];
  return job ? { kind: 'update', job, output: '', exit: code ? toExit(code) : EXIT_INTERRUPTED } : undefined;
}

/** The id of each request that is no part of a turn starts with `xai-` and its job. */
function readPurpose(requestId = ''): RequestLabels['purpose'] {
  if (requestId.startsWith('xai-compact-')) return 'compaction';
  return requestId.startsWith('xai-') ? 'side' : undefined;
}

export const traffic: TrafficSpec = {
  userAgent: /^grok-(?:shell|pager)\//i,
  uniqueHeader: 'x-grok-client-version',
  readLabels(headers, request) {
    const session = toNonEmptyString(getHeader(headers, 'x-grok-session-id'));
    return {
      // A subagent has a session of its own, in its parent's group.
      session: getHeader(headers, 'x-grok-conv-group-id') ?? session,
      subagent: joinTextBlocks(request.system).startsWith(SUBAGENT_PROMPT) ? session : undefined,
      isHeadless: getHeader(headers, 'x-grok-client-mode') === 'headless',
      purpose: readPurpose(getHeader(headers, 'x-grok-req-id')),
    };
  },
  directoryPattern: /^Workspace Path: (.+)/m,
  textMarkers: {
    tags: ['system-reminder'],
    lines: [
      'The user sent a message while you were working:',
      'The user interrupted the previous turn:',
      'Make sure to complete any unfinished tasks from previous turns.',
    ],
    blocks: ['Stop hook feedback:'],
    summaries: ['This session is being continued from a previous conversation'],
    notifications: ['Background task "'],
  },
  systemPrompts: { side: ['You are tasked with generating the session title.'] },
  tools: {
    edit: EDIT_TOOLS,
    rejected: /^(?:The string to replace was|Old string and new string are|Rejected: |Tool `\w+` failed)/,
    neverRan:
      /^(?:Tool `\w+` was not executed|Tool execution (?:was )?(?:cancelled|halted)|Failed to parse arguments for tool|Hook denied|User (?:rejected|cancelled) the execution|The user elected to avoid)/,
    shell: { tools: [SHELL_TOOL], readOutcome: readShellOutcome },
    readCustomTool: readTaskReports,
    readNotification,
  },
  planMode: {
    statedIn: 'history',
    on: ['Plan mode is active.', 'Plan mode is still active.', '## Returning to Plan Mode'],
    off: ['You have exited plan mode.'],
    enterTool: 'enter_plan_mode',
    approval: { tool: 'exit_plan_mode', results: ['Your plan has been approved', 'Plan mode exit approved'] },
    files: /(?:^|\/)\.grok\/sessions\/.+\/plan\.md$/,
  },
};
