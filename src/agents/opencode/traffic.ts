import { getHeader } from '../../core/hub.ts';
import { type CompletedToolCall, EXIT_INTERRUPTED, EXIT_UNREPORTED, type ShellOutcome } from '../shared/tools.ts';
import type { TrafficSpec } from '../shared/traffic.ts';

/** OpenCode never shows the model an exit code. It adds metadata only to a command that it has stopped. */
function readShellOutcome({ result }: CompletedToolCall): ShellOutcome {
  const metadata = result.search(/\n\n<(?:shell|bash)_metadata>\n/);
  const stopped = metadata >= 0 || /^(?:Tool execution aborted|\[Tool execution was interrupted\])$/.test(result);
  const output = metadata < 0 ? result : result.slice(0, metadata);
  return { output: output === '(no output)' ? '' : output, exit: stopped ? EXIT_INTERRUPTED : EXIT_UNREPORTED };
}

export const traffic: TrafficSpec = {
  userAgent: /^opencode\//i,
  uniqueHeader: 'x-opencode-session-id',
  readLabels(headers) {
    const own = getHeader(headers, 'x-opencode-session-id') ?? getHeader(headers, 'x-session-id');
    const parent = getHeader(headers, 'x-parent-session-id');
    return parent ? { session: parent, subagent: own } : { session: own };
  },
  directoryPattern: /^ {2}Working directory: (.+)/m,
  otherTags: [],
  textMarkers: {
    tags: ['system-reminder'],
    blocks: [
      'Continue if you have next steps',
      'Called the Read tool with the following input:',
      '<path>',
      'The following tool was executed by the user',
      'Summarize the task tool output above',
      'Attached media from tool result:',
    ],
    syntheticTurns: ['What did we do so far?'],
  },
  systemPrompts: { side: ['You are a title generator.'], compaction: ['You are a context summarization'] },
  tools: {
    edit: ['edit', 'multiedit', 'write'],
    patch: ['apply_patch', 'patch'],
    rejected:
      /^(?:Found multiple matches|No changes to apply|You must read|File .{1,500} (?:not found|has been modified))/,
    neverRan:
      /^(?:The user (?:rejected|has specified a rule)|The \w+ tool was called with invalid|The arguments provided to the tool are invalid)/,
    shell: { tools: ['bash'], directoryParameter: 'workdir', readOutcome: readShellOutcome },
    isConcurrent: () => true,
  },
  planMode: {
    statedIn: 'turn',
    on: ['# Plan Mode - System Reminder', 'Plan mode is active.'],
    approval: { tool: 'plan_exit', results: ['User approved'] },
    files: /(?:^|\/)\.opencode\/plans\//,
  },
};
