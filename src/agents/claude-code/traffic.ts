import { getHeader, type HubRequest } from '../../core/hub.ts';
import { isObject, parseObject } from '../../lib/json.ts';
import { type RequestLabels, readBearerToken, type TrafficSpec, toNonEmptyString } from '../shared/traffic.ts';
import { claudeCodeTools } from './tools.ts';

/** Maps the request-class header, which Claude Code sends only when CLAUDE_CODE_GATEWAY_HINT_HEADERS is set. */
const PURPOSES = new Map<string | undefined, RequestLabels['purpose']>([
  ['main', 'main'],
  ['compaction', 'compaction'],
  ['auxiliary', 'side'],
]);

function isTitleRequest({ tools, output_config }: HubRequest): boolean {
  const fields = output_config?.format?.schema?.properties;
  return !tools?.length && isObject(fields) && Object.keys(fields).join() === 'title';
}

export const traffic: TrafficSpec = {
  userAgent: /^claude-(?:cli|code)\//i,
  uniqueHeader: 'x-claude-code-session-id',
  readLabels: (headers, request) => ({
    session:
      getHeader(headers, 'x-claude-code-session-id') ??
      toNonEmptyString(parseObject(request.metadata?.user_id ?? '')?.session_id),
    subagent: getHeader(headers, 'x-claude-code-agent-id'),
    isHeadless: /, sdk-cli[,)]/.test(getHeader(headers, 'user-agent') ?? ''),
    purpose: isTitleRequest(request) ? 'side' : PURPOSES.get(getHeader(headers, 'x-claude-code-request-class')),
  }),
  directoryPattern: /^(?: - Primary w|W)orking directory: (.{1,4096}?)(?: \(was .{1,4096}\))?$/m,
  otherTags: [],
  textMarkers: {
    tags: [
      'system-reminder',
      'task-notification',
      'command-message',
      'local-command-caveat',
      'bash-input',
      'bash-stdout',
      'bash-stderr',
      'ide_opened_file',
      'ide_selection',
      'user-prompt-submit-hook',
    ],
    lines: ['[Request interrupted', '[Image: source: '],
    blocks: [
      '[SYSTEM NOTIFICATION - NOT USER INPUT]',
      'Stop hook feedback:',
      'Output token limit hit',
      'Base directory for this skill:',
    ],
    attachments: ['Launching skill: '],
    summaries: ['This session is being continued from a previous conversation'],
    compactions: ['CRITICAL: Respond with TEXT ONLY.', 'Your task is to create a detailed summary of the conversation'],
  },
  commandTags: {
    'command-name': 'name',
    'command-args': 'arguments',
    'local-command-stdout': 'output',
    'local-command-stderr': 'output',
  },
  tools: claudeCodeTools,
  onPartialCall: 'asks again',
  planMode: {
    statedIn: 'history',
    on: ['Plan mode is active.', 'Plan mode still active', '## Re-entering Plan Mode'],
    off: ['## Exited Plan Mode'],
    enterTool: 'EnterPlanMode',
    approval: { tool: 'ExitPlanMode', results: ['User has approved'] },
    files: /(?:^|\/)\.claude\/plans\//,
  },
  detectSubscription(headers) {
    const bearer = readBearerToken(headers);
    const isLogin =
      [bearer, getHeader(headers, 'x-api-key')].some((token) => token?.startsWith('sk-ant-oat')) ||
      (bearer && /(?:^|,) ?oauth-\d/.test(String(headers['anthropic-beta'])));
    if (!isLogin) return undefined;
    return {
      name: 'Claude',
      fix: "set ANTHROPIC_AUTH_TOKEN in the agent's environment to the proxy's token (any text, if it has none)",
      withoutProxy:
        'unset ANTHROPIC_BASE_URL and run `tiergate install claude --route --no-proxy`, which routes inside Claude Code',
    };
  },
};
