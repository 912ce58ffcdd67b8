import { execFile, execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, onTestFinished, test } from 'vitest';
import { loadConfig } from '../../src/config/load.ts';
import { prepareLaunch } from '../../src/launch/launch.ts';
import { addKey, TOKEN, WITH_TOKEN } from '../client-keys/support.ts';
import { runCli, scratchHome } from '../support/cli.ts';
import { agent, TOOLS } from '../support/clients.ts';
import { startProxy } from '../support/proxy.ts';

const PLAN = 'Plan the migration to a new database';
/** $0.04 on Fable, $0.02 on Opus and $0.01 on Sonnet. */
const usage = { input_tokens: 0, output_tokens: 1000 };
const CALL = { usage, calls: [{ name: TOOLS[0].name, input: {} }] };

const start = (options = {}) => startProxy({ anthropic: { respond: () => ({ usage }) }, ...options });
const session = (proxy, id, headers = {}) =>
  agent(proxy, { headers: { 'x-claude-code-session-id': id, 'x-tiergate-workspace': '/srv/app', ...headers } });
const lineOf = async (proxy, id) => (await proxy.get(`/tiergate/session?conversation=${id}`)).line;

describe('the line', () => {
  test('follows its own session, and counts a subagent and a side request without naming them', async () => {
    const proxy = await start();
    await session(proxy, 'one').say(PLAN);
    await session(proxy, 'two').say('Fix the bug');
    await session(proxy, 'one', { 'x-claude-code-agent-id': 'helper' }).say('tier:sonnet Fix the bug');
    proxy.claude.next({ usage: { input_tokens: 0, output_tokens: 20_000 } });
    await session(proxy, 'one', { 'x-claude-code-request-class': 'auxiliary' }).say('Give this a title');
    const side = await proxy.last();
    expect(side.turn).toBe('side');
    expect(await lineOf(proxy, 'one')).toBe(`fable (decision) · $${(0.05 + side.costUsd).toFixed(2)} this session`);
    expect(await lineOf(proxy, 'two')).toBe('sonnet (default) · $0.01 this session');
    expect(await lineOf(proxy, 'three')).toBeNull();

    const status = async (args, env) =>
      (await runCli(['status', '--line', '--workspace', '/srv/app', ...args], { home: proxy.home, env })).stdout;
    expect(await status([], { CLAUDE_CODE_SESSION_ID: 'one' })).toMatch(/^fable \(decision\)/);
    expect(await status(['--conversation', 'one'], { CLAUDE_CODE_SESSION_ID: 'two' })).toMatch(/^fable/);
    expect(await status([], { CLAUDE_CODE_SESSION_ID: 'three' })).toMatch(/^\$0\.\d+ of \$50\.00/);
    expect(await status([], { TIERGATE_SESSION_SHOWN: '1' })).toMatch(/^\$0\.\d+ of \$50\.00/);
    expect(await status([])).toMatch(/^sonnet \(default\) · \$0\.01 this session · \$0\.\d+ of \$50\.00/);
  });

  test("keeps a turn's reason and fallback through its steps, and drops them at the next turn", async () => {
    const proxy = await start();
    const client = session(proxy, 'one');
    proxy.claude.next({ refuse: true, usage: { input_tokens: 0, output_tokens: 0 } }, CALL);
    await client.say(PLAN);
    await client.report();
    expect(await lineOf(proxy, 'one')).toBe('opus (decision) · fallback from fable: refusal · $0.04 this session');
    await client.say('tier:opus Go on');
    expect(await lineOf(proxy, 'one')).toBe('opus (pinned) · $0.06 this session');
  });

  test('says when a cap moved or stopped the request', async () => {
    const proxy = await start({ settings: { budgets: { tierDailyUsd: { fable: 0.001 } } } });
    await session(proxy, 'one').say(PLAN);
    expect(await lineOf(proxy, 'one')).toBe('opus (decision) · fallback from fable: budget · $0.02 this session');
    await session(proxy, 'two').say('tier:fable Go');
    expect(await lineOf(proxy, 'two')).toBe(
      'fable (pinned) · stopped by the daily budget for the fable tier · $0.00 this session',
    );
  });

  test("is hidden from another client key, and needs a session's id", async () => {
    const proxy = await start({ env: WITH_TOKEN });
    const operator = { authorization: `Bearer ${TOKEN}` };
    await session(proxy, 'one', operator).say(PLAN);
    const ask = (query, headers) => fetch(`${proxy.url}/tiergate/session${query}`, { headers });
    expect((await (await ask('?conversation=one', operator)).json()).line).toContain('fable');
    expect(await (await ask('?conversation=one', (await addKey(proxy, 'ci')).headers)).json()).toEqual({ line: null });
    expect((await ask('', operator)).status).toBe(400);
  });
});

