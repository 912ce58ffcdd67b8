import { getHeader, type RequestHeaders } from '../core/hub.ts';
import { claudeCode } from './claude-code/traffic.ts';
import { codex } from './codex/traffic.ts';
import { geminiCli } from './gemini-cli/traffic.ts';
import { opencode } from './opencode/traffic.ts';
import { pi } from './pi/traffic.ts';
import { qwenCode } from './qwen-code/traffic.ts';
import type { TrafficSpec } from './shared/traffic.ts';

export const AGENTS: readonly TrafficSpec[] = [claudeCode, codex, opencode, pi, qwenCode, geminiCli];

export function identifyAgent(headers: RequestHeaders): TrafficSpec | undefined {
  const userAgent = getHeader(headers, 'user-agent') ?? '';
  return (
    AGENTS.find((agent) => agent.userAgent.test(userAgent)) ??
    AGENTS.find(({ ownHeader }) => ownHeader && getHeader(headers, ownHeader))
  );
}

export function isPlanFile(path: string): boolean {
  return AGENTS.some(({ planMode }) => planMode?.files?.test(path));
}
