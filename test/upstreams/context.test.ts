import { expect, test } from 'vitest';
import { agent, chatWire, eventsOf, messagesWire, WIRES } from '../support/clients.ts';
import { HOSTS } from '../support/openai/hosts.ts';
import { HAIKU, SMALL, SONNET, startProxy } from '../support/proxy.ts';

const onCheap = (more = {}) => ({ tiers: { cheap: SMALL }, ...more });
const EASY = 'Summarise this: the build passed.';
const local = (like, context = 32_768) => ({
  settings: onCheap({ providers: { host: { like } }, models: { [SMALL]: { context } } }),
});

const OVERFLOWS = [
  { message: 'Invalid request: Your request exceeded model token limit: 262144 (requested: 357495)' },
  { message: 'request (23347 tokens) exceeds the available context size (8192 tokens), try increasing it' },
  { message: 'too much', type: 'exceed_context_size_error' },
  { message: 'prompt too long; exceeded max context length by 912 tokens' },
  { message: 'the input length exceeds the context length' },
  { message: 'The decoder prompt (length 40012) is longer than the maximum model length of 32768.' },
  { message: 'Input is too long for requested model.' },
  { message: 'The input token count (1196265) exceeds the maximum number of tokens allowed (1048575).' },
  { message: "This model's maximum prompt length is 131072 but the request contains 537812 tokens." },
  { message: 'Your input exceeds the context window of this model.' },
  { message: "The input (90000 tokens) is longer than the model's context length (65536 tokens)." },
  { message: 'Please reduce the length of the messages or completion.' },
  { message: 'invalid params, context window exceeds limit' },
  { message: 'Range of input length should be [1, 129024]' },
];

test("each host's words for an overflow move a routed request, and make a pinned agent compact", async () => {
  const proxy = await startProxy({ settings: onCheap() });
  const inList = [{ error: { code: 400, message: OVERFLOWS[7].message } }];
  const bodies = [
    ...OVERFLOWS.map((error) => ({ error })),
    { error: OVERFLOWS[4].message },
    inList,
    { detail: OVERFLOWS[5].message },
    { error: { message: 'Provider returned error', metadata: { raw: JSON.stringify({ error: OVERFLOWS[6] }) } } },
    { error: { message: 'Provider returned error', metadata: { raw: { error: OVERFLOWS[6] } } } },
    OVERFLOWS[6].message,
  ];
  for (const body of bodies) {
    proxy.host.respond = () => ({ status: 400, body });
    const label = JSON.stringify(body);
    expect((await agent(proxy).say(EASY)).model, label).toBe(HAIKU);
    expect((await agent(proxy, { model: SMALL }).say(EASY)).error, label).toContain('prompt is too long');
  }
  expect(proxy.host.calls).toHaveLength(bodies.length * 2);
});

test("a pinned client of the host's own dialect gets the cue too", async () => {
  const proxy = await startProxy();
  for (const simulator of [proxy.host, proxy.claude]) simulator.respond = () => ({ status: 400, error: OVERFLOWS[1] });
  const chat = await agent(proxy, { wire: chatWire, model: SMALL }).say(EASY);
  expect(JSON.parse(chat.raw).error).toMatchObject({ code: 'context_length_exceeded', message: OVERFLOWS[1].message });
  expect((await agent(proxy, { model: SONNET }).say(EASY)).error).toContain('prompt is too long');
});

test('an overflow that is sent as a server error reaches the agent as a bad request', async () => {
  const proxy = await startProxy();
  proxy.host.respond = () => ({ status: 500, error: "This model's maximum context length is 8192 tokens." });
  for (const wire of WIRES) {
    expect((await agent(proxy, { wire, model: SMALL, stream: false }).say(EASY)).status, wire.name).toBe(400);
  }
});

test('a rate limit on tokens is no overflow', async () => {
  const proxy = await startProxy();
  proxy.host.respond = () => ({ status: 429, error: 'Too many input tokens per minute, please wait.' });
  const answer = await agent(proxy, { model: SMALL }).say(EASY);
  expect([answer.status, answer.error.includes('prompt is too long')]).toEqual([429, false]);
});

test('an output limit as large as the context is lowered before it is sent', async () => {
  const models = { 'kimi-k2.6': { provider: 'host' } };
  const proxy = await startProxy({
    openai: HOSTS.moonshot,
    settings: { providers: { host: { like: 'moonshot' } }, models },
  });
  const answer = await agent(proxy, { model: 'kimi-k2.6', body: { max_tokens: 262_144 } }).say(EASY);
  expect([answer.text, proxy.host.rejections]).toEqual(['ok', []]);
  expect(proxy.host.calls[0].body.max_tokens).toBeGreaterThan(250_000);
});

