// What the provider adds to a call is a part of its worst case.
import { expect, test, vi } from 'vitest';
import { agent, chatWire, responsesWire, TOOLS } from '../support/clients.ts';
import { FABLE, OPUS, SMALL, SONNET, startProxy } from '../support/proxy.ts';

const SEARCH = { type: 'web_search_20250305', name: 'web_search' };
const ADVISOR = { type: 'advisor_20260301', name: 'advisor', model: FABLE };
const BETAS = { 'anthropic-beta': 'advisor-tool-2026-03-01,mcp-client-2025-11-20,files-api-2025-04-14' };
const withDocument = (source) => ({
  messages: [
    {
      role: 'user',
      content: [
        { type: 'document', source },
        { type: 'text', text: 'Summarise this' },
      ],
    },
  ],
});

/** The request's fields, and what the model makes of them. */
const CASES = {
  'a PDF by URL': [withDocument({ type: 'url', url: 'https://example.com/a.pdf' }), { documentTokens: 900_000 }],
  'a PDF by file id': [withDocument({ type: 'file', file_id: 'file_01' }), { documentTokens: 900_000 }],
  'web search': [{ tools: [{ ...SEARCH, max_uses: 8 }] }, { uses: 10, resultTokens: 25_000 }],
  'web search with no limit': [{ tools: [SEARCH] }, { uses: 10, resultTokens: 25_000 }],
  'web fetch of PDFs': [
    { tools: [{ type: 'web_fetch_20250910', name: 'web_fetch', max_uses: 3, max_content_tokens: 1000 }] },
    { uses: 10, resultTokens: 400_000 },
  ],
  'code execution': [
    { tools: [{ type: 'code_execution_20250825', name: 'code_execution' }] },
    { uses: 10, resultTokens: 100_000 },
  ],
  'an MCP server': [
    {
      mcp_servers: [{ type: 'url', url: 'https://example.com/mcp', name: 'docs' }],
      tools: [{ type: 'mcp_toolset', mcp_server_name: 'docs' }],
    },
    { uses: 10, resultTokens: 100_000 },
  ],
  'an advisor': [{ tools: [ADVISOR] }, { uses: 10, resultTokens: 16_000 }],
};

async function startWithCap(dailyUsd, additions = {}) {
  const proxy = await startProxy({ settings: { budgets: { dailyUsd } }, anthropic: { extraFields: ['mcp_servers'] } });
  proxy.claude.respond = () => ({ additions, delayMs: 10, usage: { output_tokens: 128_000 } });
  const ask = (model, fields) => {
    const body = { model, max_tokens: 8000, messages: [{ role: 'user', content: 'Look this up' }], ...fields };
    return proxy.post('/v1/messages', body, { headers: BETAS });
  };
  return { proxy, ask };
}

test.each(Object.keys(CASES))('%s never passes the cap, and is recorded at its bill', async (name) => {
  const [fields, additions] = CASES[name];
  for (const cap of [1, 12]) {
    const { proxy, ask } = await startWithCap(cap, additions);
    const answers = await Promise.all([OPUS, OPUS, 'auto', 'auto'].map((model) => ask(model, fields)));
    const statuses = answers.map(({ status }) => status);
    expect(proxy.claude.rejections).toEqual([]);
    expect(statuses.filter((status) => status !== 200 && status !== 402)).toEqual([]);
    if (cap === 12) expect(statuses).toContain(200);
    expect(proxy.claude.billedUsd()).toBeLessThanOrEqual(cap);
    expect((await proxy.get('/tiergate/cost')).totalUsd).toBeCloseTo(proxy.claude.billedUsd(), 6);
  }
});

test('near a cap the output limit drops first, and `max_uses` only if that is not enough', async () => {
  const sentUnder = async (cap) => {
    const { proxy, ask } = await startWithCap(cap);
    await ask(OPUS, { max_tokens: 64_000, tools: [{ ...SEARCH, max_uses: 8 }] });
    return { body: proxy.claude.calls[0].body, notes: (await proxy.last()).attempts[0].notes };
  };
  const near = await sentUnder(2.5);
  expect([near.body.tools[0].max_uses, near.body.max_tokens < 64_000]).toEqual([8, true]);
  const nearer = await sentUnder(1);
  expect(nearer.body.tools[0].max_uses).toBe(4);
  expect(nearer.notes).toContain('hosted tools limited to 4 uses by the budget');
});

