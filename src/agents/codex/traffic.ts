import { getHeader } from '../../core/hub.ts';
import { parseObject } from '../../lib/json.ts';
import { readBearerToken, type TrafficSpec, toNonEmptyString } from '../shared/traffic.ts';
import { codexTools } from './tools.ts';

function isChatGptToken(token = ''): boolean {
  const [, claims = ''] = token.split('.');
  return /"chatgpt_\w+"/.test(Buffer.from(claims, 'base64url').toString());
}

export const traffic: TrafficSpec = {
  userAgent: /^codex[-_ /]/i,
  uniqueHeader: 'x-codex-turn-metadata',
  readLabels(headers) {
    const turn = parseObject(getHeader(headers, 'x-codex-turn-metadata') ?? '') ?? {};
    const thread = getHeader(headers, 'thread-id') ?? toNonEmptyString(turn.thread_id);
    const isSubagent = turn.thread_source === 'subagent' || getHeader(headers, 'x-openai-subagent');
    const labels = {
      session: getHeader(headers, 'session-id') ?? toNonEmptyString(turn.session_id),
      subagent: isSubagent ? thread : undefined,
      isHeadless: getHeader(headers, 'originator') === 'codex_exec',
    };
    if (turn.request_kind === 'compaction') return { ...labels, purpose: 'compaction' };
    if (turn.thread_source === 'thread_title') return { ...labels, purpose: 'side' };
    return turn.request_kind === 'turn' ? { ...labels, purpose: 'main' } : labels;
  },
  directoryPattern: /<cwd>([^<\n]+)<\/cwd>/,
  otherTags: [],
  textMarkers: {
    tags: ['environment_context', 'user_instructions', 'subagent_notification', 'turn_aborted', 'user_shell_command'],
    blocks: ['# AGENTS.md instructions for ', '<skill>\n<name>', 'Message Type: NEW_TASK\n'],
    // Between its agents, only a new task opens a turn. Reports and messages arrive in the middle of one.
    attachments: ['Message Type: FINAL_ANSWER\n', 'Message Type: MESSAGE\n', 'Message Type: CHANNEL_POST\n'],
    summaries: ['Another language model started to solve this problem'],
    compactions: ['You are performing a CONTEXT CHECKPOINT COMPACTION.'],
  },
  tools: codexTools,
  planMode: {
    statedIn: 'history',
    on: ['<collaboration_mode># Plan Mode'],
    off: ['<collaboration_mode># Collaboration Mode'],
  },
  detectSubscription(headers) {
    if (!getHeader(headers, 'chatgpt-account-id') && !isChatGptToken(readBearerToken(headers))) return undefined;
    return {
      name: 'ChatGPT',
      fix:
        'give the proxy its own [model_providers] entry in ~/.codex/config.toml, with an env_key that names a ' +
        "variable holding the proxy's token (any text, if it has none)",
    };
  },
};
