import { describe, expect, test } from 'vitest';
import { agent, CLIENTS, chatWire, eventsOf, WIRES } from '../support/clients.ts';
import { OPUS, SMALL, SONNET, startProxy } from '../support/proxy.ts';
import { gate, soon } from '../support/wait.ts';

const asked = (proxy) => proxy.claude.calls.map((call) => call.body.model);
const overloaded = { status: 529, error: { type: 'overloaded_error', message: 'Overloaded' } };

describe.each(CLIENTS)('$label', ({ wire, stream }) => {
  test('an error gets one retry, and then the fallback serves the rest of the turn', async () => {
    const proxy = await startProxy();
    proxy.claude.next(overloaded, { errorEvent: overloaded.error }, { calls: [{ name: 'read' }] });
    const client = agent(proxy, { wire, stream });
    const answer = await client.say('Fix the bug');
    expect(answer).toMatchObject({ stop: 'calls', error: undefined, model: OPUS });
    expect(answer.header('fallback')).toBe('error');
    expect((await proxy.last()).attempts.map(({ outcome }) => outcome)).toEqual(['failed', 'failed', 'ok']);
    await client.report();
    await client.say('go on');
    expect(asked(proxy)).toEqual([SONNET, SONNET, OPUS, OPUS, SONNET]);
  });

  test.each([SONNET, SMALL])("a 4xx from %s is relayed in the upstream's words, without the key", async (model) => {
    const proxy = await startProxy();
    const [upstream, key] = model === SMALL ? [proxy.host, 'sk-test-openai'] : [proxy.claude, 'sk-test-anthropic'];
    upstream.next({ status: 401, error: `The key ${key} is not valid` });
    const answer = await agent(proxy, { wire, stream, model }).say('Fix the secret-plan bug');
    expect(answer).toMatchObject({ status: 401, error: 'The key [key removed] is not valid' });
    expect(upstream.calls).toHaveLength(1);
    const record = await proxy.last();
    expect(record).toMatchObject({ outcome: 'failed', costUsd: 0 });
    expect(JSON.stringify([record, proxy.logged])).not.toMatch(/sk-test|secret-plan/);
  });
});

