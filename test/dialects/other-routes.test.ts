import { describe, expect, test } from 'vitest';
import { agent, chatWire, responsesWire } from '../support/clients.ts';
import { SMALL, SONNET, startProxy } from '../support/proxy.ts';

const PATCH = '*** Begin Patch\n*** Update File: a.js\n-"añ"\n+b\n*** End Patch';
const PATCH_TOOL = { type: 'custom', name: 'ApplyPatch', format: { syntax: 'lark', definition: 'start: hunk+' } };

/** Reads Chat replies, and keeps its history as Responses items. */
const responsesOnChat = {
  ...responsesWire,
  path: chatWire.path,
  readStream: (events) => withItems(chatWire.readStream(events)),
  readBody: (body) => withItems(chatWire.readBody(body)),
};

function withItems(answer) {
  const calls = answer.calls.map(({ id, name, json }) => ({
    type: 'function_call',
    call_id: id,
    name,
    arguments: json,
  }));
  return { ...answer, items: calls };
}

describe.each([
  ['claude', 'auto', SONNET],
  ['host', SMALL, SMALL],
])('on the Chat route, to %s', (at, model, answeredBy) => {
  test.each([
    ['a Responses body', true, responsesOnChat],
    ['a Responses body', false, responsesOnChat],
    ['a Chat body', true, chatWire],
    ['a Chat body', false, chatWire],
  ])('%s with a flat freeform tool finishes a tool loop (streamed: %s)', async (_, stream, wire) => {
    const proxy = await startProxy();
    proxy[at].next(
      { calls: [{ name: 'read', input: { path: 'a.js' } }] },
      { calls: [{ name: 'ApplyPatch', input: { input: PATCH } }] },
      { text: 'Added.' },
    );
    const body = (plain) => ({ ...plain, tools: [...plain.tools, PATCH_TOOL] });
    const client = agent(proxy, { wire, stream, model, body });
    expect((await client.say('Add a flag')).calls).toMatchObject([{ name: 'read', json: '{"path":"a.js"}' }]);
    expect((await client.report()).calls).toMatchObject([{ name: 'ApplyPatch', json: PATCH }]);
    expect(await client.report()).toMatchObject({ text: 'Added.', model: answeredBy });
    const sent = JSON.stringify(proxy[at].calls[2].body);
    expect(sent).toContain('start: hunk+');
    expect(sent).not.toContain('INVALID_JSON');
    expect([(await proxy.last()).turn, proxy[at].rejections]).toEqual(['step', []]);
  });
});

test('a route that is not served says what to do, and blames the base URL only if that may be wrong', async () => {
  const proxy = await startProxy();
  const advice = {
    '/v1/embeddings': "provider's own address",
    '/v1beta/models/m:batchEmbedContents': 'no embeddings',
    '/v1/completions': 'POST /v1/chat/completions',
    '/v1/images/generations': "provider's own address",
    '/v1/messages/batches': 'no batches',
    '/v1/files': 'in the request',
    '/v1/responses/resp_1/cancel': 'only POST /v1/responses',
    '/api/chat': 'OpenAI-compatible',
    '/v1/v1/chat/completions': 'base URL',
    '/v1/v1/messages': 'base URL',
  };
  for (const [path, words] of Object.entries(advice)) {
    const response = await proxy.post(path, { model: 'auto', prompt: 'Hello' });
    const { message } = (await response.json()).error;
    expect([response.status, message]).toEqual([404, expect.stringContaining(words)]);
    expect(message.includes('base URL')).toBe(words === 'base URL');
  }
});
