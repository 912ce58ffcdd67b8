import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { addKey, caller, TOKEN, WITH_TOKEN } from '../client-keys/support.ts';
import { agentIn, saveRecords, startProxyOn, withStore } from '../dashboard/traffic.ts';
import { startWorkspace } from '../evidence/workspace-rig.ts';
import { says, startHelper, thenSays } from '../routing-helper/support.ts';
import { attempt, DAY, record } from '../store/fixtures.ts';
import { runCli } from '../support/cli.ts';
import { agent, WIRES } from '../support/clients.ts';
import { OPUS, startProxy } from '../support/proxy.ts';
import { ENGINES } from '../support/stores.ts';
import { EDIT, FAILS, IN_APP, PASSES, work } from '../support/work.ts';

const BUILD = 'Add a discount field to the cart';
const FIX = 'Fix the failing invoice test';
const PLAN = 'Plan the move of our sessions to Redis';

const outcomes = async ({ home }, ...flags) => (await runCli(['outcomes', ...flags], { home })).stdout;
const asJson = async (where, ...flags) => JSON.parse(await outcomes(where, '--json', ...flags));

/** Each row's turns, its verified ones, and the signals that it has. */
function toCounts(rows) {
  const counts = ({ turns, verified, ...row }) =>
    [
      `${turns} turns`,
      ...(verified.of > 0 ? [`${verified.count}/${verified.of} verified`] : []),
      ...['escalated', 'overridden', 'stillWrong', 'refused'].flatMap((name) =>
        row[name].count ? `${row[name].count} ${name}` : [],
      ),
    ].join(', ');
  return Object.fromEntries(rows.map((row) => [row.name, counts(row)]));
}
const byTier = async (proxy) => toCounts((await proxy.get('/tiergate/outcomes')).byTier);

function turn(fields = {}, inTurn = {}) {
  return record({ turn: 'human', attempts: [attempt(1)], inTurn: { id: crypto.randomUUID(), ...inTurn }, ...fields });
}