describe.each(WIRES)('$name', (wire) => {
  describe.each([SONNET, SMALL])('from %s', (model) => {
    const at = model === SMALL ? 'host' : 'claude';

    test.each([true, 'reset'])('a stream that just stops (%s) is a failure, with nothing appended', async (cut) => {
      const proxy = await startProxy({ settings: { tiers: { sonnet: model } } });
      proxy[at].next({ text: ['one ', 'two ', 'three'], cut });
      const answer = await agent(proxy, { wire }).say('Fix the bug');
      expect(answer).toMatchObject({ text: 'one two three', stop: undefined, error: expect.any(String) });
      const record = await proxy.last();
      expect(record).toMatchObject({ outcome: 'failed', attempts: [{ estimated: true }] });
      expect(record.costUsd).toBeGreaterThan(0);
    });

    test.each([
      { split: 1 },
      { framing: 'crlf', split: 7 },
      { framing: 'no-space' },
      { framing: 'comments' },
      { framing: 'one-write' },
    ])('framing %o changes nothing', async (framing) => {
      const proxy = await startProxy();
      proxy[at].next({
        text: 'añ雪🙂',
        calls: [{ name: 'read', input: { path: 'añ雪🙂' } }],
        thinking: false,
        ...framing,
      });
      const answer = await agent(proxy, { wire, model }).say('Fix the bug');
      expect(answer).toMatchObject({ text: 'añ雪🙂', stop: 'calls' });
      expect(JSON.parse(answer.calls[0].json)).toEqual({ path: 'añ雪🙂' });
      expect((await proxy.last()).costUsd).toBeCloseTo(proxy[at].billedUsd(), 8);
    });

    test('a client that leaves ends the upstream call, and pays for what was seen', async () => {
      const proxy = await startProxy();
      proxy[at].next({ text: 'x'.repeat(4000), stallAfter: 'content' });
      const leaving = new AbortController();
      const response = await agent(proxy, { wire, model }).type('Fix the bug').request(leaving.signal);
      await response.body.getReader().read();
      leaving.abort();
      await proxy[at].calls[0].done;
      expect(proxy[at].calls[0].closedEarly).toBe(true);
      await soon(async () => expect((await proxy.last())?.outcome).toBe('aborted'));
      const [attempt] = (await proxy.last()).attempts;
      expect(attempt).toMatchObject({ estimated: true, usage: { output: 4000 + 100 } });
      expect(attempt.costUsd).toBeGreaterThan(proxy[at].billedUsd());
      expect((await proxy.get('/tiergate/cost')).budgets[0]).toMatchObject({ heldUsd: 0, spentUsd: attempt.costUsd });
    });
  });

  test('a quiet stream starts early with real events, and a fallback can still take over', async () => {
    const proxy = await startProxy({ clock: { keepAliveMs: 10 } });
    const { open, opened } = gate();
    proxy.claude.next({ refuse: true, delayMs: opened });
    const response = await agent(proxy, { wire }).type('Fix the bug').request();
    expect([response.status, response.headers.get('x-tiergate-model')]).toEqual([200, SONNET]);
    let text = '';
    for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) {
      text += chunk;
      if (text.split('data: ').length > 3) open();
    }
    expect(text).not.toMatch(/^:/m);
    expect(wire.readStream(eventsOf(text))).toMatchObject({ text: 'ok', stop: 'done', model: OPUS });
  });

  test('after an early start, an error travels inside the stream', async () => {
    const proxy = await startProxy({ clock: { keepAliveMs: 10 } });
    const { open, opened } = gate();
    proxy.claude.next({ status: 400, error: 'prompt is too long', delayMs: opened });
    const response = await agent(proxy, { wire }).type('Fix the bug').request();
    open();
    expect(wire.readStream(eventsOf(await response.text()))).toMatchObject({
      error: 'prompt is too long',
      stop: undefined,
    });
  });
});

test('an exact model id is retried but never replaced after an error', async () => {
  const proxy = await startProxy();
  proxy.claude.respond = () => ({ ...overloaded, headers: { 'retry-after': '0' } });
  const answer = await agent(proxy, { model: SONNET }).say('Fix the bug');
  expect([answer.status, answer.headers.get('retry-after'), asked(proxy)]).toEqual([529, '0', [SONNET, SONNET]]);
});

test('a long retry-after goes straight to the fallback, and the last error is the reply', async () => {
  const proxy = await startProxy();
  proxy.claude.respond = () => ({ status: 429, error: 'Slow down', headers: { 'retry-after': '30' } });
  expect(await agent(proxy).say('Fix the bug')).toMatchObject({ status: 429, error: 'Slow down' });
  expect(asked(proxy)).toEqual([SONNET, OPUS]);
});

test('a reply that is not streamed commits only at its end', async () => {
  const proxy = await startProxy();
  proxy.claude.next({ text: 'Half', cut: true }, { text: 'Whole' });
  expect(await agent(proxy, { stream: false }).say('Fix the bug')).toMatchObject({ text: 'Whole', model: SONNET });
});

test('a client that leaves before a whole reply ends the call too', async () => {
  const proxy = await startProxy();
  proxy.claude.next({ delayMs: Number.POSITIVE_INFINITY });
  const leaving = new AbortController();
  const pending = agent(proxy, { stream: false })
    .type('Fix the bug')
    .request(leaving.signal)
    .catch(() => {});
  await soon(() => expect(proxy.claude.calls).toHaveLength(1));
  leaving.abort();
  await Promise.all([pending, proxy.claude.calls[0].done]);
  await soon(async () =>
    expect(await proxy.last()).toMatchObject({ outcome: 'aborted', attempts: [{ estimated: true }] }),
  );
});

test('silence is a 504 that names the setting', async () => {
  const proxy = await startProxy({ settings: { server: { upstreamTimeoutMs: 100 } } });
  proxy.claude.next({ delayMs: Number.POSITIVE_INFINITY });
  const answer = await agent(proxy, { model: SONNET }).say('Fix the bug');
  expect(answer).toMatchObject({ status: 504, error: expect.stringContaining('server.upstreamTimeoutMs') });
});

