import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { history, text, toolName, tools } from '../properties/arbitraries.ts';
import { anyOf, assertProperty, ROOMY } from '../properties/check.ts';
import {
  agent,
  CLIENTS,
  chatWire,
  geminiWire,
  messagesWire,
  responsesWire,
  SYSTEM,
  WIRES,
} from '../support/clients.ts';
import { CARBON, FLASH_LITE, HYDROGEN, startGoogleProxy } from '../support/gemini/proxy.ts';
import { createSigner } from '../support/gemini/signatures.ts';
import { calling, forcing, historyIn, PDF, PNG, result, user } from '../support/histories.ts';
import { gif } from '../support/images.ts';
import { verdict } from '../support/judge.ts';
import { SMALL, SONNET } from '../support/proxy.ts';

const read = (path) => ({ name: 'read', input: { path } });
const signaturesIn = ({ text }) => [...text.matchAll(/"thoughtSignature":"([^"]+)"/g)].map((match) => match[1]);
const outcomes = async (proxy) => (await proxy.last()).attempts.map(({ outcome }) => outcome);
const totalUsd = async (proxy) =>
  (await proxy.get('/tiergate/requests')).reduce((sum, { costUsd }) => sum + costUsd, 0);
const chunk = (parts, finishReason?) => ({ candidates: [{ content: { role: 'model', parts }, finishReason }] });

describe('thought signatures', () => {
  test.each(CLIENTS)('come back at every step, on a cached prefix and at the right cost: $label', async (client) => {
    const proxy = await startGoogleProxy();
    const { gemini } = proxy;
    const coder = agent(proxy, { ...client, model: 'sonnet', system: SYSTEM.repeat(6) });
    gemini.next(
      { text: 'Reading.', calls: [read('a'), read('b')] },
      { calls: [read('c')] },
      { text: ['All ', 'read.'] },
    );
    const first = await coder.say('Read them');
    expect(first).toMatchObject({
      text: 'Reading.',
      stop: 'calls',
      calls: [{ json: '{"path":"a"}' }, { name: 'read' }],
    });
    await coder.report();
    await proxy.restart();
    expect(await coder.report()).toMatchObject({ text: 'All read.', stop: 'done', model: HYDROGEN });
    const last = coder.history.at(-1);
    await coder.say('Thanks');

    // A Messages client's answer must end in its text, so it alone does not get the signature that follows the text.
    if (client.wire === messagesWire) expect(last.content.at(-1).type).toBe('text');
    expect(gemini.calls.map(({ thinkingRead }) => thinkingRead)).toEqual([
      0,
      1,
      2,
      client.wire === messagesWire ? 2 : 3,
    ]);
    const usages = gemini.calls.map(({ usage }) => usage);
    expect(usages.slice(1).map((usage) => usage.cachedContentTokenCount)).toEqual(
      usages.slice(0, -1).map((usage) => usage.promptTokenCount),
    );
    expect(usages.every(({ thoughtsTokenCount }) => thoughtsTokenCount > 0)).toBe(true);
    expect(await totalUsd(proxy)).toBeCloseTo(gemini.billedUsd(), 8);
  });

  test.each(WIRES)('go to no other provider, whose own calls Gemini accepts: $name', async (wire) => {
    const second = await startGoogleProxy();
    const proxy = await startGoogleProxy({
      settings: {
        providers: { other: { api: 'gemini', baseUrl: second.gemini.url, apiKeyEnv: 'GEMINI_API_KEY' } },
        tiers: { opus: SONNET, cheap: SMALL, fable: `${HYDROGEN}@other` },
      },
    });
    const upstreams = { sonnet: proxy.gemini, opus: proxy.claude, cheap: proxy.host, fable: second.gemini };
    const coder = agent(proxy, { wire }).type('Read them');
    for (const tier of ['sonnet', 'opus', 'cheap', 'fable', 'sonnet']) {
      coder.options.model = tier;
      upstreams[tier].next({ calls: [read(tier)] });
      expect((await (coder.lastCalls.length > 0 ? coder.report() : coder.send())).stop).toBe('calls');
    }
    const made = proxy.gemini.calls[0].content.parts[0].thoughtSignature;
    expect(signaturesIn(proxy.gemini.calls[1])).toEqual([made, ...Array(3).fill('skip_thought_signature_validator')]);
    for (const { calls } of [proxy.claude, proxy.host, second.gemini]) {
      expect([calls[0].text.includes(made), calls[0].text.includes('tiergate.ey')]).toEqual([false, false]);
    }
    expect(Object.values(upstreams).flatMap(({ rejections }) => rejections)).toEqual([]);
  });

  test('are put back for Claude Code, which drops them when it resumes', async () => {
    const proxy = await startGoogleProxy();
    const billing = (n) => `x-anthropic-billing-header: cch=${n};\n${SYSTEM}`;
    const coder = agent(proxy, { model: 'sonnet', system: billing(1) });
    proxy.gemini.next({ text: 'Reading.', calls: [read('a')] }, { calls: [read('b')] });
    await coder.say('Read them');
    await coder.report();
    await coder.report();
    const before = proxy.sent().contents;
    for (const message of coder.history.filter(({ role }) => role === 'assistant'))
      message.content = message.content.filter(({ type }) => type !== 'thinking');
    coder.options.system = billing(2);
    await coder.say('Why?');
    expect(proxy.sent().contents.slice(0, before.length)).toEqual(before);
    expect(proxy.gemini.calls.at(-1).thinkingRead).toBe(2);
  });

  test.each(WIRES)('that are no longer valid are left out from then on: $name', async (wire) => {
    const signer = createSigner();
    const proxy = await startGoogleProxy({ gemini: { signer } });
    const coder = agent(proxy, { wire, model: 'sonnet' });
    proxy.gemini.next({ calls: [read('a')] }, { calls: [read('b')] });
    await coder.say('Read them');
    signer.reset();
    await coder.report();
    expect((await coder.report()).stop).toBe('done');
    expect([proxy.gemini.rejections, proxy.gemini.calls.at(-1).thinkingRead]).toEqual([
      ['Corrupted thought signature.'],
      1,
    ]);
  });
});

