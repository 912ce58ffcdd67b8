// An exception in our own code, which is planted here because no request is known to cause one.
import { expect, onTestFinished, test, vi } from 'vitest';
import { messages } from '../../src/dialects/messages/dialect.ts';
import { UPSTREAMS } from '../../src/upstreams/registry.ts';
import { agent } from '../support/clients.ts';
import { startProxy } from '../support/proxy.ts';

function fail() {
  throw new TypeError('Cannot read "the secret plan"\n    at the secret plan');
}

/** Passes what a method returns through `change`. */
function alter(owner, method, change) {
  const original = owner[method];
  const spy = vi.spyOn(owner, method).mockImplementation((...args) => change(original(...args)));
  onTestFinished(() => spy.mockRestore());
}

const inReader = (method) => () =>
  alter(UPSTREAMS.anthropic.format, 'buildRequest', (request) => ({
    ...request,
    reader: { ...request.reader, [method]: fail },
  }));
const inDelivery = () =>
  alter(messages, 'decode', async (decoding) => {
    const call = await decoding;
    return { ...call, streamWriter: () => ({ ...call.streamWriter(), relay: fail }) };
  });

test.each([
  ['building the request', () => alter(UPSTREAMS.anthropic.format, 'buildRequest', fail), 0],
  [
    'writing the body',
    () => alter(UPSTREAMS.anthropic.format, 'buildRequest', (request) => ({ ...request, body: { toJSON: fail } })),
    0,
  ],
  ['reading an event', inReader('read'), 1],
  ['ending the reply', inReader('finish'), 1],
  ['working out the bill', inReader('bill'), 1],
  ['delivery', inDelivery, 1],
])('an exception in %s is a 500 with a stack, and is settled', async (_, plant, calls) => {
  let now = 0;
  const proxy = await startProxy({ clock: { monotonic: () => (now += 2000) } });
  plant();
  for (let request = 0; request < 6; request++) {
    const answer = await agent(proxy, { stream: plant === inDelivery }).say('Fix the secret plan');
    expect([answer.status, answer.error]).toEqual([500, expect.stringContaining('tiergate failed')]);
  }
  expect(proxy.claude.calls).toHaveLength(6 * calls);
  expect(proxy.logged.join()).toMatch(/TypeError\\n {4}at .*internal-errors\.test\.ts/);
  expect(proxy.logged.join()).not.toContain('secret plan');
  const { status, budgets } = await proxy.get('/health');
  expect([status, budgets[0].heldUsd, budgets[0].spentUsd > 0]).toEqual(['ok', 0, calls > 0]);
});
