import { joinTextBlocks } from '../../core/hub.ts';
import {
  type BackgroundUpdate,
  type CompletedToolCall,
  EXIT_INTERRUPTED,
  EXIT_RUNNING,
  readElement,
  type ShellOutcome,
  toExit,
} from '../shared/tools.ts';
import type { TrafficSpec } from '../shared/traffic.ts';

const MEMORY_PROMPT = 'You are now acting as the managed memory extraction subagent';
const SUBAGENT_RULES = '\nImportant Rules:\n - You operate in non-interactive mode:';

const TRUNCATED = /^Tool output was too large[\s\S]{0,2000}?\nTruncated part of the output:\n/;
const BACKGROUNDED =
  /^(?:Background shell started\.(?:\nid: (\S+))?|Foreground command "[\s\S]*?" promoted to background as (\S+)\.\n)/;
const FOOTER = /\nExit Code: (?:(-?\d+)|\(none\))\nSignal: (.{1,40})\nProcess Group PGID: /g;
const ENTITIES: Record<string, string> = { lt: '<', gt: '>', quot: '"', apos: "'", amp: '&' };

function readShellOutcome({ result }: CompletedToolCall): ShellOutcome | undefined {
  const text = result.replace(TRUNCATED, '');
  const notice = BACKGROUNDED.exec(text);
  if (notice) return { output: '', exit: EXIT_RUNNING, job: notice[1] ?? notice[2] };
  if (/^Command (?:timed out after|was cancelled)/.test(text))
    return { output: text.replace(/^.*\n?/, ''), exit: EXIT_INTERRUPTED };
  // Qwen Code's footer follows the output, so the last match is the real one.
  const footer = [...text.matchAll(FOOTER)].at(-1);
  if (!footer || !/^(?:Command|Directory): /.test(text)) return undefined;
  const head = /^Directory: .*\nOutput: /m.exec(text);
  const output = text.slice(head ? head.index + head[0].length : 0, text.lastIndexOf('\nError: ', footer.index));
  const killed = !footer[1] || !['(none)', '0'].includes(footer[2] ?? '');
  return { output: output === '(empty)' ? '' : output, exit: killed ? EXIT_INTERRUPTED : toExit(footer[1]) };
}

function readNotification(text: string): BackgroundUpdate | undefined {
  if (readElement(text, 'kind') !== 'shell') return undefined;
  const status = readElement(text, 'status');
  // A failure has its code in the error's text.
  const code = readElement(text, 'exit-code') ?? /^exited with code (\d+)/.exec(readElement(text, 'result') ?? '')?.[1];
  const ended = status === 'completed' || (status === 'failed' && code !== '0');
  const output = (readElement(text, 'output-tail') ?? '').replace(
    /&(\w+);/g,
    (entity, name) => ENTITIES[name] ?? entity,
  );
  return {
    kind: 'update',
    job: readElement(text, 'task-id') ?? '',
    output,
    exit: ended ? toExit(code) : EXIT_INTERRUPTED,
  };
}

// Qwen Code sends no session id, and only the system prompt distinguishes a subagent from its parent.
export const traffic: TrafficSpec = {
  userAgent: /^QwenCode\//i,
  readLabels(_headers, request) {
    const system = joinTextBlocks(request.system);
    return system.includes(SUBAGENT_RULES) && !system.startsWith(MEMORY_PROMPT) ? { isUnnamedSubagent: true } : {};
  },
  directoryPattern: /^I'm currently working in the directory: (.+)/m,
  otherTags: [],
  textMarkers: {
    tags: ['system-reminder', 'task-notification'],
    blocks: ['Managed memory has TWO directories.'],
    attachments: ['--- Content from referenced '],
    summaries: ['<state_snapshot>'],
  },
  systemPrompts: {
    side: [MEMORY_PROMPT],
    compaction: ['You are the component that summarizes'],
  },
  tools: {
    edit: ['edit', 'write_file', 'notebook_edit'],
    rejected:
      /^(?:File not found|No changes to apply|File path must|(?:File|Notebook) .{1,500} has (?:not been|been modified))/,
    neverRan:
      /^(?:\[Operation Cancelled\]|Tool blocked|Qwen Code requires permission|Tool "[^"]{1,100}" (?:not found|is denied)|params(?:\/\S+)? must )/,
    shell: { tools: ['run_shell_command'], directoryParameter: 'directory', readOutcome: readShellOutcome },
    wrapper: 'tool_call',
    readNotification,
  },
  onPartialCall: 'repairs',
  planMode: {
    statedIn: 'turn',
    on: ['Plan mode is active.'],
    enterTool: 'enter_plan_mode',
    approval: { tool: 'exit_plan_mode', results: ['User approved', 'User has approved'] },
  },
};
