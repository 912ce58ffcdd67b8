import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { connect } from 'node:net';
import { pipeline } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import { brotliCompressSync, constants, createGzip, deflateRawSync, deflateSync, gzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test } from 'vitest';
import { agent, CLIENTS, messagesWire, WIRES } from '../support/clients.ts';
import { SMALL, SONNET, startProxy } from '../support/proxy.ts';

const hello = (wire, text = 'Hello', stream = false) =>
  JSON.stringify(wire.body({ model: 'sonnet', system: 'Be brief.', history: [wire.user(text)], tools: [], stream }));
const ROUTES = [
  ...WIRES.map((wire) => [wire.path('sonnet', false), hello(wire)]),
  ['/v1/messages/count_tokens', hello(messagesWire)],
  ['/v1beta/models/sonnet:countTokens', '{"contents":[{"parts":[{"text":"Hello"}]}]}'],
  ['/tiergate/route', '{"text":"Hello"}'],
];

async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close().closeAllConnections();
  });
  return `http://127.0.0.1:${server.address().port}`;
}

/** A zstd frame. A block is bytes as they are, or a number of spaces. The usual header declares a 2 MB window. */
function zstd(blocks, header = [0x00, 0x58]) {
  const coded = blocks.flatMap((block, index) => {
    const run = typeof block === 'number';
    const head = Buffer.alloc(3);
    head.writeUIntLE((run ? block : block.length) * 8 + (run ? 2 : 0) + Number(index === blocks.length - 1), 0, 3);
    return [head, Buffer.from(run ? ' ' : block)];
  });
  return Buffer.concat([Buffer.from([0x28, 0xb5, 0x2f, 0xfd, ...header]), ...coded]);
}
/** From the zstd program: {"model":"sonnet","input":"ha ha … ha "}, with a compressed block and a checksum. */
const REAL_ZSTD = Buffer.from('KLUv/QRYRQEABAJ7Im1vZGVsIjoic29ubmV0IiwiaW5wdXQiOiJoYSAifQEAmqg6J0hV3dA=', 'base64');
const CODINGS = [
  ['gzip', gzipSync],
  ['X-GZIP', gzipSync],
  ['deflate', deflateSync],
  ['deflate', deflateRawSync],
  ['br', (text) => brotliCompressSync(text, { params: { [constants.BROTLI_PARAM_QUALITY]: 1 } })],
  ['zstd', (text) => zstd(text.match(/[\s\S]{1,100000}/g).map((part) => (part.trim() ? part : part.length)))],
  ['deflate, gzip', (text) => gzipSync(deflateSync(text))],
];

test('beta flags and unknown fields reach Claude on every attempt', async () => {
  const proxy = await startProxy({ anthropic: { extraFields: ['novelty'] } });
  proxy.claude.next({ status: 529 }, { refuse: true });
  const body = { ...JSON.parse(hello(messagesWire)), novelty: { depth: [1] } };
  const sending = request(`${proxy.url}/v1/messages?beta=true`, {
    method: 'POST',
    headers: { 'anthropic-beta': ['flag-a,flag-b', 'flag-c'] },
  });
  const [response] = await once(sending.end(JSON.stringify(body)), 'response');
  expect(response.resume().statusCode).toBe(200);
  expect(proxy.claude.calls.map(({ headers, body }) => [headers['anthropic-beta'].split(/, ?/), body.novelty])).toEqual(
    Array(3).fill([expect.arrayContaining(['flag-a', 'flag-b', 'flag-c']), { depth: [1] }]),
  );
});

