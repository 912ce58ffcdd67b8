import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, onTestFinished } from 'vitest';
import { shippedPath } from '../../src/lib/package.ts';

export const MCP = { command: process.execPath, args: [shippedPath('bin', 'tiergate.js'), 'mcp'] };

/** The official client, talking to a server that it starts. The test fails if the server writes anything it cannot use. */
export async function connect(server, options = undefined) {
  const client = new Client({ name: 'test', version: '1' }, options);
  const transport = new StdioClientTransport({ ...MCP, stderr: 'ignore', ...server });
  const errors = [];
  client.onerror = (error) => errors.push(error.message);
  onTestFinished(() => client.close());
  await client.connect(transport);
  async function call(name, input = {}, callOptions = undefined) {
    const { content, structuredContent, isError } = await client.callTool({ name, arguments: input }, callOptions);
    expect(errors).toEqual([]);
    return { text: content[0].text, data: structuredContent, isError };
  }
  return { client, call };
}

export function failure(words) {
  return { isError: true, data: undefined, text: expect.stringContaining(words) };
}
