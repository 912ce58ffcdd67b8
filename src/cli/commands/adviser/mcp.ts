// Standard output carries the protocol, so nothing here prints. The settings are read for each call, so that a mistake
// in them reaches the agent as that call's error, and a change needs no restart.
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { UsageError } from '../../../lib/errors.ts';
import { serveTools } from '../../../mcp/server.ts';
import type { WorkspaceOptions } from '../../context/workspace.ts';
import { printMessage } from '../../output.ts';
import { createAdviserTools } from './mcp-adviser-tools.ts';
import { createLocalTools } from './mcp-local-tools.ts';

/** Fixed for the server's life: no tool takes a directory. */
function resolveProjectDirectory({ workspace }: WorkspaceOptions): string {
  const directory = resolve(workspace ?? (process.env.CLAUDE_PROJECT_DIR || '.'));
  if (statSync(directory, { throwIfNoEntry: false })?.isDirectory()) return directory;
  throw new UsageError(`${directory} is not a directory. Give the project's folder as --workspace.`);
}

export function serveMcp(options: WorkspaceOptions): void {
  const here = { ...options, workspace: resolveProjectDirectory(options) };
  // Its message may quote what the client sent, which may be a prompt.
  const logError = ({ name }: Error) => printMessage(`an MCP message was not handled (${name}).`);
  const server = serveTools([...createAdviserTools(here), ...createLocalTools(here)], logError);
  // The handlers stay, so that a second signal does not cut short the settling of what a call has spent.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) process.on(signal, () => void server.close());
}
