import { Client } from '@modelcontextprotocol/client';
import { InMemoryTransport, McpServer } from '@modelcontextprotocol/server';
import { expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { defineTool } from '../../src/mcp/tool.ts';

test("a call that is silent for minutes outlasts a client's limit of one, and leaves no timer", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const server = new McpServer({ name: 'test', version: '1' });
  async function run() {
    await new Promise((resolve) => setTimeout(resolve, 300_000));
    return { data: { done: true }, lines: [] };
  }
  defineTool('slow', { title: '', description: '', input: z.object({}), annotations: {}, run })(server);
  const client = new Client({ name: 'test', version: '1' });
  const [near, far] = InMemoryTransport.createLinkedPair();
  await Promise.all([server.connect(far), client.connect(near)]);

  const result = client.callTool({ name: 'slow' }, { timeout: 60_000, resetTimeoutOnProgress: true, onprogress() {} });
  await vi.advanceTimersByTimeAsync(301_000);
  expect((await result).structuredContent).toEqual({ done: true });
  expect(vi.getTimerCount()).toBe(0);
});
