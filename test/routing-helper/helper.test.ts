import { expect, test } from 'vitest';
import { isOverhead } from '../../src/core/record.ts';
import { runCli, scratchHome, serveCli } from '../support/cli.ts';
import { verdict } from '../support/judge.ts';
import { OWN_MODEL, says, startHelper, thenSays } from './support.ts';

const PLAN = 'Design the architecture of the billing service, and give me a plan.';
const BUILD = 'Add a sub function to calc.js.';
const tierOf = ({ target }) => target?.model.split('-')[1];
const filled = (percentUsed, name = 'weekly', resetsAt = Date.now() + 3_600_000) => ({ name, percentUsed, resetsAt });

test('the fuller window steps the profile down, at the thresholds in the settings', async () => {
  const settings = 'routing: {profile: best, judge: false}\nsubscription: {thriftyAtPercent: 70}';
  const helper = startHelper({ home: scratchHome(settings) });
  const routes = [];
  for (const windows of [
    [filled(49)],
    [filled(10), filled(50, 'five-hour')],
    [filled(70)],
    [filled(90)],
    [filled(99, 'five-hour', Date.now() - 1000), filled(20)],
  ]) {
    const open = async (text) =>
      tierOf(await helper.start(says(text), { session: `${routes.length}${text}`, windows }));
    routes.push(`${await open(PLAN)} ${await open(BUILD)}`);
  }
  expect(routes).toEqual(['fable opus', 'fable sonnet', 'fable haiku', 'opus haiku', 'fable opus']);
});

test("a subscription's status line has no cap, and what the records cannot show is a notice", async () => {
  const helper = startHelper({ home: scratchHome('routing: {judge: false}') });
  const first = await helper.start(says(BUILD));
  expect((await helper.end(first, 'ok', { windows: [filled(10)] })).notice).toBeUndefined();
  await helper.end(await helper.start(says(BUILD)), 'ok', { windows: [filled(95)] });
  const { status, notice } = await helper.start(says(PLAN), { session: 'two' });
  expect(notice).toContain('95%');
  expect(status).toContain(notice);
  const { stdout } = await runCli(['status', '--line', '--conversation', 'one'], { home: helper.home });
  expect(stdout).toMatch(/^sonnet \(\S+\) · \S+ at list prices, not billed · no edits\n$/);
});

test('a model that the plan lacks is tried once, and a failure with no cause goes to the own model', async () => {
  const home = scratchHome('routing: {judge: false}');
  const helper = startHelper({ home, host: ({ model }) => (model.includes('fable') ? { status: 403 } : { text: '' }) });
  const first = await helper.start(says(PLAN));
  const fallback = await helper.end(first, 'failed');
  expect([tierOf(first), tierOf(fallback)]).toEqual(['fable', 'opus']);
  expect(fallback.status).toContain('fable is not included in this plan');
  await helper.end(first);
  expect(tierOf(await helper.start(says(PLAN), { session: 'two' }))).toBe('opus');

  const build = await helper.start(says(BUILD), { session: 'three' });
  expect(tierOf(build)).toBe('sonnet');
  expect((await helper.end(build, 'failed')).target.model).toBe(OWN_MODEL);
  expect((await helper.end(build, 'failed')).target).toBeUndefined();
  expect((await helper.close()).find(({ rule }) => rule === 'decision').fallback).toEqual({
    from: 'fable',
    reason: 'unavailable',
  });
});

test('no other model takes over once the person has seen a part of a refused answer', async () => {
  const helper = startHelper();
  const step = await helper.start(says(PLAN));
  expect((await helper.end(step, 'refused', { isCommitted: true })).target).toBeUndefined();
  expect((await helper.close()).at(-1)).toMatchObject({ outcome: 'refused', attempts: [{ estimated: true }] });
});

test('the judge is asked through the agent, once for a turn, and the plan is handed over', async () => {
  const helper = startHelper({ host: () => verdict('plan') });
  const thread = { thread: 'one', isSubagent: false, headers: { 'x-claude-code-session-id': 'one' }, windows: [] };
  const prompt = { text: 'Think about where calc.js goes next.', planMode: false };
  const system = `Working directory: ${helper.directory}`;
  const prepared = await helper.ask('prepare', { ...thread, system, kept: 0, added: [], prompt });
  expect(prepared.text).toContain('<tiergate-contract>');
  const step = await helper.start(says(prompt.text));
  expect([tierOf(step), step.text, helper.calls.length]).toEqual(['fable', undefined, 1]);
  await helper.end(step);
  expect(tierOf(await helper.start(thenSays('Looks good. Go ahead.')))).toBe('sonnet');
});