describe.each(ENGINES)('on %s', (engine) => {
  test('a turn is judged as it ended, and one that edited nothing is not unverified', async () => {
    const proxy = await startProxyOn(engine);
    const client = agentIn(proxy, '/srv/app', 'one');
    await work(proxy.claude, client, BUILD, [EDIT, FAILS, EDIT, PASSES]);
    await client.say(BUILD.replace('cart', 'order'));
    await work(proxy.claude, client, FIX, [EDIT, PASSES, EDIT]);
    await proxy.restart();
    await work(proxy.claude, client, PLAN, [FAILS]);

    const report = await asJson(proxy);
    expect(toCounts(report.byTier)).toEqual({ fable: '1 turns', sonnet: '3 turns, 1/2 verified' });
    expect(toCounts(report.byRule)).toEqual({ decision: '1 turns', default: '3 turns, 1/2 verified' });
    expect(report.unjudged).toEqual({ noEdits: 2, untestable: 0, noEvidence: 0 });
    expect(report.total.usd).toBe((await proxy.get('/tiergate/cost')).totalUsd);
    expect(report.total).toMatchObject({ verified: { estimate: null }, usdPerVerified: null });
    const text = await outcomes(proxy);
    expect(text).toMatch(/^sonnet +3 +1 of 2 +too few +0 of 3/m);
    expect(text).toContain('It leaves out 2 that edited nothing.');
    expect(text).toContain('Under 20 turns there is too little to tell');
  });

  test('a complaint, an override and the escalation that they cause count against the turn before', async () => {
    const proxy = await startProxyOn(engine);
    const client = agentIn(proxy, '/srv/app', 'one');
    await client.say(FIX);
    await client.say('That is still wrong');
    expect((await client.say('It is still wrong')).header('tier')).toBe('opus');
    await client.say('tier:fable try again');
    await client.say('tier:fable carry on');
    proxy.claude.next({ refuse: { category: 'cyber' } });
    await agentIn(proxy, '/srv/app', 'two').say('Audit the login for security holes');

    const report = await asJson(proxy);
    expect(toCounts(report.byTier)).toEqual({
      fable: '2 turns',
      opus: '2 turns, 1 overridden, 1 refused',
      sonnet: '2 turns, 1 escalated, 2 stillWrong',
    });
    expect(toCounts(report.byRule)).toEqual({
      default: '1 turns, 1 stillWrong',
      'follow-up': '1 turns, 1 escalated, 1 stillWrong',
      escalation: '1 turns, 1 overridden',
      pinned: '2 turns',
      security: '1 turns, 1 refused',
    });
    const stored = JSON.stringify((await proxy.get('/tiergate/requests')).map(({ inTurn }) => inTurn));
    expect(stored).not.toMatch(/invoice|login|again/);
  });

  test('weeks begin on Monday in the time zone, and enough turns give intervals', async () => {
    const proxy = await startProxyOn(engine, {
      settings: { budgets: { timezone: 'Asia/Tokyo' } },
    });
    const lastWeek = new Date(Date.now() - 14 * DAY);
    const day = new Date(lastWeek.getTime() - ((lastWeek.getUTCDay() + 6) % 7) * DAY).toISOString().slice(0, 10);
    const monday = Date.parse(`${day}T00:00+09:00`);
    const edits = (n) => ({ edited: true, work: n < 30 ? 'verified' : 'unverified' });
    await saveRecords(proxy, [
      ...Array.from({ length: 40 }, (_, n) => turn({ at: monday + n }, edits(n))),
      turn({ at: monday - 1 }, { edited: true, work: 'untestable' }),
    ]);
    const { byWeek, unjudged } = await asJson(proxy);
    expect(byWeek.map(({ turns }) => turns)).toEqual([1, 40]);
    expect([byWeek[1].name, byWeek[0].verified.of, unjudged.untestable]).toEqual([day, 0, 1]);
    expect(await outcomes(proxy)).toMatch(/^fable +41 +75% \(59-86\) +\$1\.333 \(1\.112-1\.598\) +0% \(0-9\)/m);
    expect((await asJson(proxy, '--since', day)).total.turns).toBe(40);
    expect((await asJson(proxy, '--since', '1970-01-01', '--until', day)).total.turns).toBe(1);
    expect(await outcomes(proxy, '--since', '1d')).toMatch(/^No turns since [^\n]*\n$/);
  });

  test('a record that is written again, or late, counts once and does not undo a later one', async () => {
    const proxy = await startProxyOn(engine);
    const opener = turn({ at: Date.now() - 9 });
    const step = (ago, work) => turn({ turn: 'step', at: Date.now() - ago }, { ...opener.inTurn, edited: true, work });
    const [early, last] = [step(5, 'unverified'), step(1, 'verified')];
    await withStore(proxy, async (store) => {
      for (const each of [opener, last, early, { ...opener, attempts: [attempt(1), attempt(2)] }, opener, last])
        await store.saveRequest(each);
    });
    expect((await proxy.get('/tiergate/outcomes')).total).toMatchObject({ turns: 1, usd: 5, verified: { count: 1 } });
  });

  test('more turns than one read takes are each counted once', async () => {
    const proxy = await startProxyOn(engine);
    const start = Date.now() - 10_000;
    await saveRecords(
      proxy,
      Array.from({ length: 5100 }, (_, n) => turn({ at: start + Math.floor(n / 7) })),
    );
    expect((await proxy.get('/tiergate/outcomes')).total).toMatchObject({ turns: 5100, usd: 5100 });
  });

  test("a key sees only its own turns, and cannot judge another's", async () => {
    const proxy = await startProxyOn(engine, { env: WITH_TOKEN });
    const [ann, bob, operator] = [await addKey(proxy, 'ann'), await addKey(proxy, 'bob'), caller(proxy, TOKEN)];
    const first = agentIn(proxy, '/srv/app', 'same', ann);
    await first.say(PLAN);
    const second = agentIn(proxy, '/srv/app', 'same', bob);
    second.history.push(...first.history);
    await second.say('tier:opus That is still wrong');

    expect(toCounts((await ann.get('/tiergate/outcomes')).byTier)).toEqual({ fable: '1 turns' });
    expect(toCounts((await operator.get('/tiergate/outcomes?keyName=bob')).byTier)).toEqual({ opus: '1 turns' });
    expect((await operator.get('/tiergate/outcomes')).total.turns).toBe(2);
    expect((await bob.request('/tiergate/outcomes?keyName=ann')).status).toBe(403);
    expect(await outcomes(proxy, '--key', 'ann')).toMatch(/^1 turn of the key ann /);
    expect((await runCli(['outcomes', '--key', 'eve'], proxy)).stderr).toContain('No client key has that name');
  });
});

