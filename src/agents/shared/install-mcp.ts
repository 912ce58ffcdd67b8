// How a host is told to start `tiergate mcp`.

import type { SelfCommand, SettingEntry } from './install.ts';
import { formatSelfCommand } from './self-command.ts';

const MCP_SERVER = 'tiergate';
/** A host's own limit may be a minute, and Fable can take many. tiergate itself ends a call that has fallen silent. */
export const MCP_TIMEOUT_S = 30 * 60;

export interface McpCommand {
  command: string;
  args: string[];
  env: Record<string, string>;
}

/** Hosts expand `$NAME` in these fields and have no escape for it, so a path with a `$` goes through a shell's quotes. */
export function buildMcpCommand(self: SelfCommand): McpCommand {
  const [command = '', ...args] = [...self.program, 'mcp', ...self.flags];
  const hasDollar = [command, ...args, ...Object.values(self.env)].some((word) => word.includes('$'));
  if (!hasDollar || process.platform === 'win32') return { command, args, env: self.env };
  const line = formatSelfCommand({ ...self, program: ['exec', ...self.program] }, ['mcp']);
  return { command: '/bin/sh', args: ['-c', line], env: {} };
}

/** One value, so that it goes as a whole, with whatever the user or the host has added to it. */
export function buildMcpEntry(
  under: string,
  value: { command: unknown; args?: string[]; [key: string]: unknown },
): SettingEntry {
  const { command, args } = value;
  return { how: 'offer', at: [under, MCP_SERVER], value, knownBy: { command, ...(args && { args }) } };
}
