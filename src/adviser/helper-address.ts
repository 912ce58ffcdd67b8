// How a workflow finds the routing helper of the session that started it. A variable cannot carry the address, since
// Claude Code may start its MCP servers before its plugins. So the helper leaves it in a file that is named after the
// agent's process.
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { connect } from 'node:net';
import { join } from 'node:path';
import type { Config } from '../core/config.ts';

export function getAddressFile({ home }: Config, agentPid: number): string {
  return join(home, 'helpers', String(agentPid));
}

/** Rejects if no helper listens at the file's address, as after it was killed. */
async function readLiveAddress(file: string): Promise<string> {
  const path = await readFile(file, 'utf8');
  const socket = connect({ path });
  await once(socket, 'connect');
  socket.destroy();
  return path;
}

/** An MCP server is a child of the agent, and a command in the agent's shell is told the agent's id. */
export async function findHelperSocket(config: Config): Promise<string | undefined> {
  for (const pid of [process.ppid, config.agentPid]) {
    const path = pid && (await readLiveAddress(getAddressFile(config, pid)).catch(() => undefined));
    if (path) return path;
  }
  return undefined;
}