test.each(WIRES)('a conversation with no ids is followed through $name', async (wire) => {
  const proxy = await startProxy();
  const client = agent(proxy, { wire, headers: IN_APP });
  await work(proxy.claude, client, FIX, [EDIT, PASSES]);
  await client.say('tier:opus That is still wrong');
  expect(await byTier(proxy)).toEqual({ opus: '1 turns', sonnet: '1 turns, 1/1 verified, 1 overridden, 1 stillWrong' });
});

test('an escalation in a tool loop counts against the tier that began the turn', async () => {
  const proxy = await startProxy();
  const steps = [FAILS, EDIT, FAILS, EDIT, FAILS, EDIT, PASSES];
  await work(proxy.claude, agentIn(proxy, '/srv/app', 'one'), FIX, steps);
  expect(await byTier(proxy)).toEqual({ sonnet: '1 turns, 1/1 verified, 1 escalated' });
});

test('a retry is the same turn, and a message that no model answered is none', async () => {
  const proxy = await startProxy();
  const client = agentIn(proxy, '/srv/app', 'one');
  await client.say(BUILD);
  proxy.claude.next({ status: 400, error: 'no' }, { status: 400, error: 'no' });
  expect((await client.say('tier:opus That is still wrong')).status).toBe(400);
  expect(await byTier(proxy)).toEqual({ sonnet: '1 turns, 1 overridden, 1 stillWrong' });
  await client.send();
  await client.send();
  expect(await byTier(proxy)).toEqual({ opus: '1 turns', sonnet: '1 turns, 1 overridden, 1 stillWrong' });
});

test('after a rewind, an override judges the turn that was taken back', async () => {
  const proxy = await startProxy();
  const client = agentIn(proxy, '/srv/app', 'one');
  await client.say(PLAN);
  await client.say(FIX);
  client.history.length = 2;
  await client.say(`tier:opus ${FIX}`);
  expect(await byTier(proxy)).toEqual({ fable: '1 turns', opus: '1 turns', sonnet: '1 turns, 1 overridden' });
});

test('a change of model is an override, but not a model that is always named, or the tier that the rules give', async () => {
  const proxy = await startProxy();
  const client = agentIn(proxy, '/srv/app', 'one');
  await client.say(BUILD);
  await client.say(`tier:fable ${PLAN}`);
  expect(await byTier(proxy)).toEqual({ fable: '1 turns', sonnet: '1 turns' });
  client.options.model = OPUS;
  for (const words of [FIX, FIX, `tier:sonnet ${FIX}`, FIX]) await client.say(words);
  expect(await byTier(proxy)).toEqual({ fable: '1 turns, 1 overridden', opus: '3 turns', sonnet: '2 turns' });
});

test("a subagent's cost and edits are its parent turn's, and a title is no turn", async () => {
  const proxy = await startProxy();
  const session = { ...IN_APP, 'x-claude-code-session-id': 'one' };
  const edit = [{ name: 'Edit', input: { file_path: '/srv/app/calc.js' } }, 'The file has been updated.'];
  const main = agent(proxy, { headers: session });
  proxy.claude.next({ calls: [{ name: 'bash', input: { command: 'ls' } }] });
  await main.say(BUILD);
  await work(proxy.claude, agent(proxy, { headers: { ...session, 'x-claude-code-agent-id': 'a' } }), FIX, [edit]);
  await main.report();
  const { totalUsd } = await proxy.get('/tiergate/cost');
  await agent(proxy, { headers: { ...session, 'x-claude-code-request-class': 'auxiliary' }, tools: [] }).say('Name it');
  expect((await proxy.last()).turn).toBe('side');
  expect((await proxy.get('/tiergate/outcomes')).total).toMatchObject({ turns: 1, usd: totalUsd, verified: { of: 1 } });
});

test("in a real repository, a command's edit is the turn's, and prose or the person's own edit is not held against it", async () => {
  const { proxy, work, write } = await startWorkspace({
    'package.json': JSON.stringify({ scripts: { test: 'node --test' } }),
    'calc.js': 'exports.one = 1;\n',
    'calc.test.js': "require('node:test')('loads', () => require('./calc.js'));\n",
    'codemod.js': "require('fs').appendFileSync('calc.js', '// changed');",
  });
  await work({ 'README.md': 'A calculator.\n' });
  await work({ 'calc.js': 'exports.one = 2;\n' }, 'node --test');
  // A file that changes before the tree has been read would void the pass.
  await proxy.last();
  write({ 'calc.js': 'exports.one = 3;\n' });
  await work('cat calc.js');
  await work('node codemod.js');
  expect(await proxy.get('/tiergate/outcomes')).toMatchObject({
    total: { turns: 4, verified: { count: 1, of: 2 } },
    unjudged: { noEdits: 1, untestable: 1 },
  });
});

