import { expect, test } from 'vitest';
import { agent, chatWire, extendsPrompt } from '../support/clients.ts';
import { gif, jpeg, png, webp } from '../support/images.ts';
import { SONNET, startProxy } from '../support/proxy.ts';

const block = ({ type, data }) => ({ type: 'image', source: { type: 'base64', media_type: type, data } });
const part = ({ type, data }) => ({ type: 'image_url', image_url: { url: `data:${type};base64,${data}` } });
const numbered = (count, make) => Array.from({ length: count }, (_, index) => make(index));

/** Sends one message for each list of images, and returns the indexes of the images that reached Claude. */
async function sendAll(proxy, turns, model = SONNET) {
  const client = agent(proxy, { model });
  for (const images of turns) {
    client.history.push({ role: 'user', content: images.map(block) }, { role: 'assistant', content: 'Seen.' });
  }
  expect([(await client.say('What changed?')).text, proxy.claude.rejections]).toEqual(['ok', []]);
  const sent = proxy.claude.calls.at(-1).body.messages.flatMap(({ content }) => content);
  const media = sent.filter((one) => one.type === 'image' || one.text?.startsWith('[An image'));
  return media.flatMap(({ type }, index) => (type === 'image' ? [index] : []));
}

test('a loop of large screenshots goes on, and its prompt changes once in eleven steps', async () => {
  const proxy = await startProxy();
  proxy.claude.respond = () => ({ calls: [{ name: 'read', input: { path: 'screen.png' } }] });
  const client = agent(proxy, { model: SONNET });
  await client.say('Test the app');
  for (let step = 0; step < 35; step++) {
    const shot = png(1080, 2400 + step);
    const result = { type: 'tool_result', tool_use_id: client.lastCalls[0].id, content: [block(shot)] };
    client.history.push({ role: 'user', content: [result] });
    expect((await client.send()).stop).toBe('calls');
    expect(proxy.claude.calls.at(-1).text).toContain(shot.data);
  }
  const bodies = proxy.claude.calls.filter(({ status }) => status === 200).map(({ body }) => body);
  const changedAt = bodies.flatMap((body, step) => (step > 0 && !extendsPrompt(bodies[step - 1], body) ? [step] : []));
  expect(changedAt).toEqual([21, 32]);
});

test('the same holds for a client whose thinking the proxy keeps', async () => {
  const proxy = await startProxy();
  const client = agent(proxy, { wire: chatWire, model: SONNET });
  for (let step = 0; step < 35; step++) {
    client.history.push({
      role: 'user',
      content: [part(jpeg(2400, step + 1)), { type: 'text', text: `Step ${step}` }],
    });
    expect((await client.send()).text).toBe('ok');
  }
  // Thinking that was made before a removal is rejected once.
  expect(proxy.claude.rejections.length).toBeLessThanOrEqual(2);
});

test('the size is read from every format, and images within the limit all stay', async () => {
  const proxy = await startProxy();
  for (const make of [png, jpeg, gif, webp.lossy, webp.lossless, webp.extended]) {
    expect(
      await sendAll(
        proxy,
        numbered(21, () => [make(2000, 2000)]),
      ),
    ).toHaveLength(21);
    expect(
      await sendAll(
        proxy,
        numbered(21, () => [make(2001, 10)]),
      ),
    ).toEqual(numbered(10, (index) => 11 + index));
    expect(await sendAll(proxy, [[make(10, 8001), make(10, 8000)]])).toEqual([1]);
  }
});

test('one old large image goes in place of many small ones, and one message keeps all that it can', async () => {
  const proxy = await startProxy();
  const mixed = numbered(30, (index) => [png(10, index === 5 ? 3000 : 10)]);
  expect(await sendAll(proxy, mixed)).toEqual(numbered(30, Number).filter((index) => index !== 5));
  expect(await sendAll(proxy, [numbered(25, () => png(10, 3000))])).toEqual(numbered(20, (index) => 5 + index));
});

test("a history stays within the model's number of images", async () => {
  const proxy = await startProxy();
  const turns = numbered(101, () => [png(10, 10)]);
  expect(await sendAll(proxy, turns)).toHaveLength(101);
  expect(await sendAll(proxy, turns, 'claude-haiku-4-5')).toEqual(numbered(50, (index) => 51 + index));
});

test('images are left out before the request is larger than Claude takes', async () => {
  const proxy = await startProxy({ settings: { server: { maxBodyBytes: 40_000_000 } } });
  const heavy = { type: 'image/png', data: 'iVBORw0KGgoA'.padEnd(8_500_000, 'A') };
  expect(
    await sendAll(
      proxy,
      numbered(4, () => [heavy]),
    ),
  ).toEqual([3]);
});
