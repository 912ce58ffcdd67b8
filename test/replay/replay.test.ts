import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import Database from 'libsql';
import { expect, test } from 'vitest';
import { runCli, scratchHome } from '../support/cli.ts';
import { scriptClaudeSession, toJsonLines } from '../support/transcripts.ts';

const START = Date.UTC(2026, 4, 4, 9);
const TASK = 'Add a discount field to the order form';
const at = (seconds) => new Date(START + seconds * 1000).toISOString();

function writeFiles(files, home = scratchHome()) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(home, name)), { recursive: true });
    writeFileSync(join(home, name), Array.isArray(content) ? toJsonLines(content) : content);
  }
  return home;
}

async function replay(home, ...args) {
  const { code, stdout, stderr } = await runCli(['replay', '--json', ...args], { home });
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
}

const replayClaude = ({ entries }, settings?) =>
  replay(writeFiles({ '.claude/projects/shop/a.jsonl': entries }, scratchHome(settings)));

function scriptPause(seconds, more = {}) {
  const session = scriptClaudeSession('a', START).say(TASK);
  session.reply({ prompt: 100_000, ...more }).wait(seconds);
  return session.say('Now add it to the invoice too').reply({ prompt: 101_000, ...more });
}

test('prices a pause as recorded, on each tier, and with the cache kept warm', async () => {
  const report = await replayClaude(scriptPause(400), 'contracts: { enabled: false }');
  // Opus writes at $5 and reads at $0.20 a million, and answers at $20. Sonnet costs half of that.
  const opus = (201_000 * 5 + 200 * 20) / 1e6;
  expect(report).toMatchObject({ sessions: 1, requests: 2, tokens: { cacheWrite5m: 201_000, output: 200 } });
  expect(report.usd).toMatchObject({ recorded: opus, opus, sonnet: opus / 2, fable: opus * 2 });
  expect(report.expiredCacheUsd).toBeCloseTo((100_000 * 4.8) / 1e6, 9);
  // One refresh bridges the pause, and three more follow the last answer.
  const refreshes = ((100_000 + 3 * 101_000) * 0.1) / 1e6;
  expect(report.profiles.balanced.keepWarmUsd).toBeCloseTo(refreshes, 9);
  expect(report.usd.balanced).toBeCloseTo((101_000 * 2.5 + 100_000 * 0.1 + 200 * 10) / 1e6 + refreshes, 9);
});

test('an old model that is not listed gets the prices of the next version, not of the newest', async () => {
  const [old, next] = await Promise.all(
    ['claude-sonnet-4-5-20250929', 'claude-sonnet-4-6'].map((model) => replayClaude(scriptPause(10, { model }))),
  );
  expect(old.estimatedUsd).toEqual({ 'claude-sonnet-4-5-20250929': next.usd.recorded });
  expect(next.usd.recorded).not.toBe(next.usd.sonnet);
});

test('follows the setting that turns refreshes off', async () => {
  const { usd } = await replayClaude(scriptPause(400), 'contracts: { enabled: false }\ncache: { keepWarmMinutes: 0 }');
  expect(usd).toMatchObject({ balanced: usd.sonnet, best: usd.opus });
});

test('a one-hour cache outlasts the pause, and is never refreshed', async () => {
  const report = await replayClaude(scriptPause(900, { isLongCache: true }));
  expect(report.usd.opus).toBe((101_000 * 8 + 100_000 * 0.2 + 200 * 20) / 1e6);
  expect(report).toMatchObject({ expiredCacheUsd: 0, profiles: { balanced: { keepWarmUsd: 0 } } });
});

test('one model alone keeps the cache that a change of model lost', async () => {
  const session = scriptClaudeSession('a', START).say(TASK).reply({ prompt: 50_000, model: 'claude-fable-5-2' });
  const { usd } = await replayClaude(session.say('Go on').reply({ prompt: 51_000, read: 0 }));
  expect(usd.recorded).toBe((50_000 * 10 + 100 * 40 + 51_000 * 5 + 100 * 20) / 1e6);
  expect(usd.opus).toBe((51_000 * 5 + 50_000 * 0.2 + 200 * 20) / 1e6);
});

