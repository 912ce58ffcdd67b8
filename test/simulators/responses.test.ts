// The Responses simulator against OpenAI's own SDK.
import OpenAI from 'openai';
import { toResponseInputItems } from 'openai/lib/responses/ResponseInputItems';
import { describe, expect, test } from 'vitest';
import { startResponses } from '../support/simulators.ts';
import { shared } from './requests.ts';

const simulator = shared(await startResponses({ context: 300_000 }));
const { responses, models } = new OpenAI({ baseURL: `${simulator.url}/v1`, apiKey: 'sk-test-openai', maxRetries: 0 });

const words = 'añ雪🙂';
const tools = [
  { type: 'function', name: 'write', parameters: { type: 'object', properties: {} }, strict: false },
  { type: 'custom', name: 'patch' },
];
const BASE = { model: 'gpt-6.2-sol', store: false, input: 'hi' };
const user = (content) => ({ role: 'user', content });

describe.each([true, false])('stream: %s', (stream) => {
  const respond = (more) =>
    stream ? responses.stream({ ...BASE, ...more }).finalResponse() : responses.create({ ...BASE, ...more });

  test.each([{}, { split: 1, framing: 'crlf' }])('the SDK runs a tool loop over %j', async (wire) => {
    const calls = [
      { name: 'write', input: { words } },
      { name: 'patch', input: { input: words } },
    ];
    simulator.next({ text: [...words], calls, ...wire });
    const first = await respond({ tools, reasoning: { summary: 'auto' } });
    expect(first).toMatchObject({
      status: 'completed',
      output_text: words,
      output: [
        { type: 'reasoning', summary: [{ text: 'Let me think.' }] },
        { type: 'message', phase: 'commentary' },
        { type: 'function_call', arguments: JSON.stringify({ words }) },
        { type: 'custom_tool_call', input: words },
      ],
      usage: simulator.calls[0].usage,
    });
    const results = first.output.slice(2).map(({ type, call_id }) => ({ type: `${type}_output`, call_id, output: '' }));
    const second = await respond({ tools, input: [user('hi'), ...toResponseInputItems(first.output), ...results] });
    expect([second.output_text, simulator.calls[1].thinkingRead]).toEqual(['ok', 1]);
  });

  test('a refusal and an output limit are read as such', async () => {
    simulator.next({ refuse: { explanation: 'No.' } }, { text: 'word '.repeat(100) });
    expect((await respond()).output[0].content).toMatchObject([{ type: 'refusal', refusal: 'No.' }]);
    expect((await respond({ max_output_tokens: 16 })).incomplete_details).toEqual({ reason: 'max_output_tokens' });
  });
});

test("the SDK's snapshots add up to the finished items, and an error event is thrown", async () => {
  simulator.next(
    { text: [...words], calls: [{ name: 'write', input: { words } }] },
    { errorEvent: { message: 'Busy.' } },
  );
  const snapshots = {};
  const stream = responses.stream({ ...BASE, tools });
  for (const name of ['output_text', 'function_call_arguments'])
    stream.on(`response.${name}.delta`, ({ snapshot }) => Object.assign(snapshots, { [name]: snapshot }));
  await stream.done();
  expect(snapshots).toEqual({ output_text: words, function_call_arguments: JSON.stringify({ words }) });
  await expect(responses.stream(BASE).finalResponse()).rejects.toThrow('Busy.');
  expect((await models.list()).data).toContainEqual(expect.objectContaining({ id: BASE.model }));
});

test('it rejects what OpenAI rejects, with its codes', async () => {
  const [reasoning, message] = (await responses.create(BASE)).output;
  const call = { type: 'function_call', call_id: 'a', name: 'write', arguments: '{}' };
  const update = { type: 'configuration_update', reasoning: { effort: 'low' } };
  for (const [change, expected] of [
    [{ model: 'gpt-6.3-astra', input: [reasoning, message] }, { code: 'invalid_encrypted_content' }],
    [{ input: [{ ...reasoning, encrypted_content: null }, message] }, { status: 404 }],
    [{ input: [reasoning, user('hi')] }, { message: expect.stringContaining('required following item') }],
    [{ input: [call] }, { message: expect.stringContaining('No tool output') }],
    [{ input: [update, update, user('hi')] }, { status: 400 }],
    [{ reasoning: { effort: 'none' } }, { status: 400 }],
    [{ temperature: 0.5 }, { status: 400 }],
    [{ max_output_tokens: 1 }, { status: 400 }],
    [{ store: undefined }, { status: 400 }],
    [{ input: 'word'.repeat(300_001) }, { code: 'context_length_exceeded' }],
    [{ model: 'gpt-0' }, { status: 404, code: 'model_not_found' }],
  ]) {
    await expect(responses.create({ ...BASE, ...change }), JSON.stringify(expected)).rejects.toMatchObject(expected);
  }
});

test('the cache is written once, read by a longer prompt, and lost with a new effort or key', async () => {
  const opening = [user('word'.repeat(2000))];
  const longer = [...opening, user('more')];
  const details = [];
  simulator.respond = () => ({ thinking: false });
  for (const more of [{ input: opening }, {}, { reasoning: { effort: 'low' } }, { prompt_cache_key: 'other' }])
    details.push(
      Object.values((await responses.create({ ...BASE, input: longer, ...more })).usage.input_tokens_details),
    );
  expect(details).toEqual([
    [0, 2000],
    [2000, 1],
    [0, 2001],
    [0, 2001],
  ]);
  expect(simulator.billedUsd()).toBeCloseTo((6003 * 2.5 + 2000 * 0.1 + 4 * 10) / 1e6, 10);
});
