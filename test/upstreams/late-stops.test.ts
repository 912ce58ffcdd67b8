// llama.cpp's Messages stream ends all of its blocks together, and opens a call with no input.
import { expect, test } from 'vitest';
import { agent, WIRES } from '../support/clients.ts';
import { block, messageEnd, messageStart, textBlock } from '../support/frames.ts';
import { SONNET, startProxy } from '../support/proxy.ts';

const blocks = [
  block(0, { type: 'thinking', thinking: '' }, { type: 'thinking_delta', thinking: 'Hm.' }),
  textBlock(1, 'Reading.'),
  block(2, { type: 'tool_use', id: 'a1', name: 'read' }, { type: 'input_json_delta', partial_json: '{"path":"a"}' }),
];

async function answerWith(wire, signature) {
  const proxy = await startProxy();
  proxy.claude.next({
    frames: [
      messageStart(),
      ...blocks.flatMap((events) => events.slice(0, -1)),
      { type: 'content_block_delta', index: 0, delta: { type: 'signature_delta', signature } },
      ...blocks.map((events) => events.at(-1)),
      ...messageEnd('tool_use'),
    ],
  });
  return agent(proxy, { wire, model: SONNET }).say('Read a');
}

test.each(WIRES)('a $name client gets the whole answer', async (wire) => {
  expect(await answerWith(wire, '')).toMatchObject({
    error: undefined,
    stop: 'calls',
    text: 'Reading.',
    calls: [{ name: 'read', json: '{"path":"a"}' }],
  });
});

test('a real signature that comes late is an error, since the client could not be given it', async () => {
  expect((await answerWith(WIRES[0], 'c2ln')).error).toContain('out of place');
});