test.each([
  ['claude-haiku-5-5', true],
  ['claude-haiku-4-5-20251001', true],
  ['claude-3-5-haiku-20241022', true],
  ['claude-opus-5-6', false],
])('a subagent on %s keeps its model in every row: %s', async (model, isKept) => {
  const subagent = scriptClaudeSession('a', START, { isSidechain: true, agentId: 'x' }).say('Find the order form');
  const { usd, profiles } = await replayClaude(subagent.reply({ prompt: 50_000, model }));
  for (const row of ['fable', 'sonnet', 'balanced']) expect(usd[row] === usd.recorded, row).toBe(isKept);
  expect(profiles.best.requests).toEqual(isKept ? { cheap: 1 } : { opus: 1 });
});

test('plan mode stays on Fable however long it lasts, and the work after it does not', async () => {
  const session = scriptClaudeSession('a', START).say(TASK, { permissionMode: 'plan' });
  let prompt = 20_000;
  const read = (step) => session.reply({ prompt: prompt++, call: ['Read', { file_path: `${step}.js` }, 'code'] });
  for (let step = 0; step < 30; step++) read(step);
  session.reply({ prompt: prompt++, call: ['ExitPlanMode', {}, 'User has approved your plan.'] });
  for (let step = 0; step < 30; step++) read(step);
  const { profiles } = await replayClaude(session);
  expect(profiles.balanced).toMatchObject({ requests: { fable: 31, sonnet: 30 }, decisions: { fable: 1 } });
  expect(profiles.best.requests).toEqual({ fable: 31, opus: 30 });
});

test('a check that fails after each fix escalates, even behind a pipe, and a pass ends that', async () => {
  const session = scriptClaudeSession('a', START).say(TASK);
  let prompt = 20_000;
  for (const failed of [1, 1, 1, 0]) {
    const output = `ℹ tests 2\nℹ suites 0\nℹ pass ${2 - failed}\nℹ fail ${failed}\n`;
    session.wait(5).reply({ prompt: prompt++, call: ['Edit', { file_path: '/srv/shop/order.js' }, 'Updated.'] });
    session.wait(5).reply({ prompt: prompt++, call: ['Bash', { command: 'node --test 2>&1 | tail' }, output] });
  }
  const { profiles } = await replayClaude(session.reply({ prompt }));
  expect(profiles.balanced.requests).toEqual({ sonnet: 7, opus: 2 });
});

test('counts a fork, a subagent and a summary once each, and passes over what it does not know', async () => {
  const first = scriptClaudeSession('a', START).say(TASK).reply({ prompt: 20_000 });
  const fork = scriptClaudeSession('b', START + 60_000);
  fork.add({ type: 'system', subtype: 'compact_boundary' });
  fork.add({ type: 'assistant', message: { id: 'x', model: '<synthetic>', content: [], usage: { input_tokens: 9 } } });
  fork.add({ type: 'user', message: { content: [null, { type: 'text', text: 7 }, { type: 'tool_result' }] } });
  fork.add({ type: 'not-yet-invented', message: 3 });
  fork.add({ type: 'assistant', message: { id: 'y', model: 'm', content: 'Hi', usage: { input_tokens: '9' } } });
  fork.say('Go on').reply({ prompt: 12_000 });
  const copied = first.entries.map((entry) => ({ ...entry, sessionId: 'b' }));
  const subagent = scriptClaudeSession('a', START, { isSidechain: true, agentId: 'x' }).say('Review the form');
  const call = (more) => ({ timestamp: at(30), attachment: { type: 'model_call', source: 'compact', ...more } });
  const home = writeFiles({
    't/a.jsonl': `\ufeff${toJsonLines(first.entries).replaceAll('\n', '\r\n')}`,
    't/a/subagents/agent-x.jsonl': subagent.reply({ prompt: 7_000 }).entries,
    't/b.jsonl': `${toJsonLines([...copied, ...fork.entries])}{"type":"assistant","mess`,
    't/b/subagents/model-calls/calls.jsonl.record': [
      call({ sent: { model: 'claude-opus-5-6' } }),
      call({ came: { requestId: 'r', usage: { cache_read_input_tokens: 20_000, output_tokens: 500 } } }),
    ],
    't/other.jsonl': [{ level: 'info' }],
  });
  expect(await replay(home, join(home, 't'), join(home, 't/a.jsonl'))).toMatchObject({
    sessions: 2,
    requests: 4,
    tokens: { input: 0, output: 800, cacheRead: 20_000, cacheWrite5m: 39_000 },
    damagedEntries: 1,
    uncountedReplies: 1,
  });
});

