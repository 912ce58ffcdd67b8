// The workflows with no key, inside a session with the mod. This process plays Claude Code: it runs the mod's own
// connection to the real helper, and makes the calls to the strict simulator.
import { execFile, spawn } from 'node:child_process';
import { on, once } from 'node:events';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test, vi } from 'vitest';
import { askHelper, startHelper } from '../../src/agents/claude-code/mod/helper-process.ts';
import { shippedPath } from '../../src/lib/package.ts';
import { connect } from '../mcp/support.ts';
import { reads, startAdviser } from '../support/adviser.ts';
import { runCli } from '../support/cli.ts';
import { answers, QUESTION } from './consult-support.ts';
import { held, PLAN, SHIP, TASK } from './plan-answers.ts';

const PROGRAM = [process.execPath, shippedPath('bin', 'tiergate.js')];
const NONE = { input_tokens: 0, output_tokens: 0, cache_read_input_tokens: 0, cache_creation_input_tokens: 0 };

/** As Claude Code does it: a system prompt of its own comes first, and the reply's model and ending are not passed on. */
async function complete(url, { model, prompt, system, tools, schema, effort, maxTokens }, signal?) {
  const body = JSON.stringify({
    model,
    max_tokens: maxTokens,
    system: `You are Claude Code.\n${system ?? ''}`,
    messages: typeof prompt === 'string' ? [{ role: 'user', content: prompt }] : prompt,
    tools: tools?.map(({ inputSchema, ...tool }) => ({ ...tool, input_schema: inputSchema })),
    output_config: schema && { effort, format: { type: 'json_schema', schema } },
  });
  const headers = {
    'x-api-key': 'sk-test-anthropic',
    'anthropic-version': '2023-06-01',
    'content-type': 'application/json',
  };
  const reply = await fetch(`${url}/v1/messages`, { method: 'POST', headers, body, signal }).catch(() => undefined);
  if (!reply?.ok) return { reason: reply ? 'api-error' : 'aborted', status: reply?.status, usage: NONE, model };
  const { content, usage } = await reply.json();
  const isEmpty = content.every(({ type }) => type === 'thinking');
  return isEmpty ? { reason: 'empty-reply', usage, model } : { text: '', content, usage, model };
}

/** With `percentUsed`, a subscription pays for the session. */
async function startSession({ percentUsed = undefined, settings = {} } = {}) {
  const adviser = await startAdviser({ env: { ANTHROPIC_API_KEY: '' }, settings });
  const { claude, env, home, run } = adviser;
  const child = spawn(PROGRAM[0], [PROGRAM[1], 'routing-helper'], { env });
  const closed = once(child, 'close');
  const end = () => child.kill() && closed;
  onTestFinished(() => end());
  const output = on(child.stdout.setEncoding('utf8'), 'data', { close: ['end'] });
  const $ = {
    clock: { after: () => ({ cancel() {} }) },
    process: {
      open: async () => ({}),
      send: async ({ text }) => void child.stdin.on('error', () => {}).write(text),
      read: () => output.next().then(({ value }) => (value ? { stream: 'stdout', text: value[0] } : { exit: 0 })),
    },
    model: {
      async *stream(call, { signal }) {
        yield { text: '' };
        return complete(claude.url, call, signal);
      },
    },
  };
  const helper = await startHelper($, { program: [], flags: [], env: {} });
  const ask = (method, params) => askHelper($, helper, { method, params }, 0);
  // One step shows who pays, and costs nothing.
  const windows = percentUsed === undefined ? [] : [{ name: 'weekly', percentUsed }];
  const added = [{ role: 'user', content: 'Hello' }];
  const thread = { thread: 'one', headers: {}, system: '', model: 'claude-opus-5-6', pickedBy: 'person' };
  const { step } = await ask('start', { ...thread, kept: 0, added, windows });
  const usage = { input: 0, output: 0, cacheRead: 0, cacheWrite5m: 0, cacheWrite1h: 0 };
  await ask('end', { step, outcome: 'ok', usage, answer: { text: '', callIds: [], outputChars: 0 }, windows });

  const readLog = async () =>
    JSON.parse((await run('log', '--json')).stdout)
      .filter(({ skill }) => skill?.startsWith('workflow:'))
      .reverse();
  const asked = () => claude.calls.map(({ body }) => body.model.split('-')[1]);
  return { ...adviser, end, readLog, asked, addressFile: join(home, 'helpers', String(process.pid)) };
}

test("a subscription plans, reviews and consults, from the agent's shell and through MCP, and no cap counts it", async () => {
  const session = await startSession({ percentUsed: 10, settings: { budgets: { dailyUsd: 0.001 } } });
  const { claude, env, repo, write, readLog } = session;
  claude.next(reads('src/cart.ts'), PLAN);
  const inShell = await promisify(execFile)('sh', ['-c', '"$@"; exit', 'sh', ...PROGRAM, 'plan', TASK], {
    cwd: repo,
    env: { ...env, CLAUDE_PID: String(process.pid) },
  });
  expect(inShell.stdout).toContain('Plan by claude-fable-5-2');
  expect(inShell.stderr).toMatch(/this cost \$[\d.]+ at list prices, not billed, in 2 calls/);

  const { call } = await connect({ env, cwd: repo });
  write('src/cart.ts', 'export const total = 0;\nexport const key = "sk-ant-api03-0123456789abcdefghijklmnop";\n');
  claude.next(...answers());
  expect((await call('consult', { question: QUESTION })).data).toMatchObject({ verdict: 'adopt' });
  expect(JSON.stringify(claude.calls.at(-1).body)).toContain('[key removed]');
  write('src/cart.ts', 'export const total = 0;\n');
  claude.next(SHIP);
  const review = await call('review');
  expect(review.data).toMatchObject({ verdict: 'SHIP', warm: true, gateClosed: true });
  expect(review.text).toContain('at list prices, not billed');

  const log = await readLog();
  expect(log.map(({ skill, subscription, workspace }) => [skill, subscription, workspace])).toEqual(
    ['plan', 'plan', 'consult', 'consult', 'review'].map((stage) => [`workflow:${stage}`, true, repo]),
  );
  expect(log.reduce((sum, { costUsd }) => sum + costUsd, 0)).toBeCloseTo(claude.billedUsd(), 6);
  expect(log[1].attempts[0].usage.cacheRead).toBeGreaterThan(0);
});