describe('a compressed request', () => {
  async function start(maxBodyBytes = 4_000_000) {
    const proxy = await startProxy({ settings: { server: { maxBodyBytes } } });
    async function send(coding, body, path = '/v1/responses') {
      const response = await proxy.post(path, body, { headers: { 'content-encoding': coding } });
      return [response.status, (await response.json()).error?.message];
    }
    return { proxy, send };
  }
  const OK = [200, undefined];
  const small = hello(WIRES[2]);

  test('acts like the plain one, on every route', async () => {
    const { proxy, send } = await start();
    for (const [path, body] of ROUTES) {
      for (const [coding, compress] of CODINGS) expect(await send(coding, compress(body), path)).toEqual(OK);
      expect(await send('snappy', body, path)).toEqual([415, expect.stringContaining('"snappy"')]);
    }
    expect(await send('zstd', REAL_ZSTD)).toEqual(OK);
    expect(JSON.stringify(proxy.claude.calls.at(-1).body)).toContain('ha '.repeat(100));
    expect(await send('zstd', Buffer.concat([zstd([small.slice(0, 9)]), zstd([small.slice(9)])]))).toEqual(OK);
    expect((await send('gzip, gzip, gzip', small))[0]).toBe(415);
  });

  test('is limited by its decoded size, to the byte', async () => {
    const { send } = await start(1_500_000);
    for (const [coding, compress] of CODINGS) {
      expect(await send(coding, compress(small.padEnd(1_500_000)))).toEqual(OK);
      expect(await send(coding, compress(small.padEnd(1_500_001)))).toEqual([
        413,
        expect.stringContaining('maxBodyBytes'),
      ]);
    }
  });

  test('is not decoded past the limit', async () => {
    const { send } = await start();
    // Each would come to gigabytes, and ends in a fault that only a full decoding would find.
    const member = gzipSync(Buffer.alloc(8_000_000));
    expect((await send('gzip', Buffer.concat(Array(400).fill(member)).subarray(0, -5)))[0]).toBe(413);
    expect((await send('zstd', zstd(Array(100_000).fill(131_072)).subarray(0, -1)))[0]).toBe(413);
  });

  test('is not believed about its window or its size', async () => {
    const { send } = await start();
    expect(await send('zstd', zstd([small], [0x00, 0xa0]))).toEqual(OK); // a window of 1 GB
    expect((await send('zstd', zstd([small], [0x00, 0xff])))[0]).toBe(400); // of 3.75 TB
    expect((await send('zstd', zstd([small], [0xa0, 0, 0, 0, 0x70])))[0]).toBe(400); // 1.75 GB of content
    expect(await send('zstd', REAL_ZSTD)).toEqual(OK);
  });

  test('is a 400 when it is corrupt, cut short or not compressed', async () => {
    const { proxy, send } = await start();
    for (const [coding, compress] of CODINGS) {
      for (const body of [compress(small).subarray(0, -6), small]) {
        expect(await send(coding, body)).toEqual([400, expect.stringMatching(/not valid \w+ data/)]);
      }
      expect((await send(coding, ''))[0]).toBe(400);
    }
    expect((await send('zstd', REAL_ZSTD.with(-1, 0)))[1]).toContain('not valid zstd');
    expect(proxy.claude.calls).toEqual([]);
  });
});

describe('a reply that is compressed unasked', () => {
  /** Claude, behind a gateway that rewrites its replies. */
  async function behind(relay) {
    let target: string;
    const gateway = createServer((req, res) => {
      const onward = request(target + req.url, { method: 'POST', headers: req.headers }, (reply) => relay(reply, res));
      pipeline(req, onward, () => {});
    });
    const url = await listen(gateway);
    const proxy = await startProxy({ env: { TIERGATE_ANTHROPIC_BASE_URL: url } });
    target = proxy.claude.url;
    return proxy;
  }

  test('is read in every coding, as an answer or as an error', async () => {
    let [coding, compress] = CODINGS[0];
    const proxy = await behind(async (reply, res) => {
      const text = (await reply.toArray()).join('');
      res.writeHead(reply.statusCode, { 'content-encoding': coding }).end(compress(text));
    });
    const ask = () => agent(proxy, { model: SONNET }).say('Hello');
    for ([coding, compress] of CODINGS) {
      expect(await ask()).toMatchObject({ text: 'ok', stop: 'done' });
      proxy.claude.next({ status: 400, error: 'Too odd' });
      expect(await ask()).toMatchObject({ status: 400, error: 'Too odd' });
    }
    for (coding of ['br', 'snappy']) {
      expect(await ask()).toMatchObject({ status: 502, error: expect.stringContaining(coding) });
    }
    expect(proxy.claude.calls[0].headers['accept-encoding']).toBe('identity');
  });

  test.each([
    ['identity', (text) => text],
    ['gzip', (text) => gzipSync(text, { finishFlush: constants.Z_SYNC_FLUSH })],
  ])(
    'in %s, is whole if the connection breaks after its last event, and an error if before',
    async (coding, compress) => {
      let keep = (text) => text;
      const proxy = await behind(async (reply, res) => {
        const text = keep((await reply.toArray()).join(''));
        res.writeHead(200, { 'content-encoding': coding }).write(compress(text), () => res.destroy());
      });
      const ask = () => agent(proxy, { model: SONNET }).say('Hello');
      expect(await ask()).toMatchObject({ text: 'ok', stop: 'done' });
      keep = (text) => text.slice(0, text.indexOf('event: message_delta'));
      expect(await ask()).toMatchObject({ text: 'ok', stop: undefined, error: expect.stringContaining('127.0.0.1') });
    },
  );

  test('still streams, and ends upstream when the client leaves', async () => {
    const proxy = await behind((reply, res) => {
      res.writeHead(200, { 'content-encoding': 'gzip' });
      pipeline(reply, createGzip({ flush: constants.Z_SYNC_FLUSH }), res, () => {});
    });
    proxy.claude.next({ text: 'So far', stallAfter: 'content' });
    const response = await agent(proxy).type('Hello').request();
    let seen = '';
    for await (const chunk of response.body) {
      seen += Buffer.from(chunk);
      if (seen.includes('text_delta')) break;
    }
    await proxy.claude.calls[0].done;
    expect(proxy.claude.calls[0].closedEarly).toBe(true);
  });
});