test('with evidence off, no turn is called unverified', async () => {
  const proxy = await startProxy({ settings: { evidence: { enabled: false } } });
  await work(proxy.claude, agentIn(proxy, '/srv/app', 'one'), FIX, [EDIT]);
  expect(await byTier(proxy)).toEqual({ sonnet: '1 turns' });
  expect(await outcomes(proxy)).toContain('1 that came with evidence off');
});

describe('a suggested rule', () => {
  const suggested = async (proxy) => (await proxy.get('/tiergate/outcomes')).suggestions;
  async function converse(proxy, times, ...messages) {
    for (let n = 0; n < times; n++) {
      const client = agentIn(proxy, '/srv/app', crypto.randomUUID());
      for (const words of messages) await client.say(words);
    }
  }

  test('follows overrides that open or follow up one kind of work, and once pasted it changes the route', async () => {
    const proxy = await startProxy();
    await converse(proxy, 2, `tier:opus ${FIX}`, 'tier:opus carry on');
    await converse(proxy, 2, FIX, 'That is still wrong', 'tier:opus try again');
    await converse(proxy, 1, FIX, BUILD);
    expect(await suggested(proxy)).toEqual([]);
    await converse(proxy, 1, BUILD, `${FIX}. Use opus for this.`);
    const text = await outcomes(proxy);
    expect(text).toContain('You chose opus for 5 of 6 debug turns.');

    const file = join(proxy.home, 'tiergate.yaml');
    const { routing: _, ...settings } = parse(readFileSync(file, 'utf8'));
    const others = Object.entries(settings).map(([name, value]) => `${name}: ${JSON.stringify(value)}\n`);
    await proxy.restart(() =>
      writeFileSync(file, `${others.join('')}${text.slice(text.indexOf('routing:'))}  judge: false\n`),
    );
    const route = async (words) => (await agentIn(proxy, '/srv/app', crypto.randomUUID()).say(words)).header('tier');
    expect([await route('Fix the crash in the parser'), await route(BUILD)]).toEqual(['opus', 'sonnet']);
    expect(await outcomes(proxy)).toMatch(/^debug-on-opus +1 /m);
    expect([await suggested(proxy), (await asJson(proxy)).suggestions]).toEqual([[], []]);
  });

  test('is not made for a minority of the turns, or where a limit would undo it', async () => {
    const proxy = await startProxy();
    await converse(proxy, 5, FIX, `tier:opus ${FIX}`, 'tier:fable Audit the login for security holes');
    expect(await suggested(proxy)).toEqual([]);
  });
});

test('turns that a plugin routes count too, each once', async () => {
  const helper = startHelper();
  const edit = { type: 'tool_use', id: 'e', name: 'Edit', input: { file_path: join(helper.directory, 'calc.js') } };
  const thread = { thread: 'one', isSubagent: false, headers: { 'x-claude-code-session-id': 'one' }, windows: [] };
  const system = `Working directory: ${helper.directory}`;
  await helper.ask('prepare', { ...thread, system, kept: 0, added: [], prompt: { text: FIX, planMode: false } });
  await helper.end(await helper.start(says(FIX)), 'ok', { answer: { text: '', callIds: ['e'], outputChars: 0 } });
  writeFileSync(edit.input.file_path, 'export const sum = 1;\n');
  const result = { type: 'tool_result', tool_use_id: 'e', content: 'The file has been updated.' };
  await helper.end(
    await helper.start([
      { role: 'assistant', content: [edit] },
      { role: 'user', content: [result] },
    ]),
  );
  await helper.end(await helper.start(thenSays('That is still wrong'), { pickedBy: 'person' }));
  await helper.end(await helper.start(thenSays(BUILD), { model: 'claude-haiku-5-5', pickedBy: 'agent' }));
  const records = await helper.close();

  const report = await asJson(helper);
  expect(toCounts(report.byTier)).toMatchObject({
    opus: '1 turns',
    sonnet: expect.stringMatching(/^1 turns, .*1 overridden, 1 stillWrong$/),
    cheap: '1 turns',
  });
  expect(report.unjudged.noEdits).toBe(2);
  const requests = records.filter(({ turn }) => turn);
  expect(report.total.usd).toBeCloseTo(
    requests.reduce((sum, { costUsd }) => sum + costUsd, 0),
    8,
  );
});
