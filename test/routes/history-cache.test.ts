// A large body is parsed in parts, which are kept for the next request. Nobody may be able to tell.
import { setImmediate } from 'node:timers/promises';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { createHistoryParser } from '../../routes/history-cache/parser.ts';
import { stringifyTools } from '../../src/core/hub.ts';
import { parseJson, writeJson } from '../../src/lib/exact-json.ts';
import { digest } from '../../src/lib/hash.ts';
import { writeJsonPieces } from '../../src/lib/json-pieces.ts';
import { getOrigin } from '../../src/lib/memoize.ts';
import { encodeAtOnce, encodeBody, joinBody } from '../../src/upstreams/transport/encode-body.ts';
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
  const item = fc.oneof(
    fc.jsonValue({ maxDepth: 3 }),
    fc.constantFrom(1, 12, { text: 'ü"\n'.repeat(120) }, 'x'.repeat(200), `${'x'.repeat(200)}y`),
  );
  const body = fc
    .tuple(fc.array(item), fc.dictionary(fc.constantFrom('model', 'tools', '__proto__', ''), item), fc.nat(2))
    .map(([messages, fields, indent]) => JSON.stringify({ messages, ...fields, padding: PADDING }, null, indent));

  test('gives what JSON.parse gives, whatever it has seen before', async () => {
    const parse = parser();
    const same = async (text) => void expect(JSON.stringify(await parse(text))).toBe(JSON.stringify(JSON.parse(text)));
    await fc.assert(fc.asyncProperty(body, same), { seed: 1, numRuns: 200 });
  });

  test('accepts no damaged body that JSON.parse refuses, and reads the others alike', async () => {
    const parse = parser();
    const damage = fc.constantFrom('', ...'",:[]{}\\ 0\n');
    const property = fc.asyncProperty(body, fc.nat(), damage, async (text, place, char) => {
      await parse(text);
      const at = place % (text.indexOf('"padding"') + 1);
      for (const damaged of [text.slice(0, at) + char + text.slice(at + 1), text + char, text.slice(0, -1)]) {
        const parsed = await parse(damaged);
        if (parsed) expect(JSON.stringify(parsed)).toBe(JSON.stringify(JSON.parse(damaged)));
      }
    });
    await fc.assert(property, { seed: 2, numRuns: 300 });
  });

  test('long strings are written and hashed alike, however they were escaped and encoded', async () => {
    const parse = parser();
    const endings = ['', '\\n\\"', '\\/', '\\u00e9', '\\u001b', '\\ud83d', '\\\\ud83d', '🙂', '\u2028', 'BAD'];
    const literal = fc.constantFrom(...endings).map((ending) => `"${'é'.repeat(300)}${ending}"`);
    const message = fc
      .tuple(literal, literal, literal, literal)
      .map(([a, b, c, d]) => `{"z":${a},"1":[${b},12345678901234567890],${c} :"key","same":"first","same":${d}}`);
    const property = fc.asyncProperty(fc.array(message, { minLength: 1, maxLength: 3 }), async (messages) => {
      const bytes = Buffer.from(`{"messages":[${messages}],"padding":${JSON.stringify(PADDING)}}`);
      for (let at = bytes.indexOf('BAD'); at >= 0; at = bytes.indexOf('BAD')) bytes[at] = 0xff;
      const [parsed, plain] = [await parse(bytes), parseJson(bytes.toString())];
      expect(joinBody(await encodeBody(parsed)).equals(encodeAtOnce(plain))).toBe(true);
      for (const [index, one] of parsed.messages.entries()) {
        const pieces = writeJsonPieces(one, getOrigin(one).strings);
        expect(digest('before', pieces, 'after')).toBe(digest('before', writeJson(plain.messages[index]), 'after'));
      }
    });
    await fc.assert(property, { seed: 3, numRuns: 100 });
  });

  test('gives two equal messages of one history an object each, also while another body is being read', async () => {
    const parse = parser();
    const text = JSON.stringify({ messages: Array(3).fill({ content: PADDING }), input: [{ content: PADDING }] });
    for (const { messages, input } of await Promise.all([1, 2, 3].map(() => parse(text)))) {
      expect(new Set([...messages, ...input]).size).toBe(4);
    }
  });

  test('lets other work run while it reads a long history', async () => {
    const text = JSON.stringify({ messages: Array.from({ length: 30_000 }, (_, id) => ({ id })) });
    const first = await Promise.race([setImmediate('other work'), parser()(text)]);
    expect(first).toBe('other work');
  });

  test('when full, keeps the conversations that it has, and lets go of those that have ended', async () => {
    const parse = parser();
    const bodies = Array.from({ length: 10 }, (_, id) => JSON.stringify({ messages: [{ id, text: 'x'.repeat(4e6) }] }));
    const message = async (id) => (await parse(bodies[id])).messages[0];
    const first = [];
    for (const id of bodies.keys()) first.push(await message(id));
    let kept = 0;
    for (const id of bodies.keys()) kept += Number((await message(id)) === first[id]);
    expect(kept).toBe(8);
    for (let round = 0; round < 30; round++) await message(0);
    const newcomer = await message(9);
    const isKept = [(await message(0)) === first[0], (await message(1)) === first[1], (await message(9)) === newcomer];
    expect(isKept).toEqual([true, false, true]);
  });

  test.each([
    ['keeps a paused conversation while there is room', 2, true],
    ["gives a paused conversation's room to one that found none", 9, false],
  ])('%s', async (_, count, isKept) => {
    vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval', 'performance'] });
    onTestFinished(() => void vi.useRealTimers());
    const parse = parser();
    const message = async (id) =>
      (await parse(JSON.stringify({ messages: [{ id, text: 'x'.repeat(4e6) }] }))).messages[0];
    const paused = await message(0);
    for (let id = 1; id < count - 1; id++) await message(id);
    vi.advanceTimersByTime(70_000);
    await message(count - 1);
    vi.advanceTimersByTime(30_000);
    expect(await message(count - 1)).toBe(await message(count - 1));
    expect((await message(0)) === paused).toBe(isKept);
  });

  test('does not fill up while two agents take turns with lists of tools that begin alike', async () => {
    const parse = parser();
    const shared = { name: 'read', description: PADDING };
    const toolsWith = (name) => JSON.stringify({ tools: [shared, { name, description: 'x'.repeat(1e6) }] });
    const bodies = [toolsWith('edit'), toolsWith('search')];
    for (let turn = 0; turn < 40; turn++) stringifyTools(await parse(bodies[turn % 2]));
    const message = async () => (await parse(JSON.stringify({ messages: [{ content: PADDING }] }))).messages[0];
    expect(await message()).toBe(await message());
  });

  test('reuses a part for its own key only', async () => {
    const parse = parser();
    const text = JSON.stringify({ messages: [{ content: PADDING }] });
    const message = async (owner) => (await parse(text, owner)).messages[0];
    const [first, again, other] = [await message('a'), await message('a'), await message('b')];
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

  test('finds its memory behind a thousand messages that it has never seen, and sends them all in order', async () => {
    const { client, calls } = await begun();
    client.history.push(...wire.results(client.lastCalls.map((call) => ({ ...call, text: 'done' }))));
    const answer = JSON.stringify(wire.user('ANSWER')).replace(
      '"user"',
      wire.name === 'gemini' ? '"model"' : '"assistant"',
    );
    const notes = Array.from({ length: 600 }, (_, index) => `note ${index}`);
    for (const note of notes) client.history.push(JSON.parse(answer), wire.user(note));
    await (await client.request()).text();
    expect(JSON.stringify(calls.at(-1).body).match(/note \d+/g)).toEqual(notes);
    expect(extendsPrompt(calls[3].body, calls.at(-1).body)).toBe(true);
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
