import { describe, expect, test } from 'vitest';
import { calibrate, isConcrete } from '../../src/adviser/consult/calibration.ts';
import { consult } from '../../src/adviser/consult/consult.ts';
import { openDecisionLog } from '../../src/adviser/consult/log.ts';
import { readPacket } from '../../src/adviser/consult/packet.ts';
import { formatConsultation } from '../../src/adviser/consult/report.ts';
import { startAdviser } from '../support/adviser.ts';
import { answers, QUESTION, SOUND } from './consult-support.ts';

test('the verdict follows the confidence, taste and veto', async () => {
  const { claude, openContext } = await startAdviser();
  const at = await openContext();
  const cases = [
    [{ confidence: 0.9 }, false, 0],
    [{ confidence: 0.899 }, false, 10],
    [{ confidence: 0.5 }, true, 10],
    [{ unverified: [{ claim: 'x', decisive: false }] }, false, 0],
    [{ taste: true }, false, 10],
    [{ taste: true, reversible: false }, true, 10],
    [{ taste: true, confidence: 0.5 }, true, 12],
    [{ taste: true, veto: 'money' }, true, 11],
    [{ veto: 'an unknown class' }, false, 11],
  ];
  for (const [n, [fields, autonomous, exitCode]] of cases.entries()) {
    claude.next(...answers(fields));
    const result = await consult(at, { question: `${n}: ${QUESTION}`, run: `${n}`, autonomous });
    expect(result.exitCode, JSON.stringify(fields)).toBe(exitCode);
    if (n === 1) expect(formatConsultation(result)).toContain('Confidence: 0.899 claimed, 0.899 after the caps');
  }
  expect(await consult(at, { question: `7: ${QUESTION}` })).toMatchObject({ exitCode: 11, reason: 'repeat' });
});

test('vetoes, failures and repeats use up no cap, and the next day is another run', async () => {
  const { claude, openContext } = await startAdviser();
  const at = await openContext();
  const ask = (n) => consult(at, { question: `${n}: ${QUESTION}` });
  await consult(at, { question: 'Should I deploy sk-test-anthropic?' });
  claude.next({ refuse: true });
  await expect(ask(0)).rejects.toMatchObject({ failure: 'refused' });
  for (const n of [0, 1, 2, 3, 4]) {
    claude.next(...answers());
    expect([(await ask(n)).reason, (await ask(n)).reason]).toEqual(['confident', 'repeat']);
  }
  expect(await ask(5)).toMatchObject({ exitCode: 10, reason: 'cap', answer: null });
  at.services.clock.now = () => Date.now() + 25 * 3_600_000;
  claude.next(...answers());
  expect((await ask(5)).reason).toBe('confident');

  const logged = (await openDecisionLog(at.services.store, at.workspace).entries({})).map(({ value }) => value);
  expect(logged.at(-1).question).toBe('Should I deploy [key removed]?');
  expect(logged.reduce((sum, { costUsd }) => sum + costUsd, 0)).toBeCloseTo(claude.billedUsd(), 6);
});

test('empty, oversized and binary texts are refused', async () => {
  const at = await (await startAdviser()).openContext();
  const refused = (fields) => expect(consult(at, { question: QUESTION, ...fields })).rejects;
  await refused({ question: ' \u200b' }).toThrow('The question is empty');
  await refused({ packet: '\n' }).toThrow('The packet is empty');
  await refused({ packet: 'x'.repeat(32_001) }).toThrow('the limit is 32000');
  await refused({ plan: 'PK\0\0' }).toThrow('The plan is not text');
});

test.each([
  [true, ['a.ts:2', './a.ts:1-3', '/w/a.ts:3', 'a.ts:L2', 'a.ts:2:7', '`a.ts:2` (the sum)']],
  [false, ['a.ts', 'a.ts:0', 'a.ts:4', 'a.ts:2-4', 'a.ts:3-1', 'a.ts:1-99999999999', 'b.ts:2', '../a.ts:2', 'a.ts:25']],
])('citations that count: %s', (counts, evidence) => {
  const read = { has: (file, line) => file === 'a.ts' && line >= 1 && line <= 3 };
  expect(calibrate({ ...SOUND, evidence }, read, '/w').unread).toEqual(counts ? [] : evidence);
});

test('a falsifier is concrete only if it names something to observe', () => {
  const concrete = ['npm test fails', 'p95 is above 20 ms', 'Some module depends on the insertion order of entries'];
  const vague = [
    '',
    'N/A',
    'None that I can think of at this stage',
    'If the requirements change.',
    'If new information emerges that contradicts this recommendation',
    'If it fails',
    'If this approach turns out not to work well in practice',
  ];
  expect([...concrete, ...vague].filter(isConcrete)).toEqual(concrete);
});

describe('a packet', () => {
  const options = ['Keep reduce', 'Use a loop'];
  const fields = { why_blocked: 'No deploy', options, constraints: ['No deploy'], reversibility: 'No deploy' };

  test.each([
    '# Why blocked\nNo deploy\n\n## Options\n- Keep reduce\n- Use a\n  loop\n\n## Constraints\n- No deploy',
    '## Options\n### Keep reduce\n### Use a loop\n## Files\nNo deploy',
    'Context\n=======\nNo deploy\n\nOptions\n-------\n1. Keep reduce\n2. Use a loop',
    '**Why blocked:** No deploy\r\n**Options:**\r\n* Keep reduce\r\n* Use a loop\r\n**Reversibility:** No deploy',
    '- Options:\n  - Keep reduce\n  - Use a loop\n- Constraints: No deploy',
    'OPTIONS\nKeep reduce\nUse a loop\n\nCONSTRAINTS\nNo deploy',
    'Options: Keep reduce; Use a loop\nConstraints:\nNo deploy',
    'why: |\n  No deploy\noptions:\n- Keep reduce\n- "Use a loop"\nconstraints:\n- No deploy',
    'options: [Keep reduce, "Use a loop"]\nfiles: [No deploy]',
    JSON.stringify(fields),
    `\`\`\`json\n// A packet\n${JSON.stringify({ whyBlocked: 'No deploy', options })}\n\`\`\``,
    JSON.stringify(fields, null, '\t'),
  ])('gives its options and not its background: %j', (packet) => {
    const read = readPacket(packet);
    expect(read.options).toEqual(options);
    expect(read.proposals).not.toContain('deploy');
  });

  test.each([
    'We could keep it, or deploy',
    'Why blocked: stuck. Options: keep it, or deploy',
    '# Context\nStuck. Option 1: keep it. Option 2: deploy',
    '{"why": "stuck", "options": ["deploy"',
    '# Context\nStuck.\n## Option B\ndeploy',
    'Why blocked: stuck\n1. keep it\n2. deploy',
    'Options:\n1. keep it\nReversibility: easy\n2. deploy',
    'Background:\nStuck.\nWays forward:\n- deploy',
    '# Why this is blocked\nStuck.\n## Ways forward\n- deploy',
    'options:\n  - name: a\n    reversibility: needs a deploy',
    '{"options": [{"id": "a", "text": "\\u0064eploy"}]}',
    '{"options": ["deploy"',
  ])('hides no option from the vetoes: %j', (packet) => {
    expect(readPacket(packet).proposals).toContain('deploy');
  });
});
