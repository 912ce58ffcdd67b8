import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { INTENTS, MIN_CONFIDENCE } from '../../src/core/turn.ts';
import { classify } from '../../src/routing/classifier/classify.ts';
import { acceptsPlan, readOverrides, statesDone } from '../../src/routing/cues.ts';

describe('classify', () => {
  test.each([
    ['Plan this', 'plan'],
    ['Write a plan for the migration', 'plan'],
    ['Should we use a queue or a cron job?', 'plan'],
    ['Please review my diff', 'review'],
    ['/review pr 12', 'review'],
    ['Review the upload handler for security', 'security'],
    ['Make the settings page look better', 'polish'],
    ['Fix the parser, then run the tests.', 'debug'],
    ['Review this error', 'debug'],
    ['TypeError: x is undefined\n    at plan (review.js:1)', 'debug'],
    ['implement it', 'execute'],
    ['Implement the plan', 'execute'],
    ['Add a Test button to the review page and commit', 'execute'],
    ['Write unit tests for the cache', 'test'],
    ['Run the tests', 'verify'],
    ['Refactor the loader', 'simplify'],
    ['Where is the retry limit set?', 'discover'],
    ['Look up how undici pools sockets', 'research'],
    ['Commit and push', 'release'],
    ['Summarise this thread', 'summarize'],
    ['What day comes after Monday?', 'chat'],
    ['What is 4+5?', 'chat'],
    ['yes', 'continue'],
    ['go on', 'continue'],
    ['Rename this\n```\n// plan: security review, xss\n```', 'execute'],
    ['Rename this\n12:00:01 warn security issue: xss', 'execute'],
  ])('%j is %s', (text, intent) => {
    const result = classify(text);
    expect(result.intent).toBe(intent);
    expect(result.confidence).toBeGreaterThanOrEqual(MIN_CONFIDENCE);
  });

  test.each(['', 'the blue one near the door', 'plan.md'])('is unsure of %j', (text) => {
    expect(classify(text).confidence).toBeLessThan(MIN_CONFIDENCE);
  });

  test('a question about the project is not small talk', () => {
    expect(classify('What day does the billing job run on?').intent).toBe('discover');
  });

  test.each([
    ["Don't review anything, just add the missing index", 'execute'],
    ['add a Redis cache', 'execute'],
    ['fix this for loop', 'debug'],
    ['pls refactr the invoice servce', 'simplify'],
    ['登录之后页面报错了', 'debug'],
    ['escribe pruebas unitarias para el carrito', 'test'],
  ])('reads the untidy %j as %s', (text, intent) => expect(classify(text).intent).toBe(intent));

  test('quotes the words that decided, and never one that it does not know', () => {
    expect(classify('Could you refactor the loader?').reasons.join()).toMatch(/^"refactor.* simplify$/);
    for (const text of [
      'hunter2zebra',
      'fix vulnerabzq9x7',
      'deploy with sk-ant-Zq9x7 and password Zq9x7',
      'тестzq9x7',
    ]) {
      expect(classify(text).reasons.join()).not.toMatch(/zebra|zq9x7/i);
    }
  });

  test('cites a file, a link or a paste by its kind, never by its marker', () => {
    expect(classify('use calc.js').reasons).toEqual([`"use" and a file's name suggest execute`]);
    const pastes = [
      'https://a.example',
      '12px',
      'v1.2.3',
      '404',
      '7',
      'a.md',
      'src/a.ts',
      'a_b',
      'TypeError: x',
      '$ ls',
      'f();',
    ];
    for (const text of pastes.flatMap((paste) => [paste, `fix ${paste}`, `修复 ${paste}`])) {
      expect(classify(text).reasons.join()).not.toContain('<');
    }
  });

  test('gives an intent and a confidence for any text', () => {
    const property = fc.property(fc.string({ unit: 'binary', maxLength: 300 }), (text) => {
      const { intent, confidence } = classify(text);
      return INTENTS.includes(intent) && confidence > 0 && confidence <= 1;
    });
    fc.assert(property, { seed: 1 });
  });

  test('finds the request at either end of a huge paste', () => {
    const paste = `\`\`\`\n${'security review\n'.repeat(100_000)}\`\`\``;
    expect(classify(`Summarise this\n${paste}`).intent).toBe('summarize');
    expect(classify(`${paste}\nSummarise this`).intent).toBe('summarize');
  });
});

describe('acceptsPlan', () => {
  test.each([
    ...['yes', 'Yes, go ahead!', 'looks good', 'Looks good to me, do it.', 'ship it', 'Approved', 'LGTM 👍'],
    ...['implement the plan', 'option 2 please', "OK, let's go with option B", 'Great, implement it.'],
    'Implement the following plan:\n\n# Cache\nShould it expire? Not yet.',
    ...[
      'Sí, adelante',
      "d'accord, vas-y",
      'Ja, mach das bitte',
      'да, давай',
      '好的，开始吧',
      'はい、お願いします',
      '네',
    ],
  ])('accepts %j', (text) => expect(acceptsPlan(text)).toBe(true));

  test.each([
    ...[
      '',
      'no',
      'go on',
      'please',
      'thanks',
      'ok?',
      "don't do it",
      'not approved',
      'yesterday',
      'ok 👎',
      '不好',
      '可以吗',
    ],
    ...['yes, but drop step 3', 'Looks good. Add a rollback step.', 'Should we implement the plan?'],
    ...['Implement the plan, but change step 2 first', 'implement the planner'],
  ])('does not accept %j', (text) => expect(acceptsPlan(text)).toBe(false));
});

test.each([
  ['Add paging. Acceptance criteria: ten rows a page.', true],
  ['Done when the badge is green.', true],
  ['Keep at it until the tests pass', true],
  ['Make the tests pass', true],
  ['slug("A b") must return "a-b"', true],
  ['Add paging.', false],
  ['Do the tests pass?', false],
  ['Tidy this\n```\n// must return null\n```', false],
])('statesDone(%j) is %s', (text, expected) => expect(statesDone(text)).toBe(expected));

test.each([
  ['tier:opus Plan this', { tier: 'opus', rest: 'Plan this' }],
  [' Skill:NONE, TIER:Cheap\nHello', { tier: 'cheap', skill: 'none', rest: 'Hello' }],
  ['tier:fable skill:fable-tdd', { tier: 'fable', skill: 'fable-tdd', rest: '' }],
  ['tier:gold is a customer level', { rest: 'tier:gold is a customer level' }],
  ['Use tier:opus', { rest: 'Use tier:opus' }],
])('readOverrides(%j)', (text, expected) => expect(readOverrides(text)).toEqual(expected));
