import { getHeader } from '../../core/hub.ts';
import {
  type CompletedToolCall,
  EXIT_INTERRUPTED,
  EXIT_UNREPORTED,
  type ShellOutcome,
  toExit,
} from '../shared/tools.ts';
import type { TrafficSpec } from '../shared/traffic.ts';

/** How pi opens each kind of summary when it sends one. */
export const SUMMARY_OPENINGS = {
  compactionSummary: 'The conversation history before this point was compacted',
  branchSummary: 'The following is a summary of a branch that this conversation',
};

const STATUS =
  /(?:^|\n\n)(?:Command (?:exited with code (-?\d+)|timed out after .{1,300}|aborted|terminated without an exit code)|Operation aborted)$/;
const TRUNCATED = /\n\n\[Showing .{1,1000}\]$/;

function readShellOutcome({ result, failed }: CompletedToolCall): ShellOutcome | undefined {
  const status = STATUS.exec(result);
  const text = result.slice(0, status?.index);
  const output = text === '(no output)' ? '' : text.replace(TRUNCATED, '');
  if (status) return { output, exit: status[1] ? toExit(status[1]) : EXIT_INTERRUPTED };
  if (failed) return undefined;
  // pi marks neither success nor a call that an extension blocked. An extension's reason has no final newline.
  const ran = output !== text || text.endsWith('\n');
  return { output, exit: ran ? toExit(0) : EXIT_UNREPORTED, implied: true };
}

export const traffic: TrafficSpec = {
  userAgent: /^pi[/ ]/i,
  // It sends these only when its provider has compat.sendSessionAffinityHeaders.
  readLabels: (headers) => ({ session: getHeader(headers, 'session_id') ?? getHeader(headers, 'x-session-affinity') }),
  directoryPattern: /^<cwd>\n(.+)/m,
  otherTags: [],
  textMarkers: {
    // From the extension that `install` adds.
    tags: ['system-reminder'],
    blocks: ['Attached image(s) from tool result:'],
    summaries: Object.values(SUMMARY_OPENINGS),
  },
  systemPrompts: { compaction: ['You are a context summarization'] },
  tools: {
    edit: ['edit', 'write'],
    rejected:
      /^(?:Found \d+ occurrences|No changes made|File not found|Edit tool input is invalid|edits\[\d+\]|oldText must)/,
    neverRan:
      /^(?:Validation failed for tool|Tool execution was blocked|Tool call "\w+" was not executed|Tool \w+ not found|Invalid timeout:|Working directory does not exist:)/,
    shell: { tools: ['bash', 'powershell'], readOutcome: readShellOutcome },
    isConcurrent: () => true,
  },
};
