// Requests whose words suggest other work than they ask for.
import { describe, expect, test } from 'vitest';
import { loadConfig } from '../../src/config/load.ts';
import { explainRoute, loadRouter } from '../../src/routing/router.ts';
import { scratchHome } from '../support/cli.ts';
import { agent } from '../support/clients.ts';
import { startProxy } from '../support/proxy.ts';

const routers = {};
function route(text, intent?, profile = 'balanced') {
  routers[profile] ??= loadRouter(loadConfig({ env: { TIERGATE_HOME: scratchHome() }, profile }));
  return explainRoute(routers[profile], text, { verdict: intent && { intent, confidence: 0.9, reasons: [] } });
}
/** With the classifier alone, and then with each of the judge's verdicts. */
const routeAll = (text, verdicts) => [undefined, ...verdicts].map((intent) => route(text, intent));

describe("a look at a vendor's documentation", () => {
  test.each([
    'Check the latest official API docs before implementation',
    'Before you write any code, read the current Stripe documentation',
    'can you look up the retry header in the official docs?',
    'Consult the upstream changelog first',
    "See what the vendor's reference says about pagination",
    'What do the latest React docs say about this hook?',
    'double-check the docs online',
  ])('"%s" is research', (text) => {
    for (const got of routeAll(text, ['research', 'review', 'verify', 'execute', 'plan'])) {
      expect(got).toMatchObject({ skill: 'research', tier: 'sonnet' });
    }
  });

  test.each([
    ['Check our latest docs for dead links', 'review'],
    ['Check the latest docs for typos', 'review'],
    ['Check the client against the official spec', 'review'],
    ['Look at the current spec and tell me if it holds together', 'review'],
    ['Look at the latest changes to the docs', 'review'],
    ['Check that the parser follows the official spec', 'review'],
    ['Check that the latest docs build', 'verify'],
    ['Read the official docs, then implement the client', 'execute'],
    ['Read the official docs and propose a design', 'plan'],
    ["Don't read the official docs", 'execute'],
  ])('"%s" stays %s', (text, intent) => expect(route(text, intent).intent).toBe(intent));
});

describe('work that starts with a test', () => {
  test.each([
    'Fix this regression test-first',
    'Fix the rounding bug test first',
    'Add the discount rule using TDD',
    'The export drops the last row. Write a failing test, then fix it.',
    'Implement the parser in a test-driven style',
    'Start with a failing test and make it pass',
    'Test-first, please: dates before 1970 come out wrong',
  ])('"%s" gets tdd', (text) => {
    for (const got of routeAll(text, ['debug', 'execute', 'test'])) {
      expect(got).toMatchObject({ skill: 'tdd', tier: 'sonnet' });
    }
  });

  test('keeps the tier of the work', () => {
    expect(route('Fix this regression test-first', 'debug', 'thrifty')).toMatchObject({ skill: 'tdd', tier: 'sonnet' });
  });

  test('can be asked for as a plan is accepted', async () => {
    const client = agent(await startProxy());
    await client.say('Plan this');
    const { header } = await client.say('Implement the plan using TDD');
    expect([header('rule'), header('skill')]).toEqual(['handover', 'tdd']);
  });

  test.each([
    ['Fix the failing test', 'debug'],
    ['Fix the failing test first', 'debug'],
    ['Fix the tests first, then the lint errors', 'debug'],
    ["Fix the crash, and don't use TDD", 'debug'],
    ['Run the tests first', 'verify'],
    ['Plan how to do this test-first', 'plan'],
    ['Should we use TDD here?', 'plan'],
  ])('"%s" stays %s', (text, intent) => expect(route(text, intent).skill).toBe(intent));
});

describe('acting on a review', () => {
  test.each([
    'address the review comments',
    'Please apply the code review feedback',
    "Resolve the reviewer's remaining nits",
    'fix the findings from your review',
    'Work through the open PR comments',
    'Handle the comments on the pull request',
    'Fix what the review found',
    'Make the changes requested in review',
    'Read the review comments and address them',
    'Update the handler based on the review feedback',
  ])('"%s" is not a review', (text) => {
    for (const got of routeAll(text, ['review', 'execute'])) {
      expect([got.tier, ['execute', 'debug'].includes(got.skill ?? '')]).toEqual(['sonnet', true]);
    }
  });

  test.each([
    'Review the PR and address the review comments',
    'Did I address the review comments?',
    'I addressed the review comments, take another look',
    'Check whether these commits resolve the review feedback',
    "Don't address the review comments yet, just tell me which are right",
  ])('"%s" is one', (text) => expect(route(text, 'review').tier).toBe('fable'));
});