test('--since counts only later requests, which still find their cache', async () => {
  const home = writeFiles({ '.claude/projects/shop/a.jsonl': scriptPause(120).entries });
  const { requests, usd } = await replay(home, '--since', at(60));
  expect({ requests, opus: usd.opus }).toEqual({ requests: 1, opus: (1_000 * 5 + 100_000 * 0.2 + 100 * 20) / 1e6 });
  expect(usd.balanced).toBeLessThan(0.1);
});

test.each(['token_count', 'token_usage_record'])('reads Codex by its %s entries, and a fork once', async (form) => {
  const line = (type, payload) => ({ timestamp: at(0), type, payload });
  const say = (role, text) => line('response_item', { type: 'message', role, content: [{ type: 'input_text', text }] });
  function count(turns) {
    const usage = { input_tokens: 10_000, cached_input_tokens: 4_000, output_tokens: 50 };
    const total = { input_tokens: 10_000 * turns, cached_input_tokens: 4_000 * turns, output_tokens: 50 * turns };
    const event = line('event_msg', {
      type: 'token_count',
      info: { last_token_usage: usage, total_token_usage: total },
    });
    return [form === 'token_count' ? event : line(form, { usage, thread_token_usage: total }), event];
  }
  const parent = [
    line('session_meta', { id: 'a', cwd: '/srv/shop' }),
    line('turn_context', { model: 'gpt-5.3-codex' }),
    line('event_msg', { type: 'token_count', info: null }),
    say('developer', '<collaboration_mode># Plan Mode\n</collaboration_mode>'),
    say('user', TASK),
    say('assistant', 'First the form.'),
    ...count(1),
  ];
  const fork = [line('session_meta', { id: 'b' }), ...parent, say('user', 'And then?'), say('assistant', 'Tests.')];
  const files = { '.codex/sessions/a.jsonl': parent, '.codex/archived_sessions/b.jsonl': [...fork, ...count(2)] };
  const report = await replay(writeFiles(files));
  expect(report).toMatchObject({ sessions: 2, requests: 2, tokens: { input: 12_000, cacheRead: 8_000, output: 100 } });
  expect(report.estimatedUsd).toEqual({});
  expect(report.profiles.balanced.decisions).toEqual({ fable: 2 });

  // A fork gives its copies new times, and its parent may have been archived.
  const later = [...fork, ...count(2)].map((entry) => ({ ...entry, timestamp: at(7200) }));
  const home = writeFiles({ '.codex/archived_sessions/a.jsonl': parent, '.codex/sessions/b.jsonl': later });
  expect(await replay(home, '--since', at(3600))).toMatchObject({ sessions: 1, requests: 1 });
  expect(await replay(home)).toMatchObject({ requests: 2, first: at(0) });
});

