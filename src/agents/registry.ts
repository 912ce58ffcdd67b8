// The one list of coding agents. To add one, write its folder (see types.ts) and add a line here.
export { claudeCode } from './claude-code/index.ts';
export { cline } from './cline/index.ts';
export { codex } from './codex/index.ts';
export { continueCli } from './continue/index.ts';
export { copilot } from './copilot/index.ts';
export { crush } from './crush/index.ts';
export { geminiCli } from './gemini-cli/index.ts';
export { grok } from './grok/index.ts';
export { kilo } from './kilo/index.ts';
export { opencode } from './opencode/index.ts';
export { pi } from './pi/index.ts';
export { qwenCode } from './qwen-code/index.ts';
