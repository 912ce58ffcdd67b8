// The commands that call a provider themselves, and the judge, under `use: openai`.
import { expect, test } from 'vitest';
import { answers, QUESTION } from '../adviser/consult-support.ts';
import { startAdviser } from '../support/adviser.ts';
import { agent } from '../support/clients.ts';
import { verdict } from '../support/judge.ts';
import { ASTRA, LUNA, startOpenAIProvider, startResponsesProxy } from '../support/responses/proxy.ts';
import { SLOW_COUNT, startRig } from './rig.ts';

function obedient({ tools, input }) {
  if (!tools) return SLOW_COUNT;
  const word = /word_\w+/.exec(input.at(-1).output ?? '')?.[0];
  return word ? { text: word } : { calls: [{ name: 'open_locker', input: { number: 1 } }] };
}

test('doctor finds the models, and passes its live calls at the cost of the bill', async () => {
  const { openai, settings, env } = await startOpenAIProvider({ respond: obedient });
  const { doctor } = await startRig(JSON.stringify(settings));
  const { is, report } = await doctor({ live: true, env });
  const checks = ['key:openai', 'upstream:openai', 'models:openai', 'live:streaming', 'live:tools', 'live:cache'];
  expect(checks.filter((check) => is[check] !== 'pass')).toEqual([]);
  expect(report.live.costUsd).toBeCloseTo(openai.billedUsd(), 8);
});

test('consult reads a file and answers, with its reasoning sent back', async () => {
  const { openai, settings, env } = await startOpenAIProvider();
  const { run } = await startAdviser({ settings, env });
  openai.next(...answers());
  const { code, stdout } = await run('consult', '--question', QUESTION);
  expect([code, stdout]).toEqual([0, expect.stringContaining('Keep reduce.')]);
  expect(openai.calls.map(({ body, thinkingRead }) => `${body.model} ${thinkingRead}`)).toEqual([
    `${ASTRA} 0`,
    `${ASTRA} 1`,
  ]);
});

test('the judge answers without reasoning, and its verdict routes the turn', async () => {
  const { proxy, openai } = await startResponsesProxy({ settings: { routing: { judge: undefined } } });
  openai.next(verdict('plan', 'hard'));
  const { model } = await agent(proxy).say('the thing with the queue, you know');
  expect([openai.calls[0].body.model, openai.calls[0].effort, model]).toEqual([LUNA, 'none', ASTRA]);
});
