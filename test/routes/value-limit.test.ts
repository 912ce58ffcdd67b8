import { brotliCompressSync, constants, gzipSync } from 'node:zlib';
import supertest from 'supertest';
import { expect, test } from 'vitest';
import { agent, chatWire } from '../support/clients.ts';
import { startProxy } from '../support/proxy.ts';

/** About `count` lists, with hardly a comma among them. */
const nested = (count) => `[${`${'['.repeat(100)}${']'.repeat(100)},`.repeat(count / 100)}0]`;
const HELLO = '"model":"auto","max_tokens":9,"messages":[{"role":"user","content":"Hello"}]';

const toError = ({ status, body }) => [status, body.error.message];
const TOO_MANY = [413, expect.stringContaining('more than 2000000 JSON values')];

test.each([
  ['nested', nested(2_100_000)],
  ['flat', `[${'0,'.repeat(2_100_000)}0]`],
  ['as long numbers count', `[${'7301948826504417283,'.repeat(210_000)}0]`],
  ['nested in one another', '['.repeat(2_100_000) + ']'.repeat(2_100_000)],
])('millions of values, %s, are refused in each coding and on each route', async (_, value) => {
  const proxy = await startProxy();
  const body = `{${HELLO},"extra":${value}}`;
  const gzip = gzipSync(body, { level: 1 });
  const br = brotliCompressSync(body, { params: { [constants.BROTLI_PARAM_QUALITY]: 1 } });
  const post = (path, bytes, coding) => supertest(proxy.url).post(path).set('content-encoding', coding).send(bytes);
  expect(toError(await post('/v1/messages', body, 'identity'))).toEqual(TOO_MANY);
  expect(toError(await post('/v1/chat/completions', br, 'br'))).toEqual(TOO_MANY);
  for (const path of [
    '/v1/responses',
    '/v1/messages/count_tokens',
    '/v1beta/models/auto:generateContent',
    '/tiergate/route',
  ]) {
    expect(toError(await post(path, gzip, 'gzip'))).toEqual(TOO_MANY);
  }
});

test('JSON inside strings counts where it would be parsed, and only there', async () => {
  const proxy = await startProxy();
  const json = `{"a":${nested(750_000)}}`;
  const three = (item) => ['a', 'b', 'c'].map(item);
  const call = (text) => (id) => ({ id, type: 'function', function: { name: 'read', arguments: text } });
  for (const text of [json, JSON.stringify(json)]) {
    const messages = [{ role: 'assistant', tool_calls: three(call(text)) }];
    expect(toError(await supertest(proxy.url).post('/v1/chat/completions').send({ model: 'auto', messages }))).toEqual(
      TOO_MANY,
    );
  }
  const packed = `tiergate.${Buffer.from(json).toString('base64url')}`;
  const input = three(() => ({ type: 'reasoning', encrypted_content: packed }));
  expect(toError(await supertest(proxy.url).post('/v1/responses').send({ model: 'auto', input }))).toEqual(TOO_MANY);

  const contents = [{ role: 'user', parts: three(() => ({ text: json })) }];
  const offline = await startProxy({ env: { ANTHROPIC_API_KEY: undefined, HOST_KEY: undefined } });
  await supertest(offline.url).post('/v1beta/models/auto:countTokens').send({ contents }).expect(200);
});

test("millions of values in a reply's tool calls are a malformed reply", async () => {
  const proxy = await startProxy();
  const json = `{"a":${nested(1_100_000)}}`;
  const message = {
    role: 'assistant',
    tool_calls: ['a', 'b'].map((id) => ({ id, function: { name: 'read', arguments: json } })),
  };
  proxy.host.respond = () => ({ status: 200, body: { choices: [{ index: 0, message, finish_reason: 'tool_calls' }] } });
  const headers = { 'x-tiergate-fallback': 'off' };
  const answer = await agent(proxy, { wire: chatWire, model: 'small-1', stream: false, headers }).say('Hello');
  expect(answer).toMatchObject({ status: 502, error: expect.stringContaining('more than 2000000 JSON values') });
});