test("with an API key, a tier's spent cap moves a step down, and the day's stops it", async () => {
  const home = scratchHome('routing: {judge: false}\nbudgets: {dailyUsd: 0.25, tierDailyUsd: {fable: 0.1}}');
  const helper = startHelper({ home });
  const tiers = [];
  for (const session of ['one', 'two']) {
    const step = await helper.start(says(PLAN), { session });
    tiers.push(tierOf(step));
    await helper.end(step);
  }
  expect(tiers).toEqual(['fable', 'opus']);
  expect(await helper.start(says(BUILD), { session: 'three' })).toMatchObject({
    stop: expect.stringContaining('$0.25'),
  });
  const log = await helper.close();
  const { totalUsd } = JSON.parse((await runCli(['cost', '--json'], { home })).stdout);
  expect(log.map(({ outcome }) => outcome)).toEqual(['ok', 'ok', 'blocked']);
  expect(totalUsd).toBeCloseTo(log[0].costUsd + log[1].costUsd, 6);
});

test('a step that is under way when the agent exits is recorded', async () => {
  const helper = startHelper({ home: scratchHome('routing: {judge: false}') });
  await helper.start(says(BUILD), { windows: [filled(1)] });
  expect(await helper.close()).toMatchObject([{ outcome: 'aborted', subscription: true, routedTo: 'sonnet' }]);
});

test('it knows a tiergate proxy by its address, and refuses a plugin of another version', async () => {
  const { url } = await serveCli();
  const helper = startHelper();
  expect(await helper.ask('open', { version: 1, baseUrl: url })).toEqual({ isProxied: true });
  expect(await helper.ask('open', { version: 1 })).toEqual({ isProxied: false });
  await expect(helper.ask('open', { version: 0 })).rejects.toThrow('`tiergate install` replaces');
});

test('a probe with no reply moves the step on, and neither it nor the judge counts as a request', async () => {
  const helper = startHelper({ host: ({ schema }) => (schema ? verdict('plan') : {}) });
  const step = await helper.start(says('Think about where calc.js goes next.'));
  expect(await helper.ask('check', step)).toEqual({ isDown: true });
  expect((await helper.end(step, 'failed')).status).toContain('fable is not answering');
  await helper.end(step);
  const internal = (await helper.close()).filter(({ dialect }) => dialect === 'internal');
  expect(internal.map(({ skill }) => skill)).toEqual(['judge', 'probe']);
  expect(internal.every(isOverhead)).toBe(true);
});

test("once every tier has refused, the agent's retry goes to its own model", async () => {
  const helper = startHelper({ home: scratchHome('routing: {judge: false}') });
  const step = await helper.start(says(PLAN));
  while ((await helper.end(step, 'refused')).target);
  expect((await helper.start([])).target.model).toBe(OWN_MODEL);
});

test('the first contract is given again after a compaction, and not while it is on its way', async () => {
  const helper = startHelper({ home: scratchHome('routing: {judge: false}') });
  const first = await helper.start(says(BUILD));
  await helper.end(first);
  const second = await helper.start(thenSays('Add a mul function to calc.js.'));
  await helper.end(second);
  const third = await helper.start(thenSays(`<system-reminder>${first.text}</system-reminder>\n${BUILD}`));
  await helper.end(third);
  const summary = says('This session is being continued from a previous conversation. It added functions.');
  const compacted = await helper.start([...summary, ...thenSays(BUILD)], { kept: 0 });
  expect(first.text).toContain('<tiergate-contract>');
  expect([second.text, third.text, compacted.text]).toEqual([undefined, undefined, first.text]);
});

test('a message that follows an interrupted one is judged once', async () => {
  const helper = startHelper({ host: () => verdict('plan') });
  const [interrupted] = says('Think about where calc.js goes next.');
  const prompt = { text: 'Think about the parser too.', planMode: false };
  const thread = { thread: 'one', isSubagent: false, headers: { 'x-claude-code-session-id': 'one' }, windows: [] };
  const system = `Working directory: ${helper.directory}`;
  await helper.ask('prepare', { ...thread, system, kept: 0, added: [interrupted], prompt });
  await helper.start([{ role: 'user', content: [...interrupted.content, { type: 'text', text: prompt.text }] }]);
  expect(helper.calls).toHaveLength(1);
});

test('a step keeps the route that was prepared for it, unless its model or its history has changed since', async () => {
  const helper = startHelper({ home: scratchHome('routing: {judge: false}') });
  async function prepareAndStart(session, added, changes = {}) {
    const headers = { 'x-claude-code-session-id': session };
    const thread = { thread: session, isSubagent: false, headers, system: '', model: OWN_MODEL, windows: [] };
    await helper.ask('prepare', { ...thread, kept: 0, added: says(BUILD) });
    const step = await helper.ask('start', { ...thread, kept: 1, added, ...changes });
    await helper.end(step);
    return tierOf(step);
  }
  expect(await prepareAndStart('same', [])).toBe('sonnet');
  expect(await prepareAndStart('longer', thenSays(PLAN))).toBe('fable');
  expect(await prepareAndStart('named', [], { model: 'claude-haiku-5-5', pickedBy: 'agent' })).toBe('haiku');
  expect(await prepareAndStart('limited', [], { windows: [filled(95)] })).toBe('haiku');
  expect((await helper.close()).map(({ outcome }) => outcome)).toEqual(Array(4).fill('ok'));
});
