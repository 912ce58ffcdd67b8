import fc from 'fast-check';
import { expect, test } from 'vitest';
import { TOOLS, WIRES } from '../support/clients.ts';
import { calling, forcing, historyIn, PDF, PNG, result, user } from '../support/histories.ts';
import { SMALL, SONNET, startProxy } from '../support/proxy.ts';
import { assertProperty, ROOMY } from './check.ts';
import { mutate, mutation } from './mutations.ts';

const HISTORY = [
  user('Fix the bug', { type: 'application/pdf', data: PDF }),
  { ...calling('c1'), text: 'Looking.', thinking: 'Hm.' },
  result('c1', 'captured', { type: 'image/png', data: PNG }),
  { role: 'system', text: 'Be brief.' },
];
const schema = {
  type: 'object',
  properties: { n: { $ref: '#/$defs/n' } },
  $defs: { n: { enum: [1] } },
  required: ['n'],
};
const cache_control = { type: 'ephemeral', ttl: '1h' };

/** The fields that the plain body of each dialect lacks. */
const FURTHER = {
  messages: {
    system: [{ type: 'text', text: 'Be brief.', cache_control }],
    tools: [
      { name: 'read', input_schema: { anyOf: [schema] } },
      { type: 'web_search_20250305', name: 'web_search', max_uses: 2 },
    ],
    thinking: { type: 'enabled', budget_tokens: 2000 },
    output_config: { effort: 'high', format: { type: 'json_schema', schema } },
    context_management: { edits: [{ type: 'clear_thinking_20251015' }] },
    ...{ metadata: { user_id: 'u' }, stop_sequences: ['END'], temperature: 1, speed: 'standard' },
  },
  chat: {
    response_format: { type: 'json_schema', json_schema: { name: 'n', schema } },
    ...{ stream_options: { include_usage: true }, reasoning_effort: 'high', stop: ['END'], n: 1, max_tokens: 99 },
  },
  responses: {
    tools: [
      {
        type: 'namespace',
        name: 'files',
        tools: [{ type: 'function', name: 'read', strict: true, parameters: schema }],
      },
      { type: 'custom', name: 'patch', format: { syntax: 'lark', definition: 'start: "a"' } },
      { type: 'web_search', filters: { allowed_domains: ['a.test'] } },
    ],
    text: { format: { type: 'json_schema', schema } },
    ...{
      reasoning: { effort: 'high', summary: 'auto' },
      max_output_tokens: 99,
      previous_response_id: null,
      store: true,
    },
  },
  gemini: {
    generationConfig: {
      ...{ responseMimeType: 'application/json', responseSchema: schema, maxOutputTokens: 99, stopSequences: ['END'] },
      thinkingConfig: { thinkingLevel: 'HIGH', includeThoughts: true },
    },
  },
};

test.each(WIRES)('$name: a mutated request is answered or refused, never with a 500', async (wire) => {
  const proxy = await startProxy(ROOMY);
  const models = fc.constantFrom('auto', SONNET, SMALL);
  const cases = fc.tuple(models, fc.boolean(), fc.array(mutation, { minLength: 1, maxLength: 2 }));
  await assertProperty(cases, 60, async ([model, stream, mutations]) => {
    const history = historyIn(wire, HISTORY);
    const plain = wire.body({ model, system: 'Be brief.', history, tools: TOOLS.slice(0, 1), stream });
    const body = mutate({ ...plain, ...forcing(wire, 'read'), ...FURTHER[wire.name] }, mutations);
    for (const upstream of [proxy.claude, proxy.host]) upstream.reset();
    const response = await proxy.post(wire.path(model, stream), body, { signal: AbortSignal.timeout(10_000) });
    const text = await response.text();
    // A simulator may itself stumble over what it is passed.
    if (!text.includes('The simulator or its script threw'))
      expect(response.status, text + proxy.logged.at(-1)).toBeLessThan(500);
  });
});
