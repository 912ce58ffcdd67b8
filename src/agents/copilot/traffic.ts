import { getHeader, joinTextBlocks } from '../../core/hub.ts';
import {
  type CompletedToolCall,
  EXIT_INTERRUPTED,
  EXIT_RUNNING,
  type ShellOutcome,
  type ToolReport,
  toExit,
} from '../shared/tools.ts';
import type { RequestLabels, TrafficSpec } from '../shared/traffic.ts';

/** Copilot CLI sends only its HTTP library's name, so `run` and `install` have it send this. */
export const USER_AGENT = 'copilot-cli';

const SESSION_FOLDER = /^Session folder: .*[\\/]session-state[\\/]([\w-]+)$/m;
const HEADLESS = /^.{0,200} You are running in non-interactive mode/;
const LABELS = new Map<string | undefined, RequestLabels>([
  ['conversation-subagent', { isUnnamedSubagent: true }],
  ['conversation-compaction', { purpose: 'compaction' }],
  ['conversation-background', { purpose: 'side' }],
]);

const SHELLS = ['bash', 'powershell'];
const JOB_TOOLS = SHELLS.flatMap((shell) => [`read_${shell}`, `stop_${shell}`]);
const ENDED = /^<(?:detached command with )?shellId: (.+) completed with exit code (-?\d+)>$/;
const RUNNING = /^<command (?:started in .*with shellId: (.+)>$|with shellId: (.+?) is still running)/;
const STOPPED = /^<command with id: (.+) stopped>$/;

/** The status follows the output, so only the last line is trusted. */
function readShellOutcome({ result }: CompletedToolCall): ShellOutcome | undefined {
  const text = result.trimEnd();
  const lastBreak = text.lastIndexOf('\n');
  const [output, status] = [text.slice(0, lastBreak + 1), text.slice(lastBreak + 1).slice(0, 1000)];
  const ended = ENDED.exec(status);
  if (ended) return { output, exit: toExit(ended[2]), job: ended[1] };
  const running = RUNNING.exec(status);
  if (running) return { output, exit: EXIT_RUNNING, job: running[1] ?? running[2] };
  const stopped = STOPPED.exec(status);
  return stopped ? { output, exit: EXIT_INTERRUPTED, job: stopped[1] } : undefined;
}

/** When a background command ends, Copilot CLI adds such a call to the history by itself. */
function readJobTool(call: CompletedToolCall): ToolReport[] | undefined {
  if (!JOB_TOOLS.includes(call.name)) return undefined;
  const outcome = readShellOutcome(call);
  return outcome?.job ? [{ ...outcome, kind: 'update', job: outcome.job }] : [];
}

export const traffic: TrafficSpec = {
  userAgent: new RegExp(`^${USER_AGENT}\\b`),
  readLabels(headers, request) {
    const system = joinTextBlocks(request.system);
    const labels = LABELS.get(getHeader(headers, 'x-interaction-type'));
    return { session: SESSION_FOLDER.exec(system)?.[1], isHeadless: HEADLESS.test(system), ...labels };
  },
  directoryPattern: /^\* Current working directory: (.+)/m,
  textMarkers: {
    tags: ['system-reminder'],
    prefixes: ['[[PLAN]]'],
    blocks: ['You have not yet marked the task as complete'],
    summaries: ['Some of the conversation history has been summarized'],
    compactions: ['Please create a detailed summary of the conversation so far. The history is being compacted'],
  },
  tools: {
    edit: ['edit', 'create'],
    patch: ['apply_patch'],
    rejected:
      /^(?:No match found|Ambiguous match|Path .{1,500} already exists|Parent directory .{1,500} does not exist)/,
    neverRan:
      /^(?:Invalid input: |Command not executed\.|Permission to run this tool was denied|The user rejected this tool call|The arguments for the tool call '\w+' were not valid|Unterminated string in JSON)/,
    shell: { tools: SHELLS, readOutcome: readShellOutcome },
    readCustomTool: readJobTool,
    isConcurrent: () => true,
  },
  planMode: {
    statedIn: 'turn',
    on: ['[[PLAN]]'],
    off: ['Plan mode is no longer active.'],
    approval: { tool: 'exit_plan_mode', results: ['Plan approved'] },
    files: /(?:^|\/)session-state\/[\w-]+\/plan\.md$/,
  },
};
