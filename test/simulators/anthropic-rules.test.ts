import { expect, test } from 'vitest';
import { startAnthropic } from '../support/simulators.ts';
import { assistant, postMessages, recorded, shared, text, times, user } from './requests.ts';

const claude = shared(await startAnthropic({ aliases: { 'claude-opus-9': 'claude-opus-5-6' } }));
const send = (...request) => recorded(claude, postMessages(claude, ...request));

const hi = user('hi');
const chat = (...messages) => ({ messages });
const system = (more = {}) => ({ role: 'system', content: 'note', ...more });
const tool = (more = {}) => ({ name: 'read', input_schema: { type: 'object' }, ...more });
const use = (id, input = {}) => ({ type: 'tool_use', id, name: 'read', input });
const result = (id, content = 'done') => ({ type: 'tool_result', tool_use_id: id, content });
const marked = (ttl = '5m') => text('a', { cache_control: { type: 'ephemeral', ttl } });
const media = (type, media_type, data = 'iVBORw0KGgo=') => ({ type, source: { type: 'base64', media_type, data } });
const closed = (properties) => ({ type: 'object', properties, additionalProperties: false });
const format = (schema) => ({ output_config: { format: { type: 'json_schema', schema } } });
const property = (schema) => format(closed({ a: schema }));
const properties = (count, schema) => Object.fromEntries(times(count, (n) => [`p${n}`, schema]));
const forced = { tools: [tool()], tool_choice: { type: 'any' } };
const oldHaiku = { model: 'claude-haiku-4-5' };
const off = { model: 'claude-haiku-5-5', thinking: { type: 'disabled' } };
const budget = { thinking: { type: 'enabled', budget_tokens: 1024 } };
const search = { type: 'server_tool_use', id: 's', name: 'web_search', input: {} };
const found = { type: 'web_search_tool_result', tool_use_id: 's', content: [] };
const searching = (...later) => ({
  tools: [{ type: 'web_search_20250305', name: 'web_search' }],
  ...chat(hi, assistant([search, use('a')]), ...later),
});
const started = [hi, assistant([use('a')]), user([{ ...result('a'), status: 'running' }]), assistant('Started.')];
const waiting = (...later) => ({ tools: [{ type: 'wait_20261101', name: 'wait' }], ...chat(...started, ...later) });
const summary = { type: 'compaction', content: 'So far', signature: 'abc' };
const advised = (model) => ({
  model: 'claude-fable-5-2',
  tools: [{ type: 'advisor_20260301', name: 'advisor', model }],
});
const clearThinking = { context_management: { edits: [{ type: 'clear_thinking_20251015' }] } };