describe('under run', () => {
  const LINE = 'fable (decision) · $0.04 this session';
  const own = (command, more = {}) => JSON.stringify({ statusLine: { type: 'command', command, ...more } });

  /** `files` are below a home folder, which holds the repository `project`. The agent starts in `project/src`. */
  async function prepare(command, files = {}, url = undefined) {
    const proxy = await start();
    await session(proxy, 'one').say(PLAN);
    const home = scratchHome();
    const cwd = join(home, 'project', 'src');
    mkdirSync(cwd, { recursive: true });
    execFileSync('git', ['init', '-q', dirname(cwd)]);
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(home, path)), { recursive: true });
      writeFileSync(join(home, path), text);
    }
    const config = loadConfig({ env: { TIERGATE_HOME: home } });
    const env = { HOME: home, PATH: process.env.PATH };
    const launch = await prepareLaunch({ command, config, url: url ?? proxy.url, env, cwd, showsStatus: true });
    onTestFinished(launch.finish);
    async function run(script) {
      const running = promisify(execFile)('sh', ['-c', script], { env: launch.env });
      running.child.stdin.end('{"session_id":"one"}');
      return (await running).stdout;
    }
    return { args: launch.command.slice(1), run };
  }

  async function showInClaude(args, files, url = undefined) {
    const launch = await prepare(['claude', ...args], files, url);
    const { statusLine, env } = JSON.parse(readFileSync(launch.args[1], 'utf8'));
    return { statusLine, env, rows: (await launch.run(statusLine.command)).split('\n').filter(Boolean) };
  }

  test('Claude Code shows it, and its default model is the routed one even under a pin', async () => {
    const { rows, env } = await showInClaude(['--model', 'opus'], {});
    expect(rows).toEqual([LINE]);
    expect(env).toMatchObject({ ANTHROPIC_MODEL: 'opus', ANTHROPIC_DEFAULT_MODEL: 'auto' });
  });

  test("the person's own status line comes first, with its input, its quotes and its options", async () => {
    const command = `cat; printf '%s' "it's $TIERGATE_SESSION_SHOWN" # a comment`;
    const { rows, statusLine } = await showInClaude([], { '.claude/settings.json': own(command, { padding: 2 }) });
    expect(rows).toEqual(['{"session_id":"one"}', "it's 1", LINE]);
    expect(statusLine.padding).toBe(2);
  });

  test.each([own('exit 3'), own('if then ('), '{ broken'])('it survives the settings %s', async (text) => {
    expect((await showInClaude([], { '.claude/settings.json': text })).rows).toEqual([LINE]);
  });

  test("the person's own survives a proxy that is gone", async () => {
    const { rows } = await showInClaude([], { '.claude/settings.json': own('echo mine') }, 'http://127.0.0.1:9');
    expect(rows).toEqual(['mine', 'tiergate: the proxy does not answer']);
  });

  test.each([
    [[], ['local']],
    [['--settings', own('echo flag')], ['flag']],
    [['--setting-sources', 'user,project'], ['project']],
    [['--setting-sources=user'], ['user']],
    [['--setting-sources', ''], []],
    [['--restricted'], []],
  ])('with %j it runs only the command that Claude Code would', async (args, expected) => {
    const { rows } = await showInClaude(args, {
      '.claude/settings.json': own('echo user'),
      'project/src/.claude/settings.json': own('echo project'),
      'project/.claude/settings.local.json': own('echo local'),
    });
    expect(rows).toEqual([...expected, LINE]);
  });

  test("Codex gets it as a hook's message, unless that would replace a hook of the person's", async () => {
    const { args, run } = await prepare(['codex']);
    const [, command] = /command=(".*"),timeout/.exec(args.find((arg) => arg.startsWith('hooks.Stop=')));
    expect(JSON.parse(await run(JSON.parse(command)))).toEqual({ systemMessage: LINE });
    const given = await prepare(['codex', '-c', 'hooks.Stop=[]']);
    expect(given.args.filter((arg) => arg.startsWith('hooks'))).toEqual(['hooks.Stop=[]']);
  });
});
