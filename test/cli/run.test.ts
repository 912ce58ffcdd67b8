import { chmodSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { loadConfig } from '../../src/config/load.ts';
import { parseAgentCommand } from '../../src/launch/agent-command.ts';
import { launch } from '../../src/launch/launch.ts';
import { createRunConfig } from '../../src/launch/run-config.ts';
import { runCli, scratchHome, spawnCli } from '../support/cli.ts';
import { verdict, withJudge } from '../support/judge.ts';
import { startAnthropic } from '../support/simulators.ts';

const KEY = 'sk-test-anthropic';
const node = (script) => ['--', process.execPath, '-e', script];
/** Asks each model in turn through the usual variables, and prints how it went. */
const asking = (...models) =>
  node(`(async () => { for (const model of ${JSON.stringify(models)}) {
    const reply = await fetch(process.env.OPENAI_BASE_URL + '/chat/completions', {
      method: 'POST',
      headers: { authorization: 'Bearer ' + process.env.OPENAI_API_KEY },
      body: JSON.stringify({ model, max_tokens: 1000, messages: [{ role: 'user', content: 'Fix the bug' }] }),
    });
    console.log(reply.status, (await reply.json()).error?.message ?? '');
  } })()`);

async function upstream(respond = () => ({ usage: { input_tokens: 0, output_tokens: 1000 } })) {
  const simulator = await startAnthropic({ respond });
  onTestFinished(() => simulator.close());
  return { simulator, env: { ANTHROPIC_API_KEY: KEY, TIERGATE_ANTHROPIC_BASE_URL: simulator.url } };
}

function put(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
  return path;
}

describe('tiergate run', () => {
  it('says who pays, logs nothing, and ends with the spend of this run alone', async () => {
    const { env } = await upstream();
    const home = scratchHome();
    await runCli(['run', ...asking('sonnet')], { env, home });
    const { code, stdout, stderr } = await runCli(['run', ...asking('sonnet', 'opus', 'opus')], { env, home });
    expect({ code, stdout }).toEqual({ code: 0, stdout: '200 \n200 \n200 \n' });
    expect(stderr.split('\n')).toEqual([
      expect.stringMatching(
        /^tiergate: this run is billed to your ANTHROPIC_API_KEY, .*\$50.00 a day.*not a known agent/,
      ),
      'tiergate: this run spent $0.05 on 3 requests.',
      '  opus    $0.04  2 requests',
      '  sonnet  $0.01  1 request',
      '',
    ]);
    expect(JSON.parse((await runCli(['cost', '--json'], { home })).stdout).totalUsd).toBe(0.06);
  });

  it('holds --budget for each run anew', async () => {
    const { env, simulator } = await upstream();
    const home = scratchHome();
    for (const calls of [2, 4]) {
      const args = ['run', '--budget', '$0.028', ...asking('sonnet', 'sonnet', 'sonnet')];
      const { stdout, stderr } = await runCli(args, { env, home });
      expect(stdout).toMatch(
        /^200 \n200 \n402 .*\$0.02 of the \$0.0280 budget for this run.*`tiergate run --budget USD`/,
      );
      expect(stderr).toContain('spent $0.02 of $0.0280 on 2 requests.');
      expect(simulator.calls).toHaveLength(calls);
    }
  });

  it("names the judge's cost, here and in `cost`, where its tier had no request", async () => {
    const { env } = await upstream(
      withJudge(
        () => verdict('plan'),
        () => ({}),
      ),
    );
    const home = scratchHome();
    const [dash, program, flag, script] = asking('auto');
    const planning = [dash, program, flag, script.replace('Fix the bug', 'Plan the migration to a new database')];
    expect((await runCli(['run', ...planning], { env, home })).stderr).toMatch(/cheap +\S+ +tiergate's own calls/);
    expect((await runCli(['cost'], { home })).stdout).toMatch(/^cheap +0 .*\ntiergate's own calls/m);
  });

  it('counts a request that fell back once, and under both tiers', async () => {
    const { env } = await upstream((body) => (body.model.includes('opus') ? { refuse: true } : {}));
    const { stderr } = await runCli(['run', ...asking('opus')], { env });
    expect(stderr).toMatch(/on 1 request\.\n(?: +(?:opus|sonnet) +\S+ +1 request\n){2}$/);
  });

  it('serves on loopback behind a token of its own, and keeps keys from the child', async () => {
    const home = scratchHome('providers: { own: { api: openai-chat, baseUrl: "http://127.0.0.1:9", apiKeyEnv: OWN } }');
    const secrets = [
      'OWN',
      'OPENAI_API_KEY',
      'GOOGLE_API_KEY',
      'ANTHROPIC_AUTH_TOKEN',
      'FABLE_PROXY_AUTH_TOKEN',
      'TIERGATE_UPSTREAM_AUTH_TOKEN',
    ];
    const env = {
      ...Object.fromEntries(secrets.map((name) => [name, 'SECRET'])),
      ANTHROPIC_API_KEY: 'sk-SECRET-long-enough',
      TIERGATE_ANTHROPIC_BASE_URL: 'http://127.0.0.1:9',
      A_COPY: 'Bearer sk-SECRET-long-enough',
      TIERGATE_STORE_URL: join(home, 'SECRET.db'),
      TIERGATE_HOST: '0.0.0.0',
      no_proxy: 'corp.example',
      KEPT: 'yes',
    };
    const script = `fetch(process.env.OPENAI_BASE_URL + '/models').then(({ status }) => console.log(JSON.stringify({ status, ...process.env })))`;
    const { stdout, stderr } = await runCli(['run', '--model', 'cheap', ...node(script)], { env, home });
    expect(stdout + stderr).not.toContain('SECRET');
    const seen = JSON.parse(stdout);
    expect(seen).toMatchObject({
      status: 401,
      KEPT: 'yes',
      NO_PROXY: 'corp.example,127.0.0.1,localhost,::1',
      ANTHROPIC_BASE_URL: expect.stringMatching(/^http:\/\/127\.0\.0\.1:\d+$/),
      GOOGLE_GEMINI_BASE_URL: seen.ANTHROPIC_BASE_URL,
      GEMINI_API_KEY: seen.ANTHROPIC_API_KEY,
      OPENAI_MODEL: 'cheap',
    });
  });

  it('leaves input and the exit code to the child, and says when it is a preview', async () => {
    const args = ['run', ...node('process.stdin.pipe(process.stdout); process.exitCode = 7')];
    expect(await runCli(args, { input: 'typed' })).toEqual({
      code: 7,
      stdout: 'typed',
      stderr: expect.stringMatching(/^tiergate: preview mode.*Set ANTHROPIC_API_KEY.*\n.*no request went through/),
    });
  });

  it.each(['SIGTERM', 'SIGHUP'] as const)(
    'leaves SIGINT alone, passes %s on, settles and dies of it',
    async (signal) => {
      const { env, simulator } = await upstream(() => ({ text: 'half', stallAfter: 'content' }));
      const { child, exited, home } = spawnCli(['run', ...asking('sonnet')], { env });
      await vi.waitFor(() => expect(simulator.calls[0]?.bytesWritten).toBeGreaterThan(0), 10_000);
      child.kill('SIGINT');
      child.kill(signal);
      expect((await exited).stderr).toMatch(/spent \S+ on 1 request/);
      expect(child.signalCode).toBe(signal);
      const [request] = JSON.parse((await runCli(['log', '--json'], { home })).stdout);
      expect(request.outcome).toBe('aborted');
    },
  );

  it.each([
    [[], 'There is no command to run'],
    [['--model', 'opsu', '--', 'codex'], 'there is no tier or model "opsu". Did you mean "opus"?'],
    [['--', 'no-such-agent'], 'Cannot run no-such-agent: there is no such command'],
    [['--budget', 'ten', '--', 'claude'], 'tiergate run --budget 2.50'],
    [['--budget', '0', '--', 'claude'], 'above 0'],
    [['claude', '--continue'], 'own flags go after --'],
  ])('turns down %j', async (args, message) => {
    expect(await runCli(['run', ...args])).toEqual({ code: 2, stdout: '', stderr: expect.stringContaining(message) });
  });
});

describe('launching', () => {
  const url = 'http://127.0.0.1:9';
  /** Reports what it was given, with the files that those name, which are gone once it has ended. */
  const STAND_IN = `#!${process.execPath}
    const fs = require('fs'), args = process.argv.slice(2), { env } = process;
    const own = env.GEMINI_CLI_HOME && env.GEMINI_CLI_HOME + '/.gemini';
    if (own) fs.writeFileSync(own + '/tmp/session', 'kept');
    if (own) fs.writeFileSync(own + '/GEMINI.md', 'new');
    const file = [...args, env.QWEN_CODE_SYSTEM_SETTINGS_PATH, own + '/settings.json'].find((path) => /tiergate-run-/.test(path));
    fs.writeFileSync('seen.json', JSON.stringify({ args, env, file, text: file && fs.readFileSync(file, 'utf8') }));`;

  async function start(program, args = [], { home = scratchHome(), env = {}, before = [], ...rest } = {}) {
    const cwd = scratchHome();
    const path = join(cwd, program);
    chmodSync(put(path, STAND_IN), 0o755);
    const config = createRunConfig(loadConfig({ env: { TIERGATE_HOME: home } }));
    await (
      await launch({ command: [...before, path, ...args], config, url, cwd, env: { HOME: home, ...env }, ...rest })
    ).ended;
    const seen = JSON.parse(readFileSync(join(cwd, 'seen.json'), 'utf8'));
    expect(seen.args.join()).not.toContain(config.server.authToken);
    if (seen.file) expect(existsSync(seen.file)).toBe(false);
    return { ...seen, token: config.server.authToken };
  }

  it("merges Claude Code's own --settings under ours", async () => {
    const given = JSON.stringify({ theme: 'dark', env: { A: '1', ANTHROPIC_BASE_URL: 'elsewhere' } });
    const { args, file, text, token } = await start('claude', ['-p', 'hi', `--settings=${given}`], { model: 'opus' });
    expect(args).toEqual(['--settings', file, '-p', 'hi']);
    expect(JSON.parse(text)).toMatchObject({
      theme: 'dark',
      env: {
        A: '1',
        ANTHROPIC_BASE_URL: url,
        ANTHROPIC_AUTH_TOKEN: token,
        ANTHROPIC_MODEL: 'opus',
        CLAUDE_CODE_USE_BEDROCK: '',
      },
    });
  });

  it("knows Codex behind node, and prefers the agent's own model", async () => {
    const options = { before: [process.execPath, '--no-warnings'], model: 'opus' };
    const { args, env, token } = await start(
      'node_modules/@openai/codex/bin/codex.js',
      ['exec', '-m', 'cheap'],
      options,
    );
    expect(args).toEqual(expect.arrayContaining(['model="cheap"', `model_providers.tiergate.base_url="${url}/v1"`]));
    expect(args.slice(-3)).toEqual(['exec', '-m', 'cheap']);
    expect(env.TIERGATE_RUN_TOKEN).toBe(token);
  });

  it('knows a package behind npx, and puts flags after its name', async () => {
    const { args } = await start('npx', ['-y', '@openai/codex@latest', 'exec']);
    expect(args.slice(0, 4)).toEqual(['-y', '@openai/codex@latest', '-c', 'model="auto"']);
  });

  it.each([
    ['exec -c a=1', 'hi'],
    ['-c a=1 exec resume --config=b=2', '--last'],
    ['exec -ca=1', '-- -c b=2'],
  ])("puts Codex's flags after `%s`", async (before, after) => {
    const { agent, args } = parseAgentCommand(`codex ${before} ${after}`.split(' '), '/');
    const setup = (await agent.loadLauncher()).setUp({ url, model: 'auto', limits: { context: 1 }, args });
    expect(setup.args.join(' ')).toMatch(new RegExp(`^${before} -c model="auto" .*"responses" ${after}$`));
  });

  it.each([
    ['npm exec codex exec hi', 'npm exec codex --', 'exec hi'],
    ['npm exec codex --yes -- -m x', 'npm exec codex --yes --', '-m x'],
    ['npm x -- codex -m x', 'npm x -- codex', '-m x'],
    ['time -p env -u B A=1 npx codex exec', 'time -p env -u B A=1 npx codex', 'exec'],
  ])('finds the agent in `%s`', (command, starter, args) => {
    expect(parseAgentCommand(command.split(' '), '/')).toMatchObject({
      agent: { id: 'codex' },
      starter: starter.split(' '),
      args: args.split(' '),
    });
  });

  it.each(['npm run codex', 'env -i codex', 'time', 'env A=1 make codex'])('finds no agent in `%s`', (command) => {
    expect(parseAgentCommand(command.split(' '), '/').agent).toBeUndefined();
  });

  it("keeps a listed model's slash, and merges what `env` sets under ours", async () => {
    const before = ['/usr/bin/env', 'OPENCODE_CONFIG_CONTENT={"share":"disabled"}'];
    const { args, env } = await start('opencode', ['-m', 'moonshotai/kimi-k2.6'], { before });
    expect(args).toEqual(['--model', 'tiergate/moonshotai/kimi-k2.6']);
    expect(JSON.parse(env.OPENCODE_CONFIG_CONTENT)).toMatchObject({
      share: 'disabled',
      enabled_providers: ['tiergate'],
    });
  });

  it('does not take a script called pi.js for the agent', async () => {
    const { args, env } = await start('pi.js', ['100'], { before: [process.execPath] });
    expect([args, env.OPENAI_BASE_URL]).toEqual([['100'], `${url}/v1`]);
  });

  it("moves OpenCode's model to our provider, and keeps its other settings", async () => {
    const content = '{ "share": "disabled", /* mine */ "enabled_providers": ["other"], }';
    const { args, env } = await start('opencode', ['run', '-m', 'other/big', '--', '-m'], {
      env: { OPENCODE_CONFIG_CONTENT: content },
    });
    expect(args).toEqual(['run', '--model', 'tiergate/big', '--', '-m']);
    expect(JSON.parse(env.OPENCODE_CONFIG_CONTENT)).toMatchObject({
      share: 'disabled',
      enabled_providers: ['tiergate'],
    });
  });

  it("replaces pi's provider, but leaves its subcommands first", async () => {
    const { args, file, text } = await start('pi', ['--provider', 'other', '--model', 'opus:high', '-c']);
    expect(args).toEqual(['--extension', file, '--provider', 'tiergate', '--model', 'opus:high', '-c']);
    expect(text).toContain('"id":"opus"');
    expect((await start('pi', ['list'])).args).toEqual(['list']);
  });

  it("keeps Qwen Code's system settings", async () => {
    const system = put(join(scratchHome(), 'system.json'), '\uFEFF{ "tools": { "sandbox": true } }\r\n');
    const { text, env } = await start('qwen', [], { env: { QWEN_CODE_SYSTEM_SETTINGS_PATH: system } });
    expect(JSON.parse(text)).toMatchObject({
      tools: { sandbox: true },
      modelProviders: { openai: [{ id: 'auto', baseUrl: `${url}/v1` }] },
    });
    expect(env.QWEN_CODE_SYSTEM_DEFAULTS_PATH).toBe(join(dirname(system), 'system-defaults.json'));
  });

  it("overrides Gemini CLI's login, and keeps the user's files and the run's sessions", async () => {
    const home = scratchHome();
    const settings =
      '// mine\n{ "ui": { "theme": "x" }, "security": { "auth": { "selectedType": "oauth-personal" } } }';
    const path = put(join(home, '.gemini/settings.json'), settings);
    const work = put(join(home, 'work/file'), 'mine');
    symlinkSync(join(home, 'gone'), join(home, 'dangling'));
    const { text, env } = await start('gemini', [], { home });
    expect(JSON.parse(text)).toEqual({ ui: { theme: 'x' }, security: { auth: { selectedType: 'gemini-api-key' } } });
    expect(env.GEMINI_MODEL).toBe('tiergate-auto');
    expect([path, work, join(home, '.gemini/tmp/session')].map((file) => readFileSync(file, 'utf8'))).toEqual([
      settings,
      'mine',
      'kept',
    ]);

    expect(readFileSync(join(home, '.gemini/GEMINI.md'), 'utf8')).toBe('new');

    writeFileSync(path, '{\n"key": "SECRET" oops }');
    await expect(start('gemini', [], { home })).rejects.toThrow(/settings.json cannot be read .* line 2\)/);
  });
});
