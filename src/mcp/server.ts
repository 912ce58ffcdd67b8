import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { VERSION } from '../lib/package.ts';
import type { McpTool } from './tool.ts';

/** Clients that load tools on demand show the model only this, and the tools' names. */
const INSTRUCTIONS =
  'consult, plan and review ask Fable, the strongest model, for a decision. Each is a paid call that can take minutes, ' +
  'so keep them for judgment and do the reading and building yourself. spark, status and route are free and local. ' +
  'An error is never an approval.';

/** Serves until standard input closes or `close` is called. Either one cancels the calls that are under way. */
export function serveTools(tools: McpTool[], onerror: (error: Error) => void): { close(): Promise<void> } {
  function build(): McpServer {
    const capabilities = { tools: { listChanged: false } };
    const server = new McpServer({ name: 'tiergate', version: VERSION }, { capabilities, instructions: INSTRUCTIONS });
    for (const add of tools) add(server);
    return server;
  }
  return serveStdio(build, { onerror });
}