test('an upstream that is down is named, with the cause, and costs nothing', async () => {
  const proxy = await startProxy();
  await proxy.host.close();
  const answer = await agent(proxy, { model: SMALL }).say('Fix the bug');
  expect(answer.status).toBe(502);
  expect(answer.error).toContain(`${new URL(proxy.host.url).host} failed (ECONNREFUSED)`);
  expect((await proxy.last()).costUsd).toBe(0);
});

test('a redirect is not followed', async () => {
  const proxy = await startProxy();
  proxy.claude.respond = () => ({ status: 307, headers: { location: `${proxy.host.url}/v1/messages` } });
  expect(await agent(proxy, { model: SONNET }).say('Go')).toMatchObject({
    status: 502,
    error: expect.stringContaining('Redirects'),
  });
  expect(proxy.host.calls).toEqual([]);
});

test("an overflow keeps the cue that makes each dialect's agents compact", async () => {
  const proxy = await startProxy();
  proxy.host.next({ status: 400, error: "This model's maximum context length is 9 tokens." });
  expect((await agent(proxy, { model: SMALL }).say('Go')).error).toMatch(/^prompt is too long/);
  proxy.claude.next({ status: 400, error: 'prompt is too long: 10 tokens > 9 maximum' });
  expect(JSON.parse((await agent(proxy, { wire: chatWire }).say('Go')).raw).error.code).toBe('context_length_exceeded');
});

test('a client that does not read slows the upstream down', async () => {
  const proxy = await startProxy();
  const delta = { type: 'content_block_delta', index: 0, delta: { type: 'text_delta', text: 'x'.repeat(64_000) } };
  const frames = [
    { type: 'message_start', message: { id: 'm', model: SONNET, content: [], usage: { input_tokens: 1 } } },
    { type: 'content_block_start', index: 0, content_block: { type: 'text', text: '' } },
    ...Array(1000).fill(delta),
    { type: 'message_stop' },
  ];
  proxy.claude.next({ frames });
  const response = await agent(proxy).type('Fix the bug').request();
  const [call] = proxy.claude.calls;
  let seen = -1;
  while (seen !== call.bytesWritten) {
    seen = call.bytesWritten;
    await new Promise((resolve) => setTimeout(resolve, 200));
  }
  expect(call.bytesWritten).toBeLessThan(40_000_000);
  expect((await response.arrayBuffer()).byteLength).toBeGreaterThan(64_000_000);
});

test('a stop lets a request finish, and settles one that will not', async () => {
  const proxy = await startProxy();
  proxy.claude.next({ text: 'Slow', stallAfter: 'content', stallMs: 100 }, { text: 'Stuck', stallAfter: 'content' });
  const responses = [await agent(proxy).type('Fix one').request(), await agent(proxy).type('Fix two').request()];
  const reading = Promise.all(responses.map(async (response) => WIRES[0].readStream(eventsOf(await response.text()))));
  await proxy.restart(undefined, 4000);
  expect(await reading).toMatchObject([{ stop: 'done' }, { error: expect.stringContaining('shutting down') }]);
  expect((await proxy.get('/tiergate/requests')).map(({ outcome }) => outcome)).toEqual(['aborted', 'ok']);
});

test('a call that reported nothing is not charged for a cold prompt', async () => {
  const proxy = await startProxy();
  const client = agent(proxy, { system: 'Some rule. '.repeat(40_000) });
  await client.say('Fix the bug');
  const cold = (await proxy.last()).costUsd;
  proxy.claude.next({ frames: [{ type: 'error', error: overloaded.error }] }, { frames: [{ type: 'ping' }] });
  await client.say('Fix the next bug');
  const [reported, silent] = (await proxy.last()).attempts;
  expect(reported.costUsd).toBe(0);
  expect(silent.estimated).toBe(true);
  expect(silent.costUsd / cold).toBeCloseTo(0.05, 1);
});
