import { describe, expect, test } from 'vitest';
import { runCli } from '../support/cli.ts';
import { agent, extendsPrompt, SYSTEM, WIRES } from '../support/clients.ts';
import { SMALL, startProxy } from '../support/proxy.ts';
import { EDIT, FAILS, IN_APP, PASSES, work } from '../support/work.ts';

const notesIn = ({ body }) => JSON.stringify(body).match(/<tiergate-note>.*?<\/tiergate-note>/g) ?? [];
const statusOf = (proxy) => proxy.get('/tiergate/status?workspace=/srv/app');

describe.each(WIRES)('$name', (wire) => {
  test('each call counts once, however often it is resent, and the record says how the turn ended', async () => {
    const proxy = await startProxy();
    const client = agent(proxy, { wire, system: `${SYSTEM}\n<cwd>\n/srv/app\n</cwd>` });
    await work(proxy.claude, client, 'Fix the bug', [EDIT, FAILS]);
    expect((await proxy.last()).verified).toBe(false);
    expect(await proxy.get('/tiergate/spark?workspace=/srv/app')).toMatchObject({
      suggestion: 'fix what npm test reports',
    });

    await proxy.restart();
    await work(proxy.claude, client, 'Fix the other bug', [EDIT, PASSES]);
    client.history.splice(client.history.findLastIndex((item) => JSON.stringify(item).includes('duration_ms')) + 1);
    await client.send();
    expect(await statusOf(proxy)).toMatchObject({
      mutationGeneration: 2,
      verified: true,
      skill: 'debug',
      phase: 'verifying',
    });
    expect((await proxy.last()).verified).toBe(true);
  });
});

test.each([
  ['claude', 'auto'],
  ['host', SMALL],
])(
  'stale proof gets one note at the next human turn, which stays, and only in that conversation (%s)',
  async (at, model) => {
    const proxy = await startProxy();
    const options = { wire: WIRES[1], model, headers: IN_APP };
    const client = agent(proxy, options);
    await work(proxy[at], client, 'Fix the bug', [PASSES, EDIT]);
    await work(proxy[at], client, 'Write tests for it', [PASSES]);
    await client.say('Refactor it');
    await work(proxy[at], client, 'Fix the next bug', [EDIT]);
    await agent(proxy, options).say('Fix something else');
    expect(proxy[at].calls.map((call) => notesIn(call).length)).toEqual([0, 0, 0, 1, 1, 1, 1, 1, 0]);
    expect(notesIn(proxy[at].calls[3])[0]).toContain('since the last edit (`calc.js`)');
    expect(proxy[at].rejections).toEqual([]);
  },
);

test('a failing loop brings the recover contract and a note, once, and the skill comes back after it', async () => {
  const proxy = await startProxy();
  const answers = await work(proxy.claude, agent(proxy, { headers: IN_APP }), 'Fix the bug', [
    FAILS,
    EDIT,
    FAILS,
    EDIT,
    PASSES,
  ]);
  expect(answers.map(({ header }) => header('skill'))).toEqual([
    'debug',
    'debug',
    'debug',
    'recover',
    'recover',
    'debug',
  ]);
  const { calls, rejections } = proxy.claude;
  expect([notesIn(calls.at(-1)), rejections]).toEqual([[expect.stringContaining('`npm test` keeps failing')], []]);
  expect(extendsPrompt(calls[3].body, calls[5].body)).toBe(true);
});

test("a check does not cover another conversation's edit that came in while it ran", async () => {
  const proxy = await startProxy();
  const tester = agent(proxy, { headers: IN_APP });
  proxy.claude.next({ calls: [PASSES[0]] });
  await tester.say('Run the tests');
  await work(proxy.claude, agent(proxy, { headers: IN_APP }), 'Fix the bug', [EDIT]);
  await tester.report(PASSES[1]);
  expect(await statusOf(proxy)).toMatchObject({ verified: false, mutationGeneration: 1, verifiedGeneration: 0 });
});

test('the commands see what the proxy saw, and the status line names the last turn', async () => {
  const proxy = await startProxy();
  await work(proxy.claude, agent(proxy, { headers: IN_APP }), 'Fix the bug', [EDIT]);
  const { stdout } = await runCli(['status', '--line', '--workspace', '/srv/app'], { home: proxy.home });
  expect(stdout).toMatch(/^sonnet \(default\) · \$0\.\d+ this session · \$0\.\d+ of \$50\.00 · not verified\n$/);
});

test('with no workspace the state is the conversation’s, and with evidence off there is none', async () => {
  for (const enabled of [true, false]) {
    const proxy = await startProxy({ settings: { evidence: { enabled } } });
    await work(proxy.claude, agent(proxy, { headers: { 'x-tiergate-conversation': 'c' } }), 'Fix the bug', [EDIT]);
    expect((await proxy.get('/tiergate/status?workspace=conversation:c')).mutationGeneration).toBe(Number(enabled));
  }
});

test('asking for the next move leaves the state as it is', async () => {
  const proxy = await startProxy();
  const client = agent(proxy, { headers: IN_APP });
  await client.say('Write tests for the parser');
  await client.say('skill:spark what next?');
  expect(await statusOf(proxy)).toMatchObject({ skill: 'tdd', phase: 'executing' });
});
