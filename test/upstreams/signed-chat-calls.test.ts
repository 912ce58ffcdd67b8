import { expect, test } from 'vitest';
import { agent, CLIENTS, chatWire } from '../support/clients.ts';
import { createSigner } from '../support/gemini/signatures.ts';
import { startProxy } from '../support/proxy.ts';

const GEMINI = 'gemini-9-flash';
const read = (path) => ({ name: 'read', input: { path } });

async function startGeminiHost() {
  const signer = createSigner();
  const proxy = await startProxy({ openai: { signer }, settings: { models: { [GEMINI]: { provider: 'host' } } } });
  return { proxy, signer };
}

test.each(CLIENTS)('Gemini as a Chat provider gets its signatures back, and Claude none: $label', async (client) => {
  const { proxy } = await startGeminiHost();
  const coder = agent(proxy, { ...client, model: GEMINI });
  proxy.host.next({ text: 'Reading.', calls: [read('a'), read('b')] }, { calls: [read('c')] }, { calls: [read('d')] });
  await coder.say('Read them');
  await coder.report();
  await coder.report();
  expect(proxy.host.calls.map(({ thinkingRead }) => thinkingRead)).toEqual([0, 1, 2]);

  coder.options.model = 'sonnet';
  proxy.claude.next({ calls: [read('e')] });
  await coder.report();
  expect(proxy.claude.calls[0].text).not.toContain('"signature"');

  coder.options.model = GEMINI;
  expect(await coder.report()).toMatchObject({ stop: 'done', model: GEMINI });
  expect([proxy.host.rejections, proxy.claude.rejections]).toEqual([[], []]);
});

test('a signature that a Chat client echoes does not go to another provider', async () => {
  const proxy = await startProxy();
  const coder = agent(proxy, { wire: chatWire, model: 'small-1' }).type('Read it');
  const extra_content = { google: { thought_signature: 'c2lnbmVk' } };
  const call = { id: 'a', type: 'function', function: { name: 'read', arguments: '{}' }, extra_content };
  coder.history.push({ role: 'assistant', tool_calls: [call] }, { role: 'tool', tool_call_id: 'a', content: 'done' });
  expect((await coder.send()).stop).toBe('done');
  expect(proxy.host.calls[0].text).not.toContain('extra_content');
});

test('a signature that is no longer valid is left out, and the step goes on', async () => {
  const { proxy, signer } = await startGeminiHost();
  const coder = agent(proxy, { model: GEMINI });
  proxy.host.next({ calls: [read('a')] });
  await coder.say('Read it');
  signer.reset();
  expect(await coder.report()).toMatchObject({ stop: 'done', model: GEMINI });
  expect(proxy.host.rejections).toEqual(['Corrupted thought signature.']);
});