describe('ways of sending', () => {
  test('a body may wait for 100 Continue, come byte by byte, or offer an upgrade', async () => {
    const proxy = await startProxy();
    for (const wire of WIRES) {
      const headers = { expect: '100-continue', connection: 'Upgrade', upgrade: 'h2c' };
      const sending = request(proxy.url + wire.path('sonnet', false), { method: 'POST', headers });
      const answered = once(sending, 'response');
      await once(sending, 'continue');
      for (const byte of Buffer.from(hello(wire, 'Grüße 🌍'))) {
        sending.write(Buffer.of(byte));
        await setImmediate();
      }
      sending.end();
      expect((await answered)[0].resume().statusCode).toBe(200);
      expect(JSON.stringify(proxy.claude.calls.at(-1).body)).toContain('Grüße 🌍');
    }
  });

  test('a WebSocket upgrade gets 426', async () => {
    const proxy = await startProxy();
    const headers = { connection: 'Upgrade', upgrade: 'websocket', 'sec-websocket-version': '13' };
    for (const path of ['/v1/responses', '/responses', '/v1/responses/?x=1']) {
      const [response] = await once(request(proxy.url + path, { headers }).end(), 'response');
      expect(response.resume().statusCode).toBe(426);
    }
  });

  test('a trailing slash changes nothing, and HEAD gets the status of GET', async () => {
    const proxy = await startProxy();
    for (const [path, body] of ROUTES) expect([path, (await proxy.post(`${path}/`, body)).status]).toEqual([path, 200]);
    for (const path of ['/health/', '/v1/models/', '/v1/models/auto/', '/v1/models/nonesuch', '/v1/messages']) {
      const [get, head] = await Promise.all(['GET', 'HEAD'].map((method) => fetch(proxy.url + path, { method })));
      const status = path.endsWith('/') ? 200 : 404;
      expect([path, get.status, head.status, await head.text()]).toEqual([path, status, status, '']);
    }
    expect(proxy.logged.join()).not.toContain('"error"');
  });
});

describe('timeouts', () => {
  test('only the configured one applies, to silence, and its expiry names it', async () => {
    const proxy = await startProxy({ settings: { server: { upstreamTimeoutMs: 1500 } } });
    const replies = {
      slow: { delayMs: 900, stallAfter: 'content', stallMs: 900 },
      mute: { delayMs: Infinity },
      stalled: { text: 'So far', stallAfter: 'content' },
    };
    proxy.claude.respond = proxy.host.respond = (body) =>
      replies[/is (slow|mute|stalled)/.exec(JSON.stringify(body))[1]];
    const cases = CLIENTS.flatMap((client) => [SONNET, SMALL].map((model) => ({ ...client, model })));
    await Promise.all(
      cases.map(async (options) => {
        const [slow, mute, stalled] = await Promise.all(
          Object.keys(replies).map((how) => agent(proxy, options).say(`The upstream is ${how}`)),
        );
        const named = expect.stringContaining('server.upstreamTimeoutMs');
        expect([slow.stop, mute.status, mute.error, stalled.error]).toEqual(['done', 504, named, named]);
      }),
    );
  });

  test('a quiet stream gets bytes before the upstream has sent any', async () => {
    const proxy = await startProxy({ clock: { keepAliveMs: 10 } });
    proxy.claude.respond = () => ({ delayMs: Infinity });
    for (const wire of WIRES) {
      const reader = (await agent(proxy, { wire }).type('Hello').request()).body.getReader();
      for (const _ of [1, 2, 3]) expect((await reader.read()).value.length).toBeGreaterThan(0);
      await reader.cancel();
    }
  });
});

test.each([
  ['', '/v1/messages', '/v1/chat/completions'],
  ['/', '/v1/messages', '/v1/chat/completions'],
  ['/v1', '/v1/messages', '/v1/chat/completions'],
  ['//v1//', '/v1/messages', '/v1/chat/completions'],
  ['/team/anthropic', '/team/anthropic/v1/messages', '/team/anthropic/chat/completions'],
  ['/api/v4/?tenant=a', '/api/v4/v1/messages?tenant=a', '/api/v4/chat/completions?tenant=a'],
])('a base URL that ends in %j', async (ending, claudePath, chatPath) => {
  const claude = await startProxy({ env: (urls) => ({ TIERGATE_ANTHROPIC_BASE_URL: urls.claude + ending }) });
  const chat = await startProxy({ env: (urls) => ({ UPSTREAM_OPENAI_URL: urls.host + ending }) });
  await Promise.all([claude, chat].map((proxy) => agent(proxy).say('Hello')));
  expect([claude.claude.calls[0].path, chat.host.calls[0].path]).toEqual([claudePath, chatPath]);
});