test.each([
  ['max_tokens: Field required', { max_tokens: undefined }],
  ['maximum allowed number of output', { ...oldHaiku, max_tokens: 64_001 }],
  ['seed: Extra inputs', { seed: 1 }],
  ['tools: Input should be a valid array', { tools: null }],
  ['messages.0.name: Extra inputs', chat({ ...hi, name: 'a' })],
  ['messages.0.content.0.id: Extra inputs', chat(user([text('a', { id: 1 })]))],
  ['metadata.team: Extra inputs', { metadata: { team: 'a' } }],
  ['messages.0.role', chat({ role: 'tool', content: 'a' })],
  ['at least one message', chat()],
  ['non-empty content', chat(user(''))],
  ['must be non-empty', chat(user([text('')]))],
  ['system.0: text content blocks must contain non-whitespace', { system: ' \n' }],
  ['no low surrogate', chat(user('\ud83d'))],
  ['stop sequence', { stop_sequences: ['\n'] }],
  ['prefill', chat(hi, assistant('{'))],
  ['`temperature` is deprecated', { temperature: 0.2 }],
  ['`top_k` is deprecated', { top_k: 5 }],
  ['when thinking is enabled', { ...oldHaiku, ...budget, top_p: 0.5 }],
  ['"thinking.type.disabled" is not supported for', { thinking: { type: 'disabled' } }],
  ['"thinking.type.enabled" is not supported', budget],
  ['"thinking.type.adaptive" is not supported', { ...oldHaiku, thinking: { type: 'adaptive' } }],
  ['not supported at effort "max"', { ...off, output_config: { effort: 'max' } }],
  ['greater than or equal to 1024', { ...oldHaiku, thinking: { type: 'enabled', budget_tokens: 1023 } }],
  ['must be greater than `thinking', { ...oldHaiku, ...budget, max_tokens: 1024 }],
  ['output_config.effort: Input should', { output_config: { effort: 'minimal' } }],
  ['does not support the effort', { ...oldHaiku, output_config: { effort: 'low' } }],
  ['"any" are not supported', forced],
  ['when tool_choice forces', { ...oldHaiku, ...budget, ...forced }],
  ["Tool 'x' not found", { ...off, ...forced, tool_choice: { type: 'tool', name: 'x' } }],
  ['Unexpected role "system"', { ...oldHaiku, ...chat(hi, system()) }],
  ["must follow a 'user'", chat(system(), hi)],
  ["must precede an 'assistant'", chat(hi, system(), hi)],
  ['tools.0.name: String should match', { tools: [tool({ name: 'a.b' })] }],
  ['names must be unique', { tools: [tool(), tool()] }],
  ['input_schema.type', { tools: [tool({ input_schema: {} })] }],
  ['at the top level', { tools: [tool({ input_schema: { type: 'object', anyOf: [] } })] }],
  ["Input tag 'function'", { tools: [tool({ type: 'function' })] }],
  ['tool_use.id: String should match', chat(hi, assistant([use('a:0')]), user([result('a:0')]))],
  ['input: Input should be a valid object', chat(hi, assistant([use('a', '{}')]), user([result('a')]))],
  ['immediately after: b', chat(hi, assistant([use('a'), use('b')]), user([result('a')]))],
  ['immediately after: a', chat(hi, assistant([use('a')]), user([text('first'), result('a')]))],
  ['unexpected `tool_use_id`', chat(user([result('a')]))],
  ['single result', chat(hi, assistant([use('a')]), user([result('a'), result('a')]))],
  ['without a corresponding', searching(user([result('a'), text('and')]))],
  ['without a corresponding', searching(user([result('a')]), assistant([use('b')]), user([result('b')]))],
  ['needs its tool', { ...searching(user([result('a')])), tools: [] }],
  ['corresponding `server_tool_use`', chat(hi, assistant([found]), hi)],
  ['needs the wait tool', chat(...started, hi)],
  ['unexpected `tool_use_id`', waiting(user([result('a')]), assistant('Done.'), user([result('a')]))],
  ['must come first', waiting(user([text('first'), result('a')]))],
  ['must be the first block', chat(hi, assistant([summary]), hi)],
  ['cannot be combined with `stream', { max_tokens: 0, stream: true }],
  ['cannot be combined with `thinking', { max_tokens: 0, ...oldHaiku, ...budget }],
  ['cannot be combined with `output_config', { max_tokens: 0, ...format(closed({})) }],
  ['cannot be combined with a forced', { max_tokens: 0, ...oldHaiku, ...forced }],
  ['cannot be used as an advisor', advised('claude-opus-5-6')],
  ['ids must be unique', chat(hi, ...times(2, () => [assistant([use('a')]), user([result('a')])]).flat())],
  ['content.0.content.0: text content', chat(hi, assistant([use('a')]), user([result('a', [text('')])]))],
  ['media_type: Input should', chat(user([media('image', 'image/bmp')]))],
  ['does not match the provided media type', chat(user([media('image', 'image/jpeg')]))],
  ['invalid base64', chat(user([media('image', 'image/png', 'data:image/png;base64,AA')]))],
  ['8000 pixels', chat(user([media('image', 'image/png', 'iVBORw0KGgoAAAANSUhEUgAAH0EAAAAB')]))],
  ['too many images', { ...oldHaiku, ...chat(user(times(101, () => media('image', 'image/png')))) }],
  ['password protected', chat(user([media('document', 'application/pdf', btoa('%PDF /Encrypt'))]))],
  ['prompt is too long: 200001', { ...oldHaiku, ...chat(user('a'.repeat(800_001))) }],
  ['Found 5', { system: times(5, () => marked()) }],
  ['Found 5', { system: times(4, () => marked()), cache_control: { type: 'ephemeral' } }],
  ['must not come after', { system: [marked(), marked('1h')] }],
  ['top-level ttl differs', { ...chat(user([marked('1h')])), cache_control: { type: 'ephemeral' } }],
  ['cache_control: Extra', chat(hi, assistant([{ type: 'thinking', cache_control: { type: 'ephemeral' } }]), hi)],
  ["'additionalProperties' must", { tools: [tool({ strict: true })] }],
  ["'minimum' is not supported", { ...off, ...property({ type: 'number', minimum: 0 }) }],
  ["'nullable' is not supported", property({ type: 'string', nullable: true })],
  ["'minItems'", property({ type: 'array', minItems: 2 })],
  ["format 'regex'", property({ type: 'string', format: 'regex' })],
  ['look-around', property({ type: 'string', pattern: '(?=a)' })],
  ['recursive', property({ $ref: '#' })],
  ['external', property({ $ref: 'other.json' })],
  ['optional parameters (25)', format(closed(properties(25, { type: 'string' })))],
  ['union types (17)', format(closed(properties(17, { type: ['string', 'null'] })))],
  ['strict tools (21)', { tools: times(21, (n) => tool({ name: `t${n}`, strict: true, input_schema: closed({}) })) }],
])('rejects: %s', async (message, body) => {
  expect((await send(body)).status).toBe(400);
  expect(claude.rejections).toEqual([expect.stringContaining(message)]);
  expect(claude.billedUsd()).toBe(0);
});

