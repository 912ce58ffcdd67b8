// A large body is parsed in parts, which are kept for the next request. Nobody may be able to tell.
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { createHistoryParser } from '../../routes/history-cache/parser.ts';
import { stringifyTools } from '../../src/core/hub.ts';
import { agent, extendsPrompt, SYSTEM, WIRES } from '../support/clients.ts';
import { startProxy } from '../support/proxy.ts';

const PADDING = 'Größe "x" \\ 日本語 🙂 {[,]}\n'.repeat(700);
const READ = { text: 'Reading.', calls: [{ name: 'read', input: { path: 'a.ts' } }] };

function parser() {
  const { parse, close } = createHistoryParser();
  onTestFinished(close);
  return (text, owner?) => parse(Buffer.from(text), owner);
}

describe('the parser', () => {
  const item = fc.oneof(fc.jsonValue({ maxDepth: 3 }), fc.constantFrom(1, 12, 'x'.repeat(200), `${'x'.repeat(200)}y`));
  const body = fc
    .tuple(fc.array(item), fc.dictionary(fc.constantFrom('model', 'tools', '__proto__', ''), item), fc.nat(2))
    .map(([messages, fields, indent]) => JSON.stringify({ messages, ...fields, padding: PADDING }, null, indent));

  test('gives what JSON.parse gives, whatever it has seen before', () => {
    const parse = parser();
    const same = (text) => void expect(JSON.stringify(parse(text))).toBe(JSON.stringify(JSON.parse(text)));
    fc.assert(fc.property(body, same), { seed: 1, numRuns: 200 });
  });

  test('accepts no damaged body that JSON.parse refuses, and reads the others alike', () => {
    const parse = parser();
    const property = fc.property(body, fc.nat(), fc.constantFrom('', ...'",:[]{}\\ 0\n'), (text, place, char) => {
      parse(text);
      const at = place % (text.indexOf('"padding"') + 1);
      for (const damaged of [text.slice(0, at) + char + text.slice(at + 1), text + char, text.slice(0, -1)]) {
        const parsed = parse(damaged);
        if (parsed) expect(JSON.stringify(parsed)).toBe(JSON.stringify(JSON.parse(damaged)));
      }
    });
    fc.assert(property, { seed: 2, numRuns: 300 });
  });

  test('gives two equal messages of one history an object each', () => {
    const parse = parser();
    const text = JSON.stringify({ messages: Array(3).fill({ content: PADDING }) });
    for (const _ of [1, 2]) expect(new Set(parse(text).messages).size).toBe(3);
  });

  test('when full, keeps the conversations that it has, and lets go of those that have ended', () => {
    const parse = parser();
    const bodies = Array.from({ length: 10 }, (_, id) => JSON.stringify({ messages: [{ id, text: 'x'.repeat(4e6) }] }));
    const message = (id) => parse(bodies[id]).messages[0];
    const first = bodies.map((_, id) => message(id));
    expect(first.filter((seen, id) => message(id) === seen)).toHaveLength(8);
    for (let round = 0; round < 30; round++) message(0);
    const newcomer = message(9);
    expect([message(0) === first[0], message(1) === first[1], message(9) === newcomer]).toEqual([true, false, true]);
  });

  test('does not fill up while two agents take turns with lists of tools that begin alike', () => {
    const parse = parser();
    const shared = { name: 'read', description: PADDING };
    const toolsWith = (name) => JSON.stringify({ tools: [shared, { name, description: 'x'.repeat(1e6) }] });
    const bodies = [toolsWith('edit'), toolsWith('search')];
    for (let turn = 0; turn < 40; turn++) stringifyTools(parse(bodies[turn % 2]));
    const message = () => parse(JSON.stringify({ messages: [{ content: PADDING }] })).messages[0];
    expect(message()).toBe(message());
  });

  test('reuses a part for its own key only', () => {
    const parse = parser();
    const text = JSON.stringify({ messages: [{ content: PADDING }] });
    const [first, again, other] = ['a', 'a', 'b'].map((owner) => parse(text, owner).messages[0]);
    expect([again === first, other === first]).toEqual([true, false]);
  });
});

test('a large body still meets the limits and the error of a small one', async () => {
  const proxy = await startProxy();
  const sent = async (content) => {
    const response = await proxy.post('/v1/messages', `{"system":${JSON.stringify(PADDING)},"messages":[${content}]}`);
    return (await response.json()).error.message;
  };
  expect(await sent('['.repeat(199) + ']'.repeat(199))).toContain('nested more than 200');
  expect(await sent('{"role":"user",}')).toMatch(/not valid JSON at position \d+/);
});

describe.each(WIRES)('a long conversation in $name', (wire) => {
  async function begun() {
    const proxy = await startProxy({ anthropic: { reads: () => true } });
    const client = agent(proxy, { wire, system: `${SYSTEM}\n${PADDING}`, headers: { 'x-tiergate-conversation': 'c' } });
    proxy.claude.respond = () => READ;
    await client.say('Fix the crash in the parser');
    for (const step of [1, 2, 3]) await client.report(`${PADDING} result ${step} ${PADDING}`);
    return { proxy, client, calls: proxy.claude.calls };
  }

  test('is sent on just as a proxy that has never seen it sends it', async () => {
    const { proxy, client, calls } = await begun();
    client.history.push(...wire.results(client.lastCalls.map((call) => ({ ...call, text: 'done' }))));
    await (await client.request()).text();
    await proxy.restart();
    await (await client.request()).text();
    expect(calls.map(({ thinkingRead }) => thinkingRead)).toEqual([0, 1, 2, 3, 4, 4]);
    expect(extendsPrompt(calls[3].body, calls[4].body)).toBe(true);
    expect(JSON.stringify(calls[5].body)).toBe(JSON.stringify(calls[4].body));
  });

  test('shows a change of one letter in the middle of its history', async () => {
    const { client, calls } = await begun();
    client.history = JSON.parse(JSON.stringify(client.history).replace('result 2', 'result X'));
    expect((await client.report()).status).toBe(200);
    expect(JSON.stringify(calls.at(-1).body).match(/result \w/g)).toEqual(['result 1', 'result X', 'result 3']);
  });
});

test('large bodies that arrive together each keep their own words', async () => {
  const proxy = await startProxy();
  const texts = [9, 3, 12, 5].map((times, id) => `${id} ${PADDING.replaceAll('x', String(id)).repeat(times)}`);
  const send = async (content) => {
    const body = { model: 'auto', max_tokens: 100, messages: [{ role: 'user', content }] };
    await (await proxy.post('/v1/messages', JSON.stringify(body))).text();
  };
  await Promise.all(texts.map(send));
  const arrived = proxy.claude.calls.map(({ body }) => body.messages[0].content[0].text);
  expect(texts.map((text) => arrived.includes(text))).toEqual([true, true, true, true]);
});
