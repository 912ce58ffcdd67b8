import { getHeader, joinTextBlocks } from '../../core/hub.ts';
import { parseObject } from '../../lib/json.ts';
import {
  type BackgroundUpdate,
  type CompletedToolCall,
  EXIT_INTERRUPTED,
  EXIT_RUNNING,
  EXIT_UNREPORTED,
  type ShellOutcome,
  toExit,
} from '../shared/tools.ts';
import { type TrafficSpec, toNonEmptyString } from '../shared/traffic.ts';

/** Continue sends only its SDK's name, so the settings that we write for it give these. */
export const USER_AGENT = 'Continue-CLI';
export const SUBAGENT_USER_AGENT = `${USER_AGENT} (subagent)`;

const TITLE_REQUEST = 'Given the following... please reply with a title';
const HEADLESS = '\nIMPORTANT: You are running in headless mode.';

/** A failure's code is shown only if the command wrote to standard error. Any other failure looks like a success. */
function readShellOutcome({ result }: CompletedToolCall): ShellOutcome | undefined {
  const failure = /^Error executing tool Bash: Error \(exit code (\d+|null)\): /.exec(result);
  if (failure) {
    const exit = failure[1] === 'null' ? EXIT_INTERRUPTED : toExit(failure[1]);
    return { output: result.slice(failure[0].length), exit };
  }
  const moved = /^(?:Command moved to background\. Job ID: (\S+)|Failed to move to background )/.exec(result);
  if (moved) return { output: '', exit: EXIT_RUNNING, job: moved[1] };
  const timedOut = result.slice(-400).includes('\n\n[Command timed out after ');
  return { output: result, exit: timedOut ? EXIT_INTERRUPTED : EXIT_UNREPORTED };
}

function readJobReport({ name, result }: CompletedToolCall): BackgroundUpdate[] | undefined {
  if (name !== 'CheckBackgroundJob') return undefined;
  const { job_id: job, status, exit_code: code, output } = parseObject(result) ?? {};
  if (typeof job !== 'string' || status === 'running' || status === 'pending') return [];
  const exit = typeof code === 'number' && status !== 'cancelled' ? toExit(code) : EXIT_INTERRUPTED;
  return [{ kind: 'update', job, output: toNonEmptyString(output) ?? '', exit }];
}

export const traffic: TrafficSpec = {
  userAgent: /^Continue-CLI\b/i,
  readLabels(headers, { system, messages }) {
    const prompt = joinTextBlocks(system);
    if (!prompt && joinTextBlocks(messages[0]?.content).startsWith(TITLE_REQUEST)) return { purpose: 'side' };
    return {
      isUnnamedSubagent: getHeader(headers, 'user-agent') === SUBAGENT_USER_AGENT,
      isHeadless: prompt.includes(HEADLESS),
    };
  },
  directoryPattern: /^<env>\nWorking directory: (.+)/m,
  textMarkers: { compactions: ['Please provide a concise summary of our conversation so far, capturing the key'] },
  tools: {
    edit: ['Edit', 'MultiEdit', 'Write'],
    rejected:
      /^(?:[Ee]dit at index \d+: |You must use the Read tool|File .{1,500} does not exist|Reading or Editing |(?:string )?(?:old|new)_string |edits array |invalid multi-edit|replace_all must|Filepath must|New file content must)/,
    neverRan:
      /^(?:Command blocked by security policy|Permission denied by user|Required parameter "|Tool \w+ not found)/,
    shell: { tools: ['Bash'], readOutcome: readShellOutcome },
    readCustomTool: readJobReport,
    isConcurrent: () => true,
  },
  // When it retries, it keeps the calls of the broken reply and runs them too.
  onPartialCall: 'repairs',
  planMode: { statedIn: 'system', on: ['<context name="planMode">'] },
};