test.each([
  ['sampling and a prefill on the old model', { ...oldHaiku, temperature: 0.2, ...chat(hi, assistant('{')) }],
  ['a forced tool where allowed', { model: 'claude-haiku-5-5', ...forced }],
  ['thinking off', off],
  ['results in two messages', chat(hi, assistant([use('a'), use('b')]), user([result('b')]), user([result('a', '')]))],
  ['system messages after user turns', chat(hi, system(), assistant([use('a')]), user([result('a')]), system())],
  ['four markers, long-lived first', { system: [marked('1h'), marked(), marked(), marked()] }],
  ['an image and a PDF', chat(user([media('image', 'image/png'), media('document', 'application/pdf')]))],
  ['a local reference', format({ ...closed({ minimum: { $ref: '#/$defs/a' } }), $defs: { a: { type: 'string' } } })],
  ['results alone while a search is pending', searching(user([result('a')]))],
  ['a system message after a search', searching(user([result('a')]), assistant([found]), system())],
  ['a late result', waiting(user([result('a')]))],
  ['a summary first', chat(assistant([summary]), hi)],
  ['an advisor as capable as the model', advised('claude-fable-5-2')],
  ['an alias', { model: 'claude-opus-9' }],
])('accepts %s', async (_name, body) => {
  expect(await send(body)).toMatchObject({ status: 200 });
});

test.each([
  ['context-management-2025-06-27', clearThinking],
  ['dangerous-tool-use-2026-09-03', { safeguards: [] }],
  ['advanced-tool-use-2025-11-20', { tools: [tool({ defer_loading: true })] }],
  ['per-turn-control-2026-07-01', chat(hi, system({ output_config: { effort: 'low' } }))],
  ['thinking-binding-controls-2026-08-01', { thinking: { type: 'adaptive', block_binding: {} } }],
])('a field of %s needs its header', async (beta, body) => {
  expect((await send(body, { 'anthropic-beta': 'other' })).rejection).toContain('Extra inputs');
  expect((await send(body, { 'anthropic-beta': `other, ${beta}` })).status).toBe(200);
});

test('the newer API version has no sampling parameters on any model', async () => {
  const version = { 'anthropic-version': '2026-10-21' };
  expect((await send(oldHaiku, version)).status).toBe(200);
  expect((await send({ ...oldHaiku, temperature: 1 }, version)).rejection).toContain('temperature: Extra inputs');
});

test('clearing thinking needs thinking on', async () => {
  const call = await send({ ...off, ...clearThinking }, { 'anthropic-beta': 'context-management-2025-06-27' });
  expect(call.rejection).toContain('requires `thinking`');
});

test('checks the key, version, model and path, and keeps its queue for a valid call', async () => {
  claude.next({ text: 'queued' });
  expect((await send({}, { 'x-api-key': 'wrong' })).status).toBe(401);
  expect((await send({}, { 'anthropic-version': '' })).status).toBe(400);
  expect((await send({ model: 'auto' })).status).toBe(404);
  expect((await send({}, {}, '/messages')).status).toBe(404);
  const counted = await postMessages(claude, { max_tokens: undefined }, {}, '/v1/messages/count_tokens');
  expect(await counted.json()).toEqual({ input_tokens: 1 });
  const call = await send({}, {}, '/team/v1/messages?beta=true');
  expect([call.path, call.content.at(-1).text]).toEqual(['/team/v1/messages?beta=true', 'queued']);
});
