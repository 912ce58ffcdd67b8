import { toReminderBlock, toTextBlock } from '../../src/core/hub.ts';
import { readTurn } from '../../src/transcript/turn.ts';

export const HEADERS = {
  claude: { 'user-agent': 'claude-cli/2.1.0 (external, cli)', 'x-claude-code-session-id': 's1' },
  codex: { 'user-agent': 'codex_exec/0.1.0', 'session-id': 's1', 'thread-id': 's1' },
  opencode: { 'user-agent': 'opencode/1.0.0', 'x-session-id': 's1' },
  pi: { 'user-agent': 'pi/1.0.0 (linux)' },
  qwen: { 'user-agent': 'QwenCode/0.1.0' },
  gemini: { 'user-agent': 'GeminiCLI-tui/0.1.0' },
  grok: { 'user-agent': 'grok-shell/1.0.0 (linux)', 'x-grok-session-id': 's', 'x-grok-conv-group-id': 'g' },
  cline: { 'user-agent': 'cline-cli ai-sdk-openai-compatible/3.0.0' },
  copilot: { 'user-agent': 'copilot-cli' },
  unknown: {},
};

export const note = toReminderBlock;
export const user = (...parts) => ({
  role: 'user' as const,
  content: parts.map((part) => (typeof part === 'string' ? toTextBlock(part) : part)),
});
export const assistant = (content = 'Done.') => ({ role: 'assistant', content });
export const system = (content) => ({ role: 'system', content });

let calls = 0;

/** A call and its result, with any more blocks beside the result. */
export function call(name, input, content = 'ok', { failed = false, beside = [] } = {}) {
  const id = `call_${++calls}`;
  return [
    { role: 'assistant', content: [{ type: 'tool_use', id, name, input }] },
    user({ type: 'tool_result', tool_use_id: id, content, is_error: failed }, ...beside),
  ];
}

export function read(agent, messages, { headers = {}, ...fields } = {}) {
  return readTurn({ model: 'auto', messages: messages.flat(), ...fields }, { ...HEADERS[agent], ...headers });
}
