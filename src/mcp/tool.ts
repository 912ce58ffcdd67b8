// One MCP tool, as a plain function from arguments to a report. Progress and failure are the same for all of them.
import type { CallToolResult, McpServer, ServerContext, ToolAnnotations } from '@modelcontextprotocol/server';
import type { z } from 'zod';
import { getErrorMessage } from '../lib/errors.ts';
import { createScrubber } from '../lib/secrets/scrub.ts';

/** Much shorter than any MCP client's timeout for a silent call. */
const HEARTBEAT_MS = 10_000;

export interface McpCallContext {
  /** Fires when the client cancels the call or disconnects. */
  signal: AbortSignal;
  progress(text: string): void;
}

/** Some clients show the model only the data, and others only the lines, so each must stand alone. */
export interface McpToolOutput {
  data: object;
  lines: string[];
}

interface McpToolDefinition<Input extends z.ZodObject> {
  title: string;
  description: string;
  input: Input;
  annotations: ToolAnnotations;
  run(input: z.infer<Input>, call: McpCallContext): Promise<McpToolOutput>;
}

/** Adds itself to a server. */
export type McpTool = (server: McpServer) => void;

/** Repeats the last message as a heartbeat, because Fable can think for minutes. */
function startProgress({ _meta, notify }: ServerContext['mcpReq']) {
  const progressToken = _meta?.progressToken;
  let progress = 0;
  let message = 'working';
  function say(text: string): void {
    message = text || message;
    if (progressToken === undefined) return;
    const params = { progressToken, progress: ++progress, message };
    // A client that has disconnected is handled through the abort signal.
    notify({ method: 'notifications/progress', params }).catch(() => {});
  }
  const heartbeat = setInterval(() => say(message), HEARTBEAT_MS);
  return { say, stop: () => clearInterval(heartbeat) };
}

export function defineTool<Input extends z.ZodObject>(name: string, definition: McpToolDefinition<Input>): McpTool {
  const { input, run, ...described } = definition;
  async function call(given: unknown, { mcpReq }: ServerContext): Promise<CallToolResult> {
    const { say, stop } = startProgress(mcpReq);
    try {
      // The SDK has checked the arguments against `input`.
      const { data, lines } = await run(given as z.infer<Input>, { signal: mcpReq.signal, progress: say });
      return { content: [{ type: 'text', text: lines.join('\n') }], structuredContent: { ...data } };
    } catch (error) {
      const text = createScrubber()(`${name} failed, and this is no approval. ${getErrorMessage(error)}`);
      return { content: [{ type: 'text', text }], isError: true };
    } finally {
      stop();
    }
  }
  const inputSchema: z.ZodObject = input;
  return (server) => void server.registerTool(name, { ...described, inputSchema }, call);
}
