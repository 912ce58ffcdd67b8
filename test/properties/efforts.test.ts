import fc from 'fast-check';
import { expect, test } from 'vitest';
import { agent, chatWire, messagesWire } from '../support/clients.ts';
import { FABLE, startProxy } from '../support/proxy.ts';
import { anyOf, assertProperty, ROOMY } from './check.ts';

const turn = fc.record({
  tier: fc.constantFrom('fable', 'opus', 'sonnet', 'cheap'),
  effort: fc.constantFrom('low', 'medium', 'high', 'max'),
  steps: fc.nat(2),
  /** The step at which the model is overloaded, so that the request falls back. */
  failsAt: fc.nat(5),
  /** The answer is thrown away, and the request is sent again. */
  isRepeated: fc.boolean(),
});

test('whatever the order of efforts, models and failures, thinking stays valid and the record is true', async () => {
  // The opus tier takes no effort messages, and Fable reads every model's thinking.
  const proxy = await startProxy({
    ...ROOMY,
    settings: { ...ROOMY.settings, tiers: { opus: 'claude-sonnet-5' } },
    anthropic: { reads: (reader, author) => [author, FABLE].includes(reader) || author === 'claude-sonnet-5' },
  });
  let conversations = 0;
  const cases = fc.tuple(anyOf([messagesWire, chatWire]), fc.array(turn, { minLength: 3, maxLength: 6 }));
  await assertProperty(cases, 8, async ([wire, turns]) => {
    proxy.claude.reset();
    const name = `conversation ${conversations++}`;
    const client = agent(proxy, { wire, headers: { 'x-tiergate-conversation': name } });
    for (const { tier, effort, steps, failsAt, isRepeated } of turns) {
      client.options.body = wire.name === 'chat' ? { reasoning_effort: effort } : { output_config: { effort } };
      for (let step = 0; step <= steps; step++) {
        const reply = step < steps ? { calls: [{ name: 'read', input: { path: 'a' } }] } : {};
        proxy.claude.next(
          ...(step === failsAt ? [{ status: 529, headers: { 'x-should-retry': 'false' } }] : []),
          reply,
        );
        await (step === 0 ? client.say(`tier:${tier} Go on with ${name}`) : client.report());
        if (isRepeated) {
          proxy.claude.next(reply);
          client.history.pop();
          await client.send();
        }
        const applied = proxy.claude.calls.at(-1).effort;
        expect([(await proxy.last()).attempts.at(-1).effort, proxy.claude.rejections]).toEqual([applied, []]);
        if (step === 0) expect(applied).toBe(effort);
      }
    }
  });
});
