// Builds the entry that tells an agent to start `tiergate mcp`.

import type { SelfCommand, SettingEntry } from './install.ts';
import { formatSelfCommand } from './self-command.ts';

const MCP_SERVER = 'tiergate';
/** An agent's default limit may be one minute, and Fable can take many. tiergate itself ends a call that stalls. */
export const MCP_TIMEOUT_S = 30 * 60;

export type McpCommand = {
  command: string;
  args: string[];
  env: Record<string, string>;
};

/**
 * Agents expand `$NAME` in these fields and have no escape for it, so a path with a `$` is quoted and run through a
 * shell.
 */
export function buildMcpCommand(self: SelfCommand): McpCommand {
  const [command = '', ...args] = [...self.program, 'mcp', ...self.flags];
  const hasDollar = [command, ...args, ...Object.values(self.env)].some((word) => word.includes('$'));
  if (!hasDollar || process.platform === 'win32') return { command, args, env: self.env };
  const line = formatSelfCommand({ ...self, program: ['exec', ...self.program] }, ['mcp']);
  return { command: '/bin/sh', args: ['-c', line], env: {} };
}

/** The server is a single entry, so that uninstalling removes it whole, with any fields that were added to it since. */
export function buildMcpEntry(
  parentKey: string,
  value: { command: unknown; args?: string[]; [key: string]: unknown },
): SettingEntry {
  const { command, args } = value;
  return { how: 'offer', at: [parentKey, MCP_SERVER], value, knownBy: { command, ...(args && { args }) } };
}
