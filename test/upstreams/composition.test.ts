// An upstream's format, transport and credentials combine freely. Here the Messages format goes to a cloud-style API:
// the model is in the URL, events come one to a line, and each request is signed.
import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { getBillingTerms } from '../../src/budget/billing-terms.ts';
import { shipped } from '../../src/config/shipped.ts';
import { API_FORMATS, UPSTREAM_APIS } from '../../src/core/model.ts';
import { UpstreamError } from '../../src/upstreams/errors.ts';
import { UPSTREAMS } from '../../src/upstreams/registry.ts';
import { agent, CLIENTS } from '../support/clients.ts';
import { messageStart, textBlock } from '../support/frames.ts';
import { SONNET, startProxy } from '../support/proxy.ts';

const sign = (method, path, body) =>
  createHmac('sha256', 'made-up').update(`${method} ${path}\n`).update(body).digest('hex');

async function signingCredentials({ method, url, body }) {
  await sleep(1);
  return { 'x-signature': sign(method, new URL(url).pathname, body) };
}

const jsonLinesTransport = {
  buildUrl: ({ baseUrl }, { kind, model }) => `${baseUrl}/model/${model.id}/${kind}`,
  createDecoder() {
    let partialLine = '';
    return {
      push(chunk) {
        const lines = (partialLine + chunk).split('\n');
        partialLine = lines.pop();
        return lines;
      },
      end: () => ({ events: [] }),
    };
  },
};

const EVENTS = [
  messageStart(),
  ...textBlock(0, 'Signed ', 'and sent'),
  { type: 'message_delta', delta: { stop_reason: 'end_turn' }, usage: { output_tokens: 3 } },
  { type: 'message_stop' },
];

/** A server that checks each signature against the bytes that it received, behind a proxy that uses `credentials`. */
async function startSignedApi(credentials) {
  const received = [];
  const server = createServer(async (request, response) => {
    const { method, url, headers } = request;
    const body = await buffer(request);
    received.push({ url, headers });
    if (headers['x-signature'] !== sign(method, url, body)) {
      response.writeHead(401).end(JSON.stringify({ error: { message: `Bad signature ${headers['x-signature']}` } }));
    } else if (url.endsWith('/countTokens')) response.end('{"input_tokens":42}');
    else response.end(EVENTS.map((event) => `${JSON.stringify(event)}\n`).join(''));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');

  const original = UPSTREAMS.anthropic;
  UPSTREAMS.anthropic = { format: original.format, transport: jsonLinesTransport, credentials };
  onTestFinished(() => {
    UPSTREAMS.anthropic = original;
    server.close();
  });
  const proxy = await startProxy({ env: { TIERGATE_ANTHROPIC_BASE_URL: `http://127.0.0.1:${server.address().port}` } });
  return { proxy, received };
}

// The compiler cannot see into the two data files.
test.each(UPSTREAM_APIS)('the API %s has one format, defaults for its models, and billing terms', (api) => {
  expect(UPSTREAMS[api].format.name).toBe(API_FORMATS[api]);
  expect(shipped.defaults[api], 'defaults in policies/models.json').toHaveProperty('context');
  expect(getBillingTerms({ provider: { api } }), 'policies/billing.yaml').toHaveProperty('hostedTools');
});

test('every client is answered through another transport, with the exact bytes of the body signed', async () => {
  const { proxy, received } = await startSignedApi(signingCredentials);
  for (const client of CLIENTS) {
    // Long enough for the history cache, which assembles the body from pieces.
    const answer = await agent(proxy, { ...client, model: SONNET }).say('Grüße. '.repeat(3000));
    expect(answer).toMatchObject({ status: 200, text: 'Signed and sent', stop: 'done' });
  }
  expect(received.map(({ url }) => url)).toEqual(CLIENTS.map(() => `/model/${SONNET}/generate`));
  expect(received[0].headers).toHaveProperty('anthropic-version');
  expect(received[0].headers).not.toHaveProperty('x-api-key');
});

test('a token count uses the same transport and credentials', async () => {
  const { proxy } = await startSignedApi(signingCredentials);
  const body = { model: SONNET, messages: [{ role: 'user', content: 'Hello' }] };
  expect(await (await proxy.post('/v1/messages/count_tokens', body)).json()).toEqual({ input_tokens: 42 });
});

test('a credential that the upstream quotes in an error does not reach the client', async () => {
  const { proxy } = await startSignedApi(() => ({ 'x-signature': 'short-lived-token-0123456789' }));
  const { status, raw } = await agent(proxy, { model: SONNET }).say('Hello');
  expect([status, raw]).toEqual([401, expect.stringContaining('Bad signature')]);
  expect(raw).not.toContain('short-lived-token');
});

test('when no credential can be had, the client is told why, and nothing is sent or charged', async () => {
  const expired = new UpstreamError(401, 'The login has expired.', 'the login has expired');
  const { proxy, received } = await startSignedApi(() => Promise.reject(expired));
  expect(await agent(proxy, { model: SONNET }).say('Hello')).toMatchObject({ status: 401, error: expired.message });
  expect(received).toEqual([]);
  expect((await proxy.get('/health')).budgets[0]).toMatchObject({ spentUsd: 0, heldUsd: 0 });
});