describe('endings', () => {
  test.each([
    ['a blocked prompt', { refuse: true }, 'prohibited_content'],
    ['a safety stop after a call', { refuse: true, calls: [read('secret')] }, 'safety'],
    ['a recitation', { text: [], stop: 'RECITATION' }, 'recitation'],
    ['a block for a reason in free text', { frames: [{ promptFeedback: { blockReason: 'Fix the bug' } }] }, null],
  ])('%s is a refusal, and another model answers', async (_name, reply, refusalCategory) => {
    const proxy = await startGoogleProxy();
    proxy.gemini.next(reply);
    expect(await agent(proxy).say('tier:fable Fix the bug')).toMatchObject({ text: 'ok', calls: [], stop: 'done' });
    expect((await proxy.last()).attempts).toMatchObject([
      { model: CARBON, outcome: 'refused', refusalCategory },
      { outcome: 'ok' },
    ]);
  });

  test.each([
    ['a malformed call', { calls: [read('a')], partialCall: { name: 'edit', json: '{"pa' } }],
    ['an unexpected call', { text: [], stop: 'UNEXPECTED_TOOL_CALL' }],
    ['a stream that is cut after a call', { calls: [read('a')], cut: true }],
    ['a reset connection', { calls: [read('a')], cut: 'reset' }],
    ['an error inside the stream', { calls: [read('a')], errorEvent: { code: 503 } }],
    ['an empty answer', { text: [] }],
    ['a call without a name', { frames: [chunk([{ functionCall: { args: {} } }], 'STOP')] }],
    ['an event of another shape', { frames: [{ candidates: [{ content: { parts: 'text' } }] }] }],
  ])('%s is tried again, unseen by any client', async (_name, reply) => {
    const proxy = await startGoogleProxy();
    for (const wire of WIRES) {
      proxy.gemini.next(reply);
      expect(await agent(proxy, { wire }).say('Fix the bug')).toMatchObject({ text: 'ok', calls: [], stop: 'done' });
      expect(await outcomes(proxy)).toEqual(['failed', 'ok']);
    }
  });

  test.each(WIRES)(
    'a stream that is cut after text is an error, and is charged at least its bill: $name',
    async (wire) => {
      const proxy = await startGoogleProxy();
      proxy.gemini.next({ text: 'Half an', cut: true });
      const answer = await agent(proxy, { wire }).say('Fix the bug');
      expect([answer.stop, answer.error]).toEqual([undefined, expect.stringContaining('stopped before its end')]);
      expect(await totalUsd(proxy)).toBeGreaterThanOrEqual(proxy.gemini.billedUsd());
    },
  );

  test('a model may have nothing to add to a result', async () => {
    const proxy = await startGoogleProxy();
    const coder = agent(proxy);
    proxy.gemini.next({ calls: [read('a')] }, { text: [] });
    await coder.say('Read it');
    expect(await coder.report()).toMatchObject({ text: '', stop: 'done' });
  });

  test('a small limit that hidden thoughts use up is raised', async () => {
    const proxy = await startGoogleProxy();
    proxy.gemini.respond = () => ({ thinking: 'Hm. '.repeat(100), text: 'A title' });
    const answer = await agent(proxy, { model: 'sonnet', body: { max_tokens: 20 } }).say('Name this');
    expect([answer.text, proxy.sent().generationConfig.maxOutputTokens]).toEqual(['A title', 4116]);
  });

  test('an overflow has the words that make agents compact', async () => {
    const proxy = await startGoogleProxy({ gemini: { context: 100 } });
    expect(await agent(proxy).say('Fix it')).toMatchObject({
      status: 400,
      error: expect.stringContaining('prompt is too long'),
    });
    expect((await agent(proxy, { wire: chatWire }).say('Fix it')).raw).toContain('context_length_exceeded');
  });

  test("a rate limit's wait is read from the body, and a wrong key is named as the cause", async () => {
    const proxy = await startGoogleProxy();
    const error = { message: 'You exceeded your current quota.', details: [{ retryDelay: '33.2s' }] };
    proxy.gemini.respond = () => ({ status: 429, error });
    expect((await agent(proxy).say('Fix it')).headers.get('retry-after')).toBe('34');
    expect((await proxy.last()).attempts[0].error).toContain('a rate limit was reached');

    const locked = await startGoogleProxy({ env: { GEMINI_API_KEY: 'another-key' } });
    await agent(locked).say('Fix it');
    expect((await locked.last()).attempts[0].error).toContain('the API key was not accepted');
  });
});

