import { expect, test } from 'vitest';
import { agent } from '../support/clients.ts';
import { FABLE, HAIKU, OPUS, SONNET, startProxy } from '../support/proxy.ts';

const DENIALS = [
  { status: 400, error: 'To use this model, your organization must have data retention enabled.' },
  { status: 403, error: 'Your API key does not have permission to use the specified resource.' },
  { status: 404, error: 'model: claude-fable-5-2' },
];
const takeModels = (proxy) => proxy.claude.calls.splice(0).map(({ body }) => body.model);

async function startDenying(denied, denial = DENIALS[0], options = {}) {
  const proxy = await startProxy(options);
  proxy.claude.respond = ({ model }) => (denied.includes(model) ? denial : {});
  return proxy;
}

test.each(DENIALS)('a $status for a model leads to the next tier, and later requests skip it', async (denial) => {
  const proxy = await startDenying([FABLE, OPUS], denial);
  const answer = await agent(proxy).say('Plan the migration');
  expect([answer.text, answer.header('model'), answer.header('fallback')]).toEqual(['ok', SONNET, 'unavailable']);
  expect(takeModels(proxy)).toEqual([FABLE, OPUS, SONNET]);

  await agent(proxy).say('Plan the release');
  expect(takeModels(proxy)).toEqual([SONNET]);
  expect((await proxy.last()).reasons).toContain(
    `${SONNET} is the fallback for ${FABLE} (this account may not use it)`,
  );
  expect(proxy.logged.filter((line) => line.includes(`This account may not use ${FABLE}`))).toHaveLength(1);
  expect((await proxy.get('/health')).providers[0].failingModels).toEqual([FABLE, OPUS]);
});

test('the fallback goes past the end of the configured chain', async () => {
  const proxy = await startDenying([FABLE, OPUS, SONNET]);
  expect((await agent(proxy).say('Plan the migration')).header('model')).toBe(HAIKU);
});

test('the model is used again once the account has access', async () => {
  let now = 0;
  const denied = [FABLE];
  const proxy = await startDenying(denied, DENIALS[0], { clock: { monotonic: () => now } });
  await agent(proxy).say('Plan the migration');
  denied.pop();
  now += 10 * 60_000;
  expect((await agent(proxy).say('Plan the release')).header('model')).toBe(FABLE);
  expect((await proxy.get('/health')).status).toBe('ok');
});

test("a pinned model's denial reaches the client in the upstream's words", async () => {
  const proxy = await startDenying([FABLE]);
  for (const text of ['Go', 'Go again']) {
    expect(await agent(proxy, { model: FABLE }).say(text)).toMatchObject(DENIALS[0]);
  }
});

test.each([
  { status: 404, error: 'File not found: file_011' },
  { status: 403, error: 'This model requires moderation, and your input was flagged' },
  { status: 400, error: 'messages.0: unexpected value "our data retention policy"' },
])('a $status about the request itself changes no route', async (reply) => {
  const proxy = await startProxy();
  proxy.claude.next(reply);
  expect((await agent(proxy).say('Fix the bug')).status).toBe(reply.status);
  await agent(proxy).say('Fix the other bug');
  expect(takeModels(proxy)).toEqual([SONNET, SONNET]);
});

test.each([{ status: 409 }, { status: 400, headers: { 'x-should-retry': 'true' } }])('%o is retried', async (reply) => {
  const proxy = await startProxy();
  proxy.claude.next(reply);
  expect((await agent(proxy).say('Fix the bug')).text).toBe('ok');
  expect(takeModels(proxy)).toEqual([SONNET, SONNET]);
});

test('a request that every model denies changes no later route', async () => {
  const denied = [FABLE, OPUS, SONNET, HAIKU];
  const proxy = await startDenying(denied, DENIALS[1]);
  expect((await agent(proxy).say('Plan the migration')).status).toBe(403);
  denied.length = 0;
  await agent(proxy).say('Fix the bug');
  expect((await agent(proxy).say('Plan the release')).header('model')).toBe(FABLE);
});
