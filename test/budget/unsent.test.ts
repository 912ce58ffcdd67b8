// What a provider never received whole, it cannot bill.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { setTimeout as pause } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { agent } from '../support/clients.ts';
import { SMALL, SONNET, startProxy } from '../support/proxy.ts';
import { soon } from '../support/wait.ts';

const LARGE = 'const total = items.reduce((sum, item) => sum + item.price, 0);\n'.repeat(6300);

/** A TCP server on loopback, and a proxy whose Claude is at that address. */
async function startWithPeer(onSocket, { scheme = 'http', env = () => ({}), settings = {} } = {}) {
  const sockets = [];
  const server = createServer((socket) => {
    sockets.push(socket.on('error', () => {}));
    onSocket(socket);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const address = `127.0.0.1:${server.address().port}`;
  const proxy = await startProxy({
    settings,
    env: { TIERGATE_ANTHROPIC_BASE_URL: `${scheme}://${address}`, ...env(address) },
  });
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return { proxy, server, sockets };
}

/** Reads one whole request from the socket, and closes it with no answer. */
function closeAfterRequest(socket) {
  let received = '';
  socket.resume().on('data', (bytes) => {
    received += bytes.toString('latin1');
    const [, length, body] = /content-length: (\d+).*?\r\n\r\n(.*)/is.exec(received) ?? [];
    if (body?.length >= Number(length)) socket.destroy();
  });
}

async function expectNothingCharged(proxy, outcome) {
  await soon(async () => expect((await proxy.last())?.outcome).toBe(outcome));
  expect((await proxy.get('/tiergate/cost')).budgets[0]).toMatchObject({ spentUsd: 0, heldUsd: 0 });
}

test.each(['destroy', 'resetAndDestroy'])('a TLS handshake that is dropped (%s) costs nothing', async (drop) => {
  const { proxy } = await startWithPeer((socket) => socket.once('data', () => socket[drop]()), { scheme: 'https' });
  for (let retry = 0; retry < 3; retry++) expect((await agent(proxy).say(LARGE)).status).toBe(502);
  await expectNothingCharged(proxy, 'failed');
});

test('a refused connection costs nothing', async () => {
  const { proxy, server } = await startWithPeer(() => {});
  server.close();
  expect((await agent(proxy).say(LARGE)).status).toBe(502);
  await expectNothingCharged(proxy, 'failed');
});

test('a CONNECT that the corporate proxy drops costs nothing', async () => {
  const env = (address) => ({ TIERGATE_ANTHROPIC_BASE_URL: 'https://claude.test', HTTPS_PROXY: `http://${address}` });
  const { proxy } = await startWithPeer((socket) => socket.once('data', () => socket.resetAndDestroy()), { env });
  expect((await agent(proxy).say(LARGE)).status).toBe(502);
  await expectNothingCharged(proxy, 'failed');
});

test('a client that leaves during the handshake pays nothing', async () => {
  const leaving = new AbortController();
  const { proxy } = await startWithPeer(() => leaving.abort(), { scheme: 'https' });
  await expect(agent(proxy).type(LARGE).request(leaving.signal)).rejects.toThrow();
  await expectNothingCharged(proxy, 'aborted');
});

test('a body that was only partly written costs nothing', async () => {
  // Larger than the system's socket buffers, so that the rest is still ours when the peer resets.
  const body = { model: SONNET, messages: [{ role: 'user', content: 'Go' }], padding: 'A'.repeat(24 * 2 ** 20) };
  const { proxy } = await startWithPeer((socket) => socket.once('data', () => socket.resetAndDestroy()));
  expect((await proxy.post('/v1/messages', body)).status).toBe(502);
  await expectNothingCharged(proxy, 'failed');
});

test('a connection outlasts a pause, and one that the server closed meanwhile is replaced at no cost', async () => {
  // The relay removes the simulator's Keep-Alive header, which the real API does not send.
  const { proxy, sockets } = await startWithPeer((socket) => {
    const upstream = connect(Number(new URL(proxy.claude.url).port), '127.0.0.1');
    socket.pipe(upstream);
    upstream.on('data', (bytes) => socket.write(String(bytes).replace(/keep-alive: timeout.*\r\n/i, '')));
  });
  const client = agent(proxy, { model: SONNET });
  await client.say('Go');
  await pause(5200);
  await client.say('Go on');
  expect(sockets).toHaveLength(1);

  sockets[0]
    .unpipe()
    .once('data', () => sockets[0].resetAndDestroy())
    .resume();
  expect((await client.say('Go further')).text).toBe('ok');
  expect((await proxy.last()).attempts).toMatchObject([{ outcome: 'ok', estimated: false }]);
  expect((await proxy.get('/tiergate/cost')).totalUsd).toBeCloseTo(proxy.claude.billedUsd(), 8);
});

test('a request that a reused connection read whole, and then closed on, is charged and retried', async () => {
  const { proxy, sockets } = await startWithPeer((socket) => {
    socket.pipe(connect(Number(new URL(proxy.claude.url).port), '127.0.0.1')).pipe(socket);
  });
  await agent(proxy, { model: SONNET }).say('Go');
  closeAfterRequest(sockets[0].unpipe());
  expect((await agent(proxy, { model: SONNET }).say('Go on')).text).toBe('ok');
  const { attempts } = await proxy.last();
  expect(attempts).toMatchObject([{ outcome: 'failed', estimated: true }, { outcome: 'ok' }]);
  expect(attempts[0].costUsd).toBeGreaterThan(0);
});

test('a request that arrived whole before the connection broke is charged', async () => {
  const { proxy } = await startWithPeer(closeAfterRequest);
  await agent(proxy, { model: SONNET }).say('Go');
  const [first] = (await proxy.last()).attempts;
  expect(first).toMatchObject({ outcome: 'failed', estimated: true });
  expect(first.costUsd).toBeGreaterThan(0);
});

test('a client that stops reading is disconnected at the silence limit, and its hold is settled', async () => {
  const proxy = await startProxy({ settings: { server: { upstreamTimeoutMs: 500 } } });
  const chunk = `data: ${JSON.stringify({ choices: [{ delta: { content: 'x'.repeat(2 ** 16) } }] })}\n\n`;
  proxy.host.next({ frames: Array(1000).fill(chunk) });
  const body = JSON.stringify({ model: SMALL, stream: true, messages: [{ role: 'user', content: 'Go' }] });
  const { host, port } = new URL(proxy.url);
  const socket = connect(Number(port), '127.0.0.1').on('error', () => {});
  onTestFinished(() => void socket.destroy());
  const head = `POST /v1/chat/completions HTTP/1.1\r\nhost: ${host}\r\ncontent-type: application/json`;
  socket.write(`${head}\r\ncontent-length: ${body.length}\r\n\r\n${body}`);
  await soon(async () => expect((await proxy.last())?.outcome).toBe('aborted'));
  const { costUsd } = await proxy.last();
  expect(costUsd).toBeGreaterThan(0);
  expect((await proxy.get('/tiergate/cost')).budgets[0]).toMatchObject({ spentUsd: costUsd, heldUsd: 0 });
});