describe('a corporate proxy', () => {
  /** It tunnels `claude.test:80` to the simulator, and asks for a password for anything else. */
  async function behindProxy(baseUrl) {
    const asked = [];
    const corporate = createServer().on('connect', ({ url, headers }, socket) => {
      asked.push([url, headers['proxy-authorization']]);
      if (url !== 'claude.test:80') return void socket.end('HTTP/1.1 407 Proxy Authentication Required\r\n\r\n');
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      pipeline(socket, connect(Number(new URL(proxy.claude.url).port), '127.0.0.1'), socket, () => {});
    });
    const url = (await listen(corporate)).replace('//', '//me:made-up-password@');
    const proxy = await startProxy({
      anthropic: { apiKey: null },
      env: { HTTP_PROXY: url, HTTPS_PROXY: url, NO_PROXY: '127.0.0.1' },
      settings: {
        providers: { host: { api: 'anthropic', baseUrl, apiKeyEnv: null } },
        models: { [SONNET]: { provider: 'host' } },
      },
    });
    return { proxy, asked, corporate };
  }

  test('carries the calls to other providers, and not those to loopback', async () => {
    const { proxy, asked } = await behindProxy('http://claude.test');
    expect([(await agent(proxy, { model: 'opus' }).say('Hello')).text, asked]).toEqual(['ok', []]);
    expect((await agent(proxy, { model: SONNET }).say('Hello')).text).toBe('ok');
    expect(asked).toEqual([['claude.test:80', `Basic ${btoa('me:made-up-password')}`]]);
    expect(proxy.claude.calls[1].headers).toMatchObject({ host: 'claude.test' });
    expect(proxy.claude.calls[1].headers['proxy-authorization']).toBeUndefined();
  });

  test('a failure names the provider and the cause', async () => {
    const { proxy, asked, corporate } = await behindProxy('https://claude.test');
    for (const wire of WIRES) {
      expect((await agent(proxy, { wire, model: SONNET }).say('Hello')).error).toMatch(
        /claude\.test.*407.*HTTPS_PROXY/,
      );
    }
    expect(asked[0][0]).toBe('claude.test:443');
    corporate.close();
    const { status, error } = await agent(proxy, { model: SONNET }).say('Hello');
    expect([status, error]).toEqual([
      502,
      expect.stringMatching(/claude\.test.*ECONNREFUSED 127\.0\.0\.1.*HTTPS_PROXY/),
    ]);
    expect(error + proxy.logged.join()).not.toContain('made-up-password');
  });
});

test('many conversations, one in ten aborted, leave no sockets, timers, listeners or holds behind', async () => {
  const proxy = await startProxy({ settings: { budgets: { dailyUsd: 1000 } } });
  const warnings = [];
  const onWarning = ({ name }) => warnings.push(name);
  process.on('warning', onWarning);
  onTestFinished(() => void process.off('warning', onWarning));
  proxy.claude.respond = (body) => (JSON.stringify(body.messages).includes('abandon') ? { stallAfter: 'content' } : {});

  async function converse(from, to) {
    for (let n = from; n < to; n++) {
      const wire = WIRES[n % WIRES.length];
      const leaves = n % 10 === 5;
      const sending = request(proxy.url + wire.path('sonnet', true), { method: 'POST', agent: false });
      const [response] = await once(sending.end(hello(wire, `${leaves ? 'abandon' : 'Task'} ${n}`, true)), 'response');
      if (leaves) sending.destroy();
      else await response.toArray();
    }
    await Promise.all(proxy.claude.calls.map(({ done }) => done));
  }
  const count = (kind) => process.getActiveResourcesInfo().filter((name) => name === kind).length;
  const listeners = () => process.eventNames().reduce((sum, name) => sum + process.listenerCount(name), 0);

  await converse(0, 10);
  const idle = { sockets: count('TCPSocketWrap'), timers: count('Timeout'), listeners: listeners() };
  await converse(10, 210);
  // The pool may keep a spare connection, of which both ends are in this process. The wait is short, because leaked
  // connections would in time be closed as idle.
  await expect.poll(() => count('TCPSocketWrap'), { timeout: 1000 }).toBeLessThanOrEqual(idle.sockets + 4);
  expect(count('Timeout')).toBeLessThanOrEqual(idle.timers + 1);
  expect([listeners(), warnings]).toEqual([idle.listeners, []]);
  expect(proxy.claude.calls.filter(({ closedEarly }) => closedEarly)).toHaveLength(21);
  expect((await proxy.get('/tiergate/cost')).budgets[0].heldUsd).toBe(0);
});