test('a key is used where there is one, and a plan made in either way is reviewed in the other', async () => {
  const { claude, env, home, repo, run, write, readLog } = await startSession({ percentUsed: 10 });
  const withKey = (...args) =>
    runCli(args, { home, cwd: repo, env: { ...env, ANTHROPIC_API_KEY: 'sk-test-anthropic' } });
  for (const [index, [plan, review]] of [
    [withKey, run],
    [run, withKey],
  ].entries()) {
    claude.next(PLAN, SHIP);
    await plan('plan', TASK);
    write('src/cart.ts', `export const total = ${index};\n`);
    const { stdout, stderr } = await review('review');
    expect(stdout, stderr).toMatch(/^SHIP[\s\S]*against the plan/);
  }
  expect((await readLog()).map(({ subscription }) => Boolean(subscription))).toEqual([false, true, true, false]);
});

test("where the agent's API key pays, a spent cap stops the next call", async () => {
  const { claude, run, readLog } = await startSession({ settings: { budgets: { dailyUsd: 0.001 } } });
  claude.next(reads('src/cart.ts'));
  const { code, stderr } = await run('plan', TASK);
  expect([code, claude.calls.length]).toEqual([2, 1]);
  expect(stderr).toMatch(/tiergate budget[\s\S]*this cost \$[\d.]+, in 1 call/);
  expect((await readLog()).map(({ outcome }) => outcome)).toEqual(['ok', 'blocked']);
});

test('Opus decides once the usage window is full', async () => {
  const { claude, run, readLog, asked } = await startSession({ percentUsed: 95 });
  claude.next(PLAN);
  expect((await run('plan', TASK)).stdout).toContain('Plan by claude-opus');
  expect(asked()).toEqual(['opus']);
  expect((await readLog())[0].reasons).toEqual([expect.stringContaining('95% full')]);
});

test.for([403, 429])('Opus takes over when Fable answers %i, and Fable is not tried again', async (status) => {
  const { claude, run, write, asked } = await startSession({ percentUsed: 10 });
  claude.next(reads('src/cart.ts'), { status }, { status }, PLAN, SHIP);
  expect((await run('plan', TASK)).stdout).toContain('Plan by claude-opus');
  write('src/cart.ts', 'export const total = 0;\n');
  expect((await run('review')).stdout).toContain('SHIP, by claude-opus');
  expect(asked()).toEqual(['fable', 'fable', 'fable', 'opus', 'opus']);
});

test('a refusal, an outage and an answer that is cut short give no verdict, and no other model is asked', async () => {
  const { claude, run, readLog, asked } = await startSession({ percentUsed: 10 });
  for (const [reply, words] of [
    [{ refuse: true }, 'refused, so there is no verdict'],
    [{ status: 529 }, 'status 529'],
    [{ text: PLAN.text.slice(0, -1), stop: 'max_tokens' }, 'malformed'],
  ]) {
    claude.next(reply);
    expect(await run('plan', TASK)).toMatchObject({ code: 2, stderr: expect.stringContaining(words) });
  }
  expect(asked()).toEqual(['fable', 'fable', 'fable']);
  expect((await readLog()).map(({ outcome }) => outcome)).toEqual(['refused', 'failed', 'ok']);
});

test.for(['command', 'session'])('when the %s ends, its call is cancelled and recorded', async (ending) => {
  const { claude, spawn, end, readLog } = await startSession({ percentUsed: 10 });
  const { arrived, release } = held(claude, PLAN);
  onTestFinished(release);
  const { child, exited } = spawn('plan', TASK);
  await arrived;
  await (ending === 'command' ? child.kill('SIGINT') : end());
  const words = ending === 'command' ? 'Interrupted' : 'routing helper has ended';
  expect(await exited).toMatchObject({ code: 2, stderr: expect.stringContaining(words) });
  await claude.calls[0].done;
  const aborted = [{ outcome: 'aborted', attempts: [{ estimated: true }] }];
  await vi.waitFor(async () => expect(await readLog()).toMatchObject(aborted), 20_000);
});

test('the socket is private and ends with the session, and outside it the error says what to do', async () => {
  const { claude, env, repo, run, end, addressFile } = await startSession({ percentUsed: 10 });
  const folder = dirname(readFileSync(addressFile, 'utf8'));
  expect([folder, addressFile].map((path) => statSync(path).mode & 0o077)).toEqual([0, 0]);
  const advice = /ANTHROPIC_API_KEY is not set.*tiergate install claude --route/;
  const inAnotherSession = promisify(execFile)('sh', ['-c', '"$@"; exit', 'sh', ...PROGRAM, 'plan', TASK], {
    cwd: repo,
    env: { ...env, CLAUDE_PID: String(process.ppid) },
  });
  await expect(inAnotherSession).rejects.toThrow(advice);
  await end();
  expect([folder, addressFile].filter(existsSync)).toEqual([]);
  expect((await run('plan', TASK)).stderr).toMatch(advice);
  expect(claude.calls).toEqual([]);
});