test.each([
  (asked) => `Your request exceeded model token limit: 20000 (requested: ${9000 + asked})`,
  (asked) => `This model's maximum context length is 20000 tokens. However, you requested ${9000 + asked} tokens.`,
  (asked) =>
    `'max_tokens' is too large: ${asked}. This model's maximum context length is 20000 tokens and your request has 9000 input tokens.`,
  (asked) => `input length and \`max_tokens\` exceed context limit: 9000 + ${asked} > 20000, decrease input length`,
  (asked) =>
    `\`inputs\` tokens + \`max_new_tokens\` must be <= 20000. Given: 9000 \`inputs\` tokens and ${asked} \`max_new_tokens\``,
])('a prompt that fits with less output is sent again with less (%#)', async (complain) => {
  const proxy = await startProxy({ settings: onCheap() });
  proxy.host.respond = ({ max_tokens }) => (max_tokens > 11_000 ? { status: 400, error: complain(max_tokens) } : {});
  for (const model of [SMALL, 'auto']) {
    const answer = await agent(proxy, { model }).say(EASY);
    expect([answer.text, answer.model, proxy.host.calls.at(-1).body.max_tokens]).toEqual(['ok', SMALL, 11_000]);
  }
});

test('with little room for output, a routed request moves and a pinned one is still answered', async () => {
  const proxy = await startProxy({ settings: onCheap() });
  proxy.host.respond = ({ max_tokens }) =>
    max_tokens > 900
      ? { status: 400, error: `exceeded model token limit: 9900 (requested: ${9000 + max_tokens})` }
      : {};
  expect((await agent(proxy).say(EASY)).model).toBe(HAIKU);
  expect((await agent(proxy, { model: SMALL }).say(EASY)).text).toBe('ok');
});

const rows = (count) => Array.from({ length: count }, (_, n) => [n, n % 997, n % 89, n % 7].join(',')).join('\n');

test('dense text is not sent to a provider that would cut it, and prose of more bytes is', async () => {
  const proxy = await startProxy(local('ollama'));
  for (const wire of WIRES) {
    const text = `Summarise this:\n${rows(5000)}`;
    expect((await agent(proxy, { wire }).say(text)).model).toBe(HAIKU);
    expect((await agent(proxy, { wire, model: 'cheap' }).say(text)).error).toContain('prompt is too long');
  }
  expect(proxy.host.calls).toEqual([]);
  const prose = 'Everything considered, the documentation remains understandable. '.repeat(2000);
  expect((await agent(proxy, { model: 'cheap' }).say(prose)).model).toBe(SMALL);
});

test('dense text leaves less of a shared context for the output', async () => {
  const proxy = await startProxy(local('vllm'));
  const table = rows(1800);
  await agent(proxy, { model: 'cheap' }).say(table);
  // Each digit and each comma is a token.
  expect(proxy.host.calls[0].body.max_tokens).toBeLessThan(32_768 - table.length);
});

test('each listed model states its context and its output limit', async () => {
  const proxy = await startProxy({ settings: onCheap() });
  const { data } = await proxy.get('/v1/models');
  const limits = (context, output) => ({
    ...{ max_input_tokens: context, context_length: context, context_window: context },
    ...{ max_tokens: output, max_output_tokens: output },
  });
  for (const entry of data) expect(entry).toMatchObject(limits(expect.any(Number), expect.any(Number)));
  expect(data.find(({ id }) => id === 'cheap')).toMatchObject(limits(200_000, 16_000));
  expect(await proxy.get('/v1/models/auto')).toMatchObject(limits(1_000_000, 128_000));
});

test("a Messages stream from a Chat host opens with about the prompt's size, and ends with the host's count", async () => {
  const proxy = await startProxy();
  proxy.host.next({}, { usage: null });
  for (const counted of [true, false]) {
    const { raw } = await agent(proxy, { wire: messagesWire, model: SMALL }).say('Some more words. '.repeat(2000));
    const events = eventsOf(raw);
    const real = proxy.host.calls.at(-1).usage.prompt_tokens;
    const opening = events[0].message.usage;
    expect(opening.input_tokens / real).toBeCloseTo(1, 0);
    // Claude Code keeps the opening figure where the closing one is zero.
    const closing = Object.entries(events.at(-2).usage).filter(([, tokens]) => tokens > 0);
    const {
      input_tokens,
      cache_read_input_tokens = 0,
      cache_creation_input_tokens = 0,
    } = { ...opening, ...Object.fromEntries(closing) };
    expect(input_tokens + cache_read_input_tokens + cache_creation_input_tokens).toBe(
      counted ? real : opening.input_tokens,
    );
  }
});