test.each([1, 1.5, 2])('under a $%d cap, web search takes nothing from the room to answer', async (cap) => {
  const { proxy, ask } = await startWithCap(cap);
  proxy.claude.respond = () => ({});
  await ask(OPUS, { max_tokens: 128_000, tools: [{ ...SEARCH, max_uses: 8 }] });
  // A quarter of the cap, at $22 for a million tokens.
  expect(proxy.claude.calls[0].body.max_tokens).toBeGreaterThan(cap * 11_000);
});

test('an advisor without limits gets the same ones at any budget, and five such requests run side by side', async () => {
  const limited = [{ ...ADVISOR, max_uses: 2, max_tokens: 16_000 }];
  const { proxy, ask } = await startWithCap(50);
  proxy.claude.respond = () => ({ delayMs: vi.waitFor(() => expect(proxy.claude.calls).toHaveLength(5), 10_000) });
  const fields = { max_tokens: 128_000, tools: [ADVISOR] };
  const answers = await Promise.all(Array.from({ length: 5 }, () => ask(OPUS, fields)));
  expect(answers.map(({ status }) => status)).toEqual(Array(5).fill(200));
  const small = await startWithCap(8);
  await small.ask(OPUS, fields);
  for (const { body } of [...proxy.claude.calls, ...small.proxy.claude.calls])
    expect(body.tools).toMatchObject(limited);
});

test("an advisor's own limits are kept", async () => {
  const { proxy, ask } = await startWithCap(50);
  const tools = [{ ...ADVISOR, max_uses: 5, max_tokens: 40_000 }];
  await ask(OPUS, { tools });
  expect(proxy.claude.calls[0].body.tools).toMatchObject(tools);
});

test('a conversation with thinking goes on after its tools were limited', async () => {
  const { proxy } = await startWithCap(3);
  proxy.claude.respond = () => ({ calls: [{ name: TOOLS[0].name }] });
  proxy.claude.next({ calls: [{ name: TOOLS[0].name }], usage: { input_tokens: 480_000 } });
  const body = (plain) => ({ ...plain, tools: [...plain.tools, { type: 'web_search' }] });
  const client = agent(proxy, { wire: responsesWire, model: OPUS, body });
  const answers = [await client.say('Fix the bug'), await client.report(), await client.report()];
  expect(answers.map(({ stop }) => stop)).toEqual(['calls', 'calls', 'calls']);
  expect(proxy.claude.calls.at(-1).body.tools.at(-1).max_uses).toBe(4);
});

test('with plenty of budget, ten searches run side by side and unchanged', async () => {
  const { proxy, ask } = await startWithCap(50);
  proxy.claude.respond = () => ({ delayMs: vi.waitFor(() => expect(proxy.claude.calls).toHaveLength(10), 10_000) });
  const fields = { max_tokens: 128_000, tools: [{ ...SEARCH, max_uses: 8 }] };
  const answers = await Promise.all(Array.from({ length: 10 }, () => ask(OPUS, fields)));
  expect(answers.map(({ status }) => status)).toEqual(Array(10).fill(200));
  for (const { body } of proxy.claude.calls) expect(body).toMatchObject(fields);
});

test("a server-side fallback is held at the fallback's price", async () => {
  const { ask } = await startWithCap(0.2);
  expect((await ask(SONNET, { fallbacks: [{ model: FABLE, max_tokens: 100_000 }] })).status).toBe(402);
  expect((await ask(SONNET, {})).status).toBe(200);
});

test.each([
  ['web_search_options', { web_search_options: {} }],
  ['a web plugin', { plugins: [{ id: 'web', max_results: 5 }] }],
])("a Chat provider's search by %s is held, and its fee is charged", async (_, body) => {
  const searchUnder = async (dailyUsd) => {
    const proxy = await startProxy({ settings: { budgets: { dailyUsd } }, openai: { extraFields: ['plugins'] } });
    const { status } = await agent(proxy, { wire: chatWire, model: SMALL, stream: false, body }).say('Look it up');
    return { status, billed: proxy.host.billedUsd(), recorded: (await proxy.last()).costUsd };
  };
  expect(await searchUnder(0.015)).toEqual({ status: 402, billed: 0, recorded: 0 });
  const { billed, recorded } = await searchUnder(1);
  expect(recorded / billed).toSatisfy((ratio) => ratio >= 1 && ratio < 2);
});

test("a Chat provider's file by id is held at the whole context", async () => {
  const proxy = await startProxy({ settings: { budgets: { dailyUsd: 0.05 } } });
  const messages = [{ role: 'user', content: [{ type: 'file', file: { file_id: 'file-1' } }] }];
  expect((await proxy.post('/v1/chat/completions', { model: SMALL, messages })).status).toBe(402);
});
