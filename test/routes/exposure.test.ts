import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import supertest from 'supertest';
import { describe, expect, test } from 'vitest';
import { agent, CLIENTS, chatWire, WIRES } from '../support/clients.ts';
import { SMALL, SONNET, startProxy } from '../support/proxy.ts';

/** Each part of it is a leak, and escaping changes the characters between them. */
const KEY = 'sk-HUSHa/HUSHb+HUSHc=';
const LEAK = /HUSH/;

function readLogsAndFiles(proxy) {
  const files = readdirSync(proxy.home, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => readFileSync(join(parentPath, name), 'latin1'));
  return [...proxy.logged, ...files].join('\n');
}

describe('keys', () => {
  const quoting = `Bad key ${KEY} in /v1?key=${encodeURIComponent(KEY)}`;
  const headers = { 'request-id': KEY, 'x-request-id': KEY, 'retry-after': KEY, 'www-authenticate': KEY };
  const escaped = JSON.stringify({ error: { message: quoting } }).replaceAll('/', '\\/');

  test.each([
    ['a 401', { status: 401, error: { message: quoting, code: KEY }, headers }],
    ['JSON with escaped slashes', { status: 401, body: escaped }],
    ['a page that is cut where it has the key', { status: 403, body: `Bad key ${'.'.repeat(480)}${KEY}` }],
    ['an error inside a 200', { status: 200, body: { type: 'error', error: { message: quoting } }, headers }],
    [
      'an error in mid-stream',
      { text: 'So far', errorEvent: { type: 'api_error', message: quoting, code: KEY }, headers },
    ],
  ])('one that is quoted in %s goes no further', async (_, reply) => {
    const upstream = { apiKey: KEY, respond: () => reply };
    const proxy = await startProxy({
      anthropic: upstream,
      openai: upstream,
      env: { ANTHROPIC_API_KEY: KEY, HOST_KEY: KEY },
    });
    for (const client of CLIENTS) {
      for (const model of [SONNET, SMALL]) {
        const response = await agent(proxy, { ...client, model })
          .type('Hello')
          .request();
        const seen = JSON.stringify([...response.headers]) + (await response.text());
        expect(seen).toContain('Bad key');
        expect(seen).not.toMatch(LEAK);
      }
    }
    expect(readLogsAndFiles(proxy)).not.toMatch(LEAK);
  });

  test("a client's key that is passed on in forwarding mode is not quoted back", async () => {
    const proxy = await startProxy({ openai: { apiKey: KEY }, env: ({ host }) => ({ UPSTREAM_OPENAI_URL: host }) });
    proxy.host.respond = () => ({ status: 401, error: quoting });
    const { raw } = await agent(proxy, { wire: chatWire, headers: { authorization: `Bearer ${KEY}` } }).say('Hello');
    expect(raw).toContain('Bad key');
    expect(raw + readLogsAndFiles(proxy)).not.toMatch(LEAK);
  });

  test("a client's token, right or wrong, in a header or the URL, is not logged, stored or sent on", async () => {
    const proxy = await startProxy({ env: { TIERGATE_PROXY_AUTH_TOKEN: KEY } });
    const path = '/v1beta/models/auto:generateContent';
    const body = { contents: [{ parts: [{ text: 'Hello' }] }] };
    for (const [token, statuses] of [
      [KEY, [200, 200, 200, 200, 400, 404]],
      ['wrong-HUSH', Array(6).fill(401)],
    ]) {
      const query = `?key=${encodeURIComponent(token)}`;
      const carriers = [{ authorization: `Bearer ${token}` }, { 'x-api-key': token }, { 'x-goog-api-key': token }];
      const api = supertest(proxy.url);
      const responses = await Promise.all([
        ...carriers.map((headers) => api.post(path).set(headers).send(body)),
        api.post(path + query).send(body),
        api.post(path + query).send('{'),
        api.post(`/nonesuch${query}`).send(body),
      ]);
      expect(responses.map(({ status }) => status)).toEqual(statuses);
      expect(responses.map(({ text }) => text).join()).not.toMatch(LEAK);
    }
    expect(JSON.stringify(proxy.claude.calls) + readLogsAndFiles(proxy)).not.toMatch(LEAK);
  });
});

describe('web pages', () => {
  const routes = [
    ...WIRES.map((wire) => {
      const parts = { model: 'auto', system: 'Be brief.', history: [wire.user('Hello')], tools: [], stream: false };
      return { method: 'POST', path: wire.path('auto', false), body: JSON.stringify(wire.body(parts)) };
    }),
    { method: 'POST', path: '/tiergate/route', body: '{"text":"Hello"}' },
    ...['/health', '/v1/models', '/tiergate/requests'].map((path) => ({ method: 'GET', path })),
  ];

  async function send(proxy, { path, method, body }, headers) {
    const response = await supertest(proxy.url)[method.toLowerCase()](path).set(headers).send(body);
    return [response.status, response.headers['access-control-allow-origin']];
  }

  test('get 403 on every route, and nothing goes upstream', async () => {
    const proxy = await startProxy();
    const foreign = [
      { origin: 'https://site.example', 'content-type': 'text/plain' },
      { origin: 'null' },
      { origin: 'http://127.0.0.1.site.example' },
      { origin: 'https://site.example', connection: 'Upgrade', upgrade: 'websocket' },
      { host: 'localhost.site.example' },
      { host: '127.0.0.1.site.example:8080', origin: 'http://127.0.0.1.site.example:8080' },
      { host: 'site.example', 'x-forwarded-host': 'localhost' },
    ];
    for (const route of routes) {
      for (const headers of foreign) {
        expect(await send(proxy, route, headers)).toEqual([403, undefined]);
        for (const method of ['OPTIONS', 'HEAD']) {
          expect(await send(proxy, { path: route.path, method }, headers)).toEqual([403, undefined]);
        }
      }
    }
    expect([proxy.claude.calls, proxy.host.calls]).toEqual([[], []]);
    expect(proxy.logged.join()).not.toContain('"error"');
  });

  test('programs on this machine are served, and only loopback is listened on', async () => {
    const proxy = await startProxy();
    expect(new URL(proxy.url).hostname).toBe('127.0.0.1');
    for (const route of routes) {
      for (const host of ['127.0.0.1', 'LOCALHOST:8080', '[::1]:8080']) {
        expect([host, ...(await send(proxy, route, { host }))]).toEqual([host, 200, undefined]);
      }
    }
  });
});
