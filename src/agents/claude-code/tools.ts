import {
  type AgentToolSpec,
  type BackgroundUpdate,
  type CompletedToolCall,
  EXIT_INTERRUPTED,
  EXIT_RUNNING,
  EXIT_UNREPORTED,
  readElement,
  type ShellOutcome,
  toExit,
} from '../shared/tools.ts';
import { toNonEmptyString } from '../shared/traffic.ts';

const BACKGROUNDED =
  /^Command (?:running in background|was manually backgrounded|was moved to the background|did not complete within)(?:.{0,100}?\bID: ([\w-]+))?/m;
const STOPPED =
  /^(?:Command timed out after|Command killed:|<error>Command was aborted|The user or the app stopped this command)/m;
/** When one of these ends the command line, an exit code of 1 is not reported, whichever command it came from. */
const HIDES_EXIT_CODE =
  /[&|;\n][ \t({]{0,40}(?:git(?: [^\s&|;]{1,200}){0,4}? )?(?:[ef]?grep|rg|find|diff|cmp|test|\[\[?)(?![^\s;&|)])/;
const DIRECTORY_RESET = /(?:^|\n)Shell cwd was reset to (.{1,1000})$/;

function readShellOutcome({ input, result, failed }: CompletedToolCall): ShellOutcome | undefined {
  const framing = failed ? /^Exit code (-?\d+)(?:\n|$)/.exec(result) : null;
  const output = result.slice(framing?.[0].length).replace(DIRECTORY_RESET, '');
  if (STOPPED.test(output) || (framing && output.startsWith('[Request interrupted')))
    return { output, exit: EXIT_INTERRUPTED };
  if (framing) return { output, exit: toExit(framing[1]) };
  if (failed) return undefined;

  const notice = BACKGROUNDED.exec(output);
  if (notice || input.run_in_background) {
    return { output: output.slice(0, notice?.index ?? 0), exit: EXIT_RUNNING, job: notice?.[1] };
  }
  if (output === '[Old tool result content cleared]') return { output: '', exit: EXIT_UNREPORTED };
  const exit = HIDES_EXIT_CODE.test(String(input.command)) ? EXIT_UNREPORTED : toExit(0);
  return { output: output === '(Bash completed with no output)' ? '' : output, exit, implied: true };
}

function toBackgroundUpdate(
  job: string,
  status: string | undefined,
  code: string | undefined,
  output = '',
): BackgroundUpdate {
  const ended = status === 'completed' || (status === 'failed' && code !== '0');
  return {
    kind: 'update',
    job,
    output,
    exit: ended ? toExit(code) : /^(?:running|pending)?$/.test(status ?? '') ? EXIT_RUNNING : EXIT_INTERRUPTED,
  };
}

function readNotification(text: string): BackgroundUpdate | undefined {
  const summary = readElement(text, 'summary') ?? '';
  if (summary.startsWith('Agent ')) return undefined;
  // The summary quotes the model's description of the command, so only what follows that is the agent's.
  const code = /exit code (-?\d+)/.exec(summary.slice(summary.lastIndexOf('"') + 1))?.[1];
  const update = toBackgroundUpdate(readElement(text, 'task-id') ?? '', readElement(text, 'status'), code);
  return { ...update, callId: readElement(text, 'tool-use-id') };
}

/** The tools with which some versions read a background command's output. */
function readBackgroundOutput({ name, input, result, failed }: CompletedToolCall): BackgroundUpdate[] | undefined {
  if (name !== 'TaskOutput' && name !== 'BashOutput') return undefined;
  const job = toNonEmptyString(input.task_id) ?? toNonEmptyString(input.bash_id);
  if (!job || failed) return [];
  const [head = ''] = result.split(/<(?:output|stdout|stderr)>/, 1);
  const output = ['output', 'stdout', 'stderr'].flatMap((tag) => readElement(result, tag) ?? []).join('\n');
  return [toBackgroundUpdate(job, readElement(head, 'status'), /<exit_code>(-?\d+)</.exec(head)?.[1], output)];
}

// There is no `isConcurrent`, because Claude Code runs only read-only calls in parallel.
export const claudeCodeTools: AgentToolSpec = {
  edit: ['Edit', 'MultiEdit', 'Write', 'NotebookEdit'],
  rejected: /^<tool_use_error>/,
  neverRan:
    /^(?:The user doesn't want to|\[Request interrupted by user|Permission (?:to use|for this)|<tool_use_error>(?:InputValidationError|Blocked|Cancelled))/,
  shell: { tools: ['Bash', 'PowerShell'], readOutcome: readShellOutcome, directoryReset: DIRECTORY_RESET },
  readCustomTool: readBackgroundOutput,
  readNotification,
};
