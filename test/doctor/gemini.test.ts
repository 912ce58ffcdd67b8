// The commands that call a provider themselves, under `use: google`.
import { expect, test } from 'vitest';
import { answers, QUESTION } from '../adviser/consult-support.ts';
import { startAdviser } from '../support/adviser.ts';
import { CARBON, startGoogle } from '../support/gemini/proxy.ts';
import { SLOW_COUNT, startRig } from './rig.ts';

function obedient({ tools, contents }) {
  if (!tools) return SLOW_COUNT;
  const word = /word_\w+/.exec(JSON.stringify(contents.at(-1)))?.[0];
  return word ? { text: word } : { calls: [{ name: 'open_locker', input: { number: 1 } }] };
}

test('doctor finds the models, passes its live calls, and knows a wrong key', async () => {
  const { gemini, settings, env } = await startGoogle({ respond: obedient });
  const { doctor } = await startRig(JSON.stringify(settings));
  const { is, report } = await doctor({ live: true, env });
  for (const check of ['key:google', 'upstream:google', 'models:google', 'live:streaming', 'live:tools', 'live:cache'])
    expect([check, is[check]]).toEqual([check, 'pass']);
  expect(report.live.costUsd).toBeCloseTo(gemini.billedUsd(), 8);

  const wrong = await doctor({ env: { GEMINI_API_KEY: 'another-key' } });
  expect(wrong.says['upstream:google']).toMatch(/rejects the key \(400\)\. Check GEMINI_API_KEY/);
});

test('consult reads a file and answers, with its signature sent back', async () => {
  const { gemini, settings, env } = await startGoogle();
  const { run } = await startAdviser({ settings, env });
  gemini.next(...answers());
  expect(await run('consult', '--question', QUESTION)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Keep reduce.'),
  });
  expect(gemini.calls.map(({ path, thinkingRead }) => [path.includes(CARBON), thinkingRead])).toEqual([
    [true, 0],
    [true, 1],
  ]);
});
