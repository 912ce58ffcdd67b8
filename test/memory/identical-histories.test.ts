// Clients that send no session id, and whose conversations open with the same question and the same answer.
import { describe, expect, test } from 'vitest';
import { agent, chatWire } from '../support/clients.ts';
import { FABLE, SONNET, startProxy } from '../support/proxy.ts';

/** Claude cannot be held to a recursive schema, so it is told in words. */
const schemaNamed = (name) => ({
  response_format: {
    type: 'json_schema',
    json_schema: { name: 'x', schema: { type: 'object', properties: { [name]: { $ref: '#' } } } },
  },
});

async function start() {
  const proxy = await startProxy();
  proxy.claude.respond = () => ({ text: '{}' });
  return {
    proxy,
    client: (system, options = {}) => agent(proxy, { wire: chatWire, system, ...options }),
    sent: () => JSON.stringify(proxy.claude.calls.at(-1).body),
    conversation: async () => (await proxy.last()).conversation,
  };
}

describe.each([
  ['different system prompts', 'You are A.', 'You are B.'],
  ['the same system prompt', 'You are A.', 'You are A.'],
])('with %s', (_, systemA, systemB) => {
  test.each(['in turn', 'at once', 'one after the other'])(
    'neither gets the schema of the other: %s',
    async (order) => {
      const { client, sent, conversation } = await start();
      const a = client(systemA, { body: schemaNamed('only_of_a') });
      const b = client(systemB, { body: schemaNamed('only_of_b') });
      if (order === 'at once') await Promise.all([a.say('Hello'), b.say('Hello')]);
      else await a.say('Hello');
      if (order === 'one after the other') await a.say('Go on');
      if (order !== 'at once') await b.say('Hello');

      const names = [];
      for (const [one, own, other] of [
        [a, 'only_of_a', 'only_of_b'],
        [b, 'only_of_b', 'only_of_a'],
      ]) {
        for (const words of ['Go on', 'And more']) {
          expect((await one.say(words)).status).toBe(200);
          expect(sent()).toContain(own);
          expect(sent()).not.toContain(other);
        }
        names.push(await conversation());
      }
      expect(names[0]).not.toBe(names[1]);
    },
  );
});

test('each keeps its own first line, route and name, whoever was answered last', async () => {
  const { client, sent, conversation } = await start();
  const a = client('You are A.', { body: { tool_choice: { type: 'function', function: { name: 'read' } } } });
  const b = client('You are B.', { headers: { 'x-tiergate-skill': 'plan' } });
  await a.say('Fix the crash in the parser');
  const [name, line] = [await conversation(), /[^"]*\bcall[^"]*read[^"]*/i.exec(sent().split('"messages"')[1])[0]];
  await b.say('Fix the crash in the parser');

  a.options.body = {};
  await a.say('Go on');
  expect(sent()).toContain(line);
  expect(sent()).not.toContain('Skill contract: plan');
  expect(await conversation()).toBe(name);
  await b.say('Go on');
  expect(sent()).not.toContain(line);
});

test.each([
  ['another system prompt', 'You are B.', '{}'],
  ['another answer', 'You are A.', '{"made":"up"}'],
])('a history that was made elsewhere, with %s, gets no schema and no session name', async (_, system, answer) => {
  const { client, sent, conversation } = await start();
  await client('You are A.', { body: schemaNamed('only_of_a') }).say('Hello');
  await client('You are A.', { body: schemaNamed('only_of_a'), headers: { 'x-tiergate-conversation': 'a' } }).say(
    'Hello',
  );
  const b = client(system).type('Hello');
  b.history.push({ role: 'assistant', content: answer });
  await b.say('Go on');
  expect(sent()).not.toContain('only_of_a');
  expect(await conversation()).not.toBe('a');
});

test('an agent whose system prompt changes at every step keeps its name, contract and model', async () => {
  const { proxy, client, sent, conversation } = await start();
  const one = client('It is 09:00.');
  await one.say('Fix the crash in the parser');
  const name = await conversation();
  proxy.claude.next({ calls: [{ name: 'read', input: { path: 'a.ts' } }] });
  one.options.system = 'It is 09:01.';
  expect((await one.say('Plan the new storage layer')).model).toBe(FABLE);
  one.options.system = 'It is 09:02.';
  expect((await one.report()).model).toBe(FABLE);
  expect(sent()).toMatch(/Skill contract: debug/);
  one.options.system = 'It is 09:03.';
  expect((await one.say('Yes, go ahead')).model).toBe(SONNET);
  expect(await conversation()).toBe(name);
});

test.each([
  ['one text', (document) => `Plan the storage layer.\n${document}`],
  ['two blocks', (document) => ['Plan the storage layer.', document].map((text) => ({ type: 'text', text }))],
  ['elements alone', (document) => `<context>\nPlan the storage layer.\n</context>\n${document}`],
])('the same words with another document are no retry of one that was refused, in %s', async (_, toContent) => {
  const { proxy, client } = await start();
  const ask = async (text) => {
    const one = client('You plan.', { tools: [] });
    one.history.push({ role: 'user', content: toContent(`<data>\n${text}\n</data>`) });
    await one.send();
    return proxy.last();
  };
  proxy.claude.respond = ({ body }) => (JSON.stringify(body).includes('Zwei') ? { refuse: true } : { text: 'Done.' });
  await ask('Zwei');
  expect(await ask('Zwei')).toMatchObject({ turn: 'human', resent: true });
  const next = await ask('Drei');
  expect([next.turn, next.resent, next.attempts[0].model]).toEqual(['human', undefined, FABLE]);
});
