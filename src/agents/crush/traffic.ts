import { joinTextBlocks } from '../../core/hub.ts';
import {
  type BackgroundUpdate,
  type CompletedToolCall,
  EXIT_INTERRUPTED,
  EXIT_RUNNING,
  type ShellOutcome,
  toExit,
} from '../shared/tools.ts';
import { startsWithAny, type TrafficSpec } from '../shared/traffic.ts';

/** Early versions send only their SDK's name, so the settings that we write give this one. */
export const USER_AGENT = 'Charm-Crush';

const SUBAGENT_PROMPTS = ['You are an agent for Crush.', 'You are a web content analysis agent for Crush.'];
const NO_OUTPUT = 'no output';
const BACKGROUNDED = /^(?:Background shell started with|Command is taking longer .*\n\nBackground shell) ID: (\S+)/;
const FAILURE = /(?:^|\n)(?:Exit code (\d+)|Command was aborted before completion)$/;

/** Crush ends a failed command's output with its code, and says nothing of a success. */
function readEnding(text: string): ShellOutcome {
  const failure = FAILURE.exec(text);
  if (!failure) return { output: text === NO_OUTPUT ? '' : text, exit: toExit(0), implied: true };
  return { output: text.slice(0, failure.index), exit: failure[1] ? toExit(failure[1]) : EXIT_INTERRUPTED };
}

function readShellOutcome({ result }: CompletedToolCall): ShellOutcome | undefined {
  const job = BACKGROUNDED.exec(result)?.[1];
  if (job) return { output: '', exit: EXIT_RUNNING, job };
  if (result === NO_OUTPUT) return readEnding(result);
  const footer = result.lastIndexOf('\n\n<cwd>');
  return footer >= 0 && result.endsWith('</cwd>') ? readEnding(result.slice(0, footer)) : undefined;
}

function readJobReport({ name, input, result }: CompletedToolCall): BackgroundUpdate[] | undefined {
  if (name !== 'job_output') return undefined;
  const done = 'Status: completed\n\n';
  if (!result.startsWith(done)) return [];
  return [{ kind: 'update', job: String(input.shell_id), ...readEnding(result.slice(done.length)) }];
}

export const traffic: TrafficSpec = {
  userAgent: /^Charm-Crush\b/i,
  readLabels: (_headers, { system }) => ({
    isUnnamedSubagent: startsWithAny(joinTextBlocks(system), SUBAGENT_PROMPTS),
  }),
  directoryPattern: /^<env>\nWorking directory: (.+)/m,
  textMarkers: {
    summaries: ['The previous session was interrupted because it got too long'],
  },
  systemPrompts: {
    side: ['you will generate a short title based on'],
    compaction: ['You are summarizing a conversation to preserve context'],
  },
  tools: {
    edit: ['edit', 'multiedit', 'write'],
    rejected:
      /^(?:you must read the file|old_string (?:not found|appears)|(?:no changes made|new content is the same)|file (?:not found|already exists)|path is a directory|first edit must|at least one edit|content is required|file .{1,500} (?:has been modified since|already contains))/i,
    neverRan:
      /^(?:User denied permission|Tool execution canceled by user|There was an error while executing the tool)$/,
    shell: { tools: ['bash'], directoryParameter: 'working_dir', readOutcome: readShellOutcome },
    readCustomTool: readJobReport,
  },
  // It is not known to drop a broken call and ask again, so it gets only whole ones.
  onPartialCall: 'repairs',
};
