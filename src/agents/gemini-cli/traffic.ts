import {
  type BackgroundUpdate,
  type CompletedToolCall,
  EXIT_INTERRUPTED,
  EXIT_RUNNING,
  type ShellOutcome,
  toExit,
} from '../shared/tools.ts';
import type { TrafficSpec } from '../shared/traffic.ts';

const FOOTER =
  /(?:\nExit Code: (-?[1-9]\d*))?(\nSignal: \w+)?(?:\nBackground PIDs: [\d, ]+)?(\nProcess Group PGID: \d+)?$/;
const ENDED = /^- \[PID (\d+)\] EXITED: `.*`(?: \(Exit Code: (\d+)\))?( \(Signal: \w+\))?$/gm;

function stripUntrustedTags(result: string): string {
  return result.replace('<untrusted_context>\n', '').replace(/\n<\/untrusted_context>\s*$/, '');
}

function readShellOutcome({ result, failed }: CompletedToolCall): ShellOutcome | undefined {
  const text = stripUntrustedTags(result);
  const job = /^Command (?:moved to background \(|is running in background\. )PID: (\d+)/.exec(text)?.[1];
  if (job) return { output: '', exit: EXIT_RUNNING, job };
  if (/^Command was (?:automatically cancelled|cancelled by user before it could complete)/.test(text)) {
    return { output: text.replace(/^.*\n?/, ''), exit: EXIT_INTERRUPTED };
  }
  if (!/^Output(?:: | too large)/.test(text)) return undefined;
  const [footer = '', code, signal, group] = FOOTER.exec(text) ?? [];
  const output = text.slice(0, text.length - footer.length).replace(/^Output: (?:\(empty\)$)?/m, '');
  if (signal || code) return { output, exit: signal ? EXIT_INTERRUPTED : toExit(code) };
  // Gemini CLI prints every exit code except 0.
  return group && !failed ? { output, exit: toExit(0), implied: true } : undefined;
}

function readProcesses({ name, result }: CompletedToolCall): BackgroundUpdate[] | undefined {
  if (name !== 'list_background_processes') return undefined;
  return [...stripUntrustedTags(result).matchAll(ENDED)].map(([, job = '', code, signal]) => ({
    kind: 'update',
    job,
    output: '',
    exit: signal ? EXIT_INTERRUPTED : toExit(code),
  }));
}

export const traffic: TrafficSpec = {
  userAgent: /^GeminiCLI/i,
  readLabels: (_headers, request) =>
    request.tools?.some(({ name }) => name === 'complete_task') ? { isUnnamedSubagent: true } : {},
  directoryPattern: /^- \*\*Workspace Directories:\*\*\n {2}- (.+)/m,
  otherTags: ['hook_context'],
  textMarkers: {
    tags: ['session_context', 'loaded_context'],
    // Its last warning to a subagent.
    blocks: [
      'You have stopped calling tools without finishing. You have one final chance',
      'You have exceeded the maximum number of turns. You have one final chance',
      'You have exceeded the time limit. You have one final chance',
    ],
    attachments: ['--- Content from referenced '],
    summaries: ['<state_snapshot>'],
  },
  systemPrompts: {
    side: ['You are a specialized Task Routing AI.'],
    compaction: ['You are a specialized system component responsible for distilling'],
  },
  tools: {
    edit: ['replace', 'write_file'],
    neverRan:
      /^(?:\[Operation Cancelled\]|Tool execution (?:denied|blocked)|Command was cancelled by user before it could start)/,
    shell: { tools: ['run_shell_command'], directoryParameter: 'dir_path', readOutcome: readShellOutcome },
    readCustomTool: readProcesses,
    isConcurrent: ({ name, input }) => name === 'run_shell_command' && input.wait_for_previous !== true,
  },
  planMode: {
    statedIn: 'system',
    on: ['# Active Approval Mode: Plan'],
    approval: { tool: 'exit_plan_mode', results: ['Plan approved'] },
  },
};
