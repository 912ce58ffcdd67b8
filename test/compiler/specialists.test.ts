import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadConfig } from '../../src/config/load.ts';
import { explainRoute, loadRouter } from '../../src/routing/router.ts';
import { scratchHome } from '../support/cli.ts';
import { agent } from '../support/clients.ts';
import { startProxy } from '../support/proxy.ts';

function routerWith(frontMatter?) {
  const home = scratchHome(frontMatter === undefined ? '' : 'contracts: { dirs: [mine] }');
  mkdirSync(join(home, 'mine'));
  writeFileSync(join(home, 'mine', 'SKILL.md'), `---\ndescription: Mine.\n${frontMatter}\n---\nDo it well.\n`);
  return loadRouter(loadConfig({ env: { TIERGATE_HOME: home } }));
}

let shipped: ReturnType<typeof loadRouter> | undefined;
/** The intent is given, so that these cases hold whatever the classifier makes of them. */
function route(text, intent?, router = undefined) {
  shipped ??= routerWith();
  return explainRoute(router ?? shipped, text, {
    verdict: { intent: intent ?? 'execute', confidence: intent ? 0.9 : 0.2, reasons: [] },
  });
}

const CASES = [
  ['delegate', 'execute', 'Use three subagents to port the handlers', 'Split the queue among parallel workers'],
  ['config', 'execute', 'Add a PostToolUse hook that formats files', 'edit the webpack config'],
  ['config', 'execute', 'allow npm test in `.claude/settings.json`', 'add a React hook for user permissions'],
  ['loop', 'execute', 'Please keep checking the deploy until it is live', 'fix this for loop'],
  ['loop', 'execute', 'check CI every 5 minutes', 'add a worker to poll the job every 5 minutes'],
  ['cowork', 'execute', "Finish the port while I'm away", 'make the backup job run overnight'],
  ['memory', 'execute', 'Remember this for next time: we use pnpm', 'add a Redis cache'],
  ['memory', 'execute', 'save that to your memory', 'remember that the list can be empty, and reduce memory use'],
  ['skill-creator', 'execute', 'turn this workflow into a skill', 'add a skill tree to the game'],
  ['dataviz', 'polish', 'Make a stacked bar chart of weekly sales', 'update the Helm chart'],
  ['artifact', 'polish', 'draw a sequence diagram of login', 'upload the build artifact'],
  ['run', 'verify', 'start the dev server and check the login page', 'run the tests'],
  ['run', 'verify', 'can you run the app please', 'when I run the app, it crashes'],
  ['simulator', 'verify', 'check the solver against a brute-force solution', 'build it for the iOS simulator'],
  ['eval', 'verify', 'run the evals', 'check that nothing calls eval'],
  ['redteam', 'security', 'Red-team our staging login', 'the red team wins a point in the game'],
  ['heal', 'security', 'fix the SQL injection in search', 'look for SQL injection'],
  ['handoff', 'summarize', 'write a hand-off note', 'summarize the handoff protocol'],
  ['learning', 'summarize', 'what did we learn from this?', 'summarize this machine learning paper'],
  ['tdd', 'debug', 'Fix the crash test-first', 'fix the first test'],
  ['spark', 'chat', 'ok, what’s next?', 'what next.js version is this'],
];

test.each(CASES)('%s (%s) takes "%s", and leaves "%s"', (id, intent, trigger, lookAlike) => {
  const [taken, left] = [route(trigger, intent), route(lookAlike, intent)];
  expect(taken).toMatchObject({ skill: id, tier: left.tier });
  expect(taken.reasons.at(-1)).toContain(`" triggers ${id}`);
  expect(left.reasons).toEqual([]);
  expect(route(lookAlike).skill).toBeNull();
});

test('every specialist has a case', () => {
  const specialists = [...routerWith().skills.skills.values()].filter(({ triggers }) => triggers.length > 0);
  expect(new Set(specialists.map(({ id }) => id))).toEqual(new Set(CASES.map(([id]) => id)));
});

test.each([
  "Don't use subagents",
  'do not stop and use subagents',
  'Add this:\n```\nuse subagents\n```',
  'Add this:\n    use subagents',
  'Add the label: "use subagents"',
  'Use this. Subagents come later',
  '/config returns 404',
])('%j triggers nothing', (text) => expect(route(text, 'execute').skill).toBe('execute'));

test.each([
  ['run the evals', undefined, 'eval', 'sonnet'],
  ['run the evals', 'execute', 'eval', 'sonnet'],
  ['run the evals', 'plan', 'plan', 'fable'],
  ['Rename the flag, then run the evals', 'execute', 'execute', 'sonnet'],
  ['Rename the flag, then run the evals', undefined, null, 'sonnet'],
  ['pentest my app', undefined, 'redteam', 'sonnet'],
  ['skill:debug run the evals', 'verify', 'debug', 'sonnet'],
  ['/tiergate-heal the upload path', 'execute', 'heal', 'sonnet'],
])('"%s" read as %s gets %s on %s', (text, intent, skill, tier) => {
  expect(route(text, intent)).toMatchObject({ skill, tier });
});

test("a reason quotes the trigger's words and no others", () => {
  expect(route('fix the acme billing XSS', 'security').reasons).toEqual(['"fix ... xss" triggers heal']);
});

test.each([
  ['name: notes', 'skill:notes for 2.0', 'notes'],
  ['name: notes', '/Notes for 2.0', 'notes'],
  ['name: notes', '/notes/a.md is stale', 'review'],
  ['name: notes', 'check the notes', 'review'],
  ['name: notes\nTriggers: [Release Notes]', 'check the release notes', 'notes'],
  ['name: notes\ntriggers:\u00a0release\u00a0notes', 'check the release notes', 'notes'],
  ['name: notes\nmetadata:\n  triggers: tag it, 发布说明', '请检查发布说明吧', 'notes'],
  ['name: notes\nintent: release\ntriggers: [release notes]', 'check the release notes', 'review'],
  ['name: eval\nintent: review', 'run the evals', 'eval'],
  ['name: eval\nintent: review\ntriggers: []', 'run the evals', 'review'],
])("with the user's %j, %j gets %s", (frontMatter, text, skill) => {
  expect(route(text, 'review', routerWith(frontMatter))).toMatchObject({ skill, tier: 'fable' });
});

test.each([
  ['a | b', 'one word on each side'],
  ['deploy.*', 'is not understood'],
  ['... prod', 'must start with a word'],
])('the trigger %j stops the start', (phrase, fix) => {
  const load = () => routerWith(`name: a\ntriggers:\n  - fine\n  - ${phrase}`);
  expect(load).toThrow(new RegExp(`SKILL.md, line 6: triggers\\[1\\]: .*${fix}`));
});

test('a trigger of many gaps ends on a text that almost matches everywhere', () => {
  const router = routerWith(`name: a\ntriggers:\n  - ${'a ... '.repeat(10)}b`);
  expect(route(`x b ${'a '.repeat(300)}`, 'execute', router).skill).toBe('execute');
});

test('"what next?" gets its contract through the proxy', async () => {
  const proxy = await startProxy();
  expect((await agent(proxy).say('what next?')).header('skill')).toBe('spark');
  expect(JSON.stringify(proxy.claude.calls[0].body)).toContain('Skill contract: spark');
});