test('reads pi, and routes a turn whose first try failed', async () => {
  const entry = (id, message) => ({ type: 'message', id, timestamp: at(id), message });
  const answer = (usage) => ({ role: 'assistant', model: 'anthropic/claude-opus-5.6', content: [], usage });
  const entries = [
    { type: 'session', id: 'a', cwd: '/srv/shop' },
    entry(1, { role: 'user', content: 'Plan the migration to the new payment API' }),
    entry(2, answer({ input: 0, output: 0 })),
    entry(3, answer({ input: 10, output: 100, cacheWrite: 9_000 })),
    { type: 'compaction', id: 4, timestamp: at(4), usage: { input: 2_000, output: 300 } },
  ];
  const report = await replay(
    writeFiles({ '.pi/agent/sessions/a.jsonl': entries, '.pi/agent/sessions/b.jsonl': entries }),
  );
  expect(report).toMatchObject({ requests: 2, usd: { recorded: (2_010 * 4 + 9_000 * 5 + 400 * 20) / 1e6 } });
  expect(report.profiles.balanced.decisions).toEqual({ fable: 1 });
});

test('reads OpenCode while it has the database open, and a fork once', async () => {
  const home = writeFiles({ '.local/share/opencode/log': '' });
  const db = new Database(join(home, '.local/share/opencode/opencode.db'));
  db.exec(`pragma journal_mode = wal; create table session (id, parent_id, directory, time_created);
    create table message (id, session_id, time_created, data); create table part (id, message_id, data)`);
  const insert = (table, ...row) => db.prepare(`insert into ${table} values (${row.map(() => '?')})`).run(row);
  const tokens = { input: 5, output: 70, reasoning: 30, cache: { read: 0, write: 9_000 } };
  const answer = { role: 'assistant', modelID: 'claude-opus-5-6', tokens, time: { created: START, completed: START } };
  for (const id of ['a', 'b']) {
    insert('session', id, null, '/srv/shop', 1);
    insert('message', `${id}1`, id, 1, JSON.stringify({ role: 'user', agent: 'plan' }));
    insert('part', `${id}1`, `${id}1`, JSON.stringify({ type: 'text', text: TASK }));
    insert('message', `${id}2`, id, 2, JSON.stringify(answer));
  }
  const report = await replay(home);
  db.close();
  expect(report).toMatchObject({ sessions: 2, requests: 1, tokens: { input: 5, output: 100, cacheWrite5m: 9_000 } });
  expect(report.profiles.balanced.decisions).toEqual({ fable: 1 });
});

test('the screen names its guesses and assumptions, shows no prompt, and nothing is stored', async () => {
  const home = writeFiles({ '.claude/projects/shop/a.jsonl': scriptPause(400, { model: 'house-model' }).entries });
  const { stdout } = await runCli(['replay'], { home });
  expect(stdout).toMatch(
    /^2 requests in 1 session of claude-code, on [\d-]+\n.*profile balanced .*sonnet 100%.*No judge was asked/s,
  );
  expect(stdout).toContain('no price is listed for house-model');
  expect(stdout).not.toContain('discount');
  expect(readdirSync(home)).toEqual(['.claude']);
});

test('says where it looked, and what is wrong with a path', async () => {
  const home = writeFiles({ 'notes.txt': 'hello', 'opencode.db': 'not a database, though long enough to be read' });
  const run = (...args) => runCli(['replay', ...args], { home, cwd: home });
  const [none, missing, foreign, broken] = await Promise.all([run(), run('gone'), run('notes.txt'), run('.')]);
  expect(none).toMatchObject({ code: 0, stdout: expect.stringContaining(join(home, '.codex', 'sessions')) });
  expect(missing).toMatchObject({ code: 2, stderr: expect.stringContaining('gone does not exist') });
  expect(foreign).toMatchObject({ code: 2, stderr: expect.stringContaining('notes.txt is not a transcript') });
  expect(broken.stderr).toContain('opencode.db could not be read');
});