describe('requests', () => {
  test('any history is accepted, and what follows an answer never changes what was sent before it', async () => {
    const proxy = await startGoogleProxy(ROOMY);
    const options = fc.record({ wire: anyOf(WIRES), stream: fc.boolean(), system: text, tools });
    const forced = fc.option(fc.option(toolName, { nil: undefined }), { freq: 2 });
    let conversations = 0;
    await assertProperty(fc.tuple(options, history, history, forced), 80, async ([given, earlier, later, choice]) => {
      proxy.gemini.reset();
      const headers = { 'x-tiergate-conversation': `c${conversations++}` };
      const body = choice === null ? {} : forcing(given.wire, choice);
      const client = agent(proxy, { ...given, model: 'sonnet', headers, body });
      client.history.push(...historyIn(given.wire, [...earlier, user('Fix the bug')]));
      await client.send();
      client.history.push(...historyIn(given.wire, [user('The first'), ...later]));
      expect([(await client.send()).stop, proxy.gemini.rejections]).toEqual(['done', []]);
      const [first, second] = proxy.gemini.calls.map((call) => call.body);
      expect({ ...second, contents: second.contents.slice(0, first.contents.length) }).toEqual(first);
    });
  });

  test('a tool keeps its name for the client, its schema its meaning, and its arguments their digits', async () => {
    const proxy = await startGoogleProxy();
    const properties = {
      kind: { const: 'a' },
      item: { $ref: '#/$defs/item', description: 'One.' },
      const: { type: 'string' },
    };
    const parameters = { type: 'object', properties, $defs: { item: { type: 'string' } } };
    proxy.gemini.respond = ({ tools }) => {
      const call = JSON.stringify(
        chunk([{ functionCall: { name: tools[0].functionDeclarations[0].name, args: 0 } }], 'STOP'),
      );
      return { frames: [`data: ${call.replace(':0', ':{"id":12345678901234567891}')}\n\n`] };
    };
    const answer = await agent(proxy, { wire: chatWire, tools: [{ name: '1password', parameters }] }).say('Use it');
    expect(answer.calls).toMatchObject([{ name: '1password', json: '{"id":12345678901234567891}' }]);
    expect(proxy.sent().tools[0].functionDeclarations[0].parametersJsonSchema.properties).toEqual({
      kind: { enum: ['a'] },
      item: { description: 'One.', anyOf: [{ $ref: '#/$defs/item' }] },
      const: { type: 'string' },
    });
  });

  test('images and PDFs go inline, inside a result too, and a GIF is left out with a notice', async () => {
    const proxy = await startGoogleProxy();
    const [image, pdf] = [
      { type: 'image/png', data: PNG },
      { type: 'application/pdf', data: PDF },
    ];
    const coder = agent(proxy);
    coder.history.push(
      ...historyIn(messagesWire, [user(pdf, gif(1, 1)), calling('a'), result('a', image), user('And?')]),
    );
    await coder.send();
    const inline = ({ type, data }) => ({ inlineData: { mimeType: type, data } });
    const [asked, , answered, added] = proxy.sent().contents;
    expect(asked.parts).toEqual([inline(pdf), { text: expect.stringContaining('cannot read a GIF') }]);
    expect([answered.parts[0].functionResponse.parts, added.parts[0]]).toEqual([[inline(image)], { text: 'And?' }]);
  });

  const schema = { type: 'object', properties: { colour: { type: 'string' } } };
  test.each([
    [
      'the highest effort',
      messagesWire,
      CARBON,
      { output_config: { effort: 'max' } },
      { thinkingConfig: { thinkingLevel: 'HIGH' } },
    ],
    [
      'no thinking',
      chatWire,
      FLASH_LITE,
      { reasoning_effort: 'none' },
      { thinkingConfig: { thinkingLevel: 'MINIMAL' } },
    ],
    [
      'no thinking where it stays on',
      chatWire,
      HYDROGEN,
      { reasoning_effort: 'none' },
      { thinkingConfig: { thinkingLevel: 'LOW' } },
    ],
    [
      'summaries',
      responsesWire,
      HYDROGEN,
      { reasoning: { summary: 'auto' } },
      { thinkingConfig: { includeThoughts: true } },
    ],
    [
      'a schema',
      messagesWire,
      HYDROGEN,
      { output_config: { format: { type: 'json_schema', schema } } },
      { responseJsonSchema: schema },
    ],
    [
      'JSON',
      chatWire,
      HYDROGEN,
      { response_format: { type: 'json_object' } },
      { responseMimeType: 'application/json' },
    ],
    ['six stops', messagesWire, HYDROGEN, { stop_sequences: [...'abcdef'] }, { stopSequences: [...'abcde'] }],
    ['too much output', messagesWire, CARBON, { max_tokens: 100_000 }, { maxOutputTokens: 32_768 }],
  ])('a wish for %s', async (_name, wire, model, body, config) => {
    const proxy = await startGoogleProxy();
    expect((await agent(proxy, { wire, model, body }).say('Name a colour')).stop).toBe('done');
    expect(proxy.sent().generationConfig).toMatchObject(config);
  });

  test('a client that asks for thoughts sees them, with their count', async () => {
    const proxy = await startGoogleProxy();
    const body = { generationConfig: { thinkingConfig: { includeThoughts: true } } };
    const { raw } = await agent(proxy, { wire: geminiWire, stream: false, model: 'sonnet', body }).say('Why?');
    expect(JSON.parse(raw)).toMatchObject({
      candidates: [{ content: { parts: [{ text: 'Let me think.', thought: true }, { text: 'ok' }] } }],
      usageMetadata: proxy.gemini.calls[0].usage,
    });
  });

  test('tokens are counted by Gemini, with the instructions and the tools', async () => {
    const proxy = await startGoogleProxy({ settings: { contracts: { enabled: false } } });
    const body = {
      model: 'sonnet',
      system: SYSTEM,
      messages: [{ role: 'user', content: 'Hello' }],
      tools: [{ name: 'read', input_schema: schema }],
    };
    const counted = await (await proxy.post('/v1/messages/count_tokens', body)).json();
    await (await proxy.post('/v1/messages', { ...body, max_tokens: 2000 })).text();
    expect(counted.input_tokens).toBe(proxy.gemini.calls[1].usage.promptTokenCount);
  });

  test('a cap lowers the output limit, so that endless thinking stays under it', async () => {
    const proxy = await startGoogleProxy({ settings: { budgets: { dailyUsd: 0.1 } } });
    proxy.gemini.respond = () => ({ thinking: 'Hm. '.repeat(70_000) });
    expect((await agent(proxy, { wire: chatWire, model: HYDROGEN }).say('Think')).stop).toBe('length');
    expect(proxy.gemini.billedUsd()).toBeLessThanOrEqual(0.1);
    expect(await totalUsd(proxy)).toBeCloseTo(proxy.gemini.billedUsd(), 8);
  });

  test('the judge runs on the cheap tier, with the least thinking', async () => {
    const proxy = await startGoogleProxy({ settings: { routing: { judge: undefined } }, clock: { judgeMs: 20_000 } });
    proxy.gemini.next(verdict('plan'));
    expect((await agent(proxy).say('zxqv blorp')).model).toBe(CARBON);
    expect(proxy.gemini.calls[0]).toMatchObject({ path: expect.stringContaining(FLASH_LITE), effort: 'minimal' });
  });
});
