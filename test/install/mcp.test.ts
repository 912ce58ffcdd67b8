import { readdirSync } from 'node:fs';
import { getStaticTOMLValue, parseTOML } from 'toml-eslint-parser';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { connect } from '../mcp/support.ts';
import { createScratchUser } from './support.ts';

const CODEX = '.codex/config.toml';
const KEY = 'made-up-key-of-the-user';
const toml = (text: string) => getStaticTOMLValue(parseTOML(text));

test('every agent gets the server and the skill, and the key only by name', async () => {
  const settings = 'providers: { anthropic: { apiKeyEnv: MY_KEY } }';
  const { run, at, read, json, snapshot } = createScratchUser({ 'own/tiergate.yaml': settings }, { MY_KEY: KEY });
  const env = { TIERGATE_HOME: at('own') };
  await run('install claude codex opencode pi qwen gemini', env);
  const server = { command: process.execPath, args: [expect.stringMatching(/tiergate\.js$/), 'mcp'], env };
  for (const file of ['.claude.json', '.pi/agent/mcp.json', '.qwen/settings.json', '.gemini/settings.json'])
    expect(json(file).mcpServers.tiergate, file).toMatchObject(server);
  expect(json('.gemini/settings.json').mcpServers.tiergate.env.MY_KEY).toBe('$MY_KEY');
  expect(toml(read(CODEX)).mcp_servers.tiergate).toEqual({
    ...server,
    env_vars: expect.arrayContaining(['MY_KEY', 'TIERGATE_USE', 'TIERGATE_DAILY_USD']),
    tool_timeout_sec: 1800,
  });
  expect(json('.config/opencode/opencode.json').mcp.tiergate).toEqual({
    type: 'local',
    command: [server.command, ...server.args],
    environment: env,
  });
  expect(read('.qwen/skills/tiergate-adviser/SKILL.md')).toContain('never an approval');
  expect(JSON.stringify(snapshot())).not.toContain(KEY);
});

test('the registered command finds its state, under a path that an agent would expand', async () => {
  const odd = `it's "$HOME"`;
  const { run, at, json, home } = createScratchUser();
  const env = { TIERGATE_HOME: at(odd), CLAUDE_CONFIG_DIR: at('profile') };
  await run('install claude', env);
  await run('mutation', env);
  const server = json('profile/.claude.json').mcpServers.tiergate;
  expect(JSON.stringify(server)).not.toMatch(/\$\w/);
  const { call } = await connect({ ...server, env: { HOME: home }, cwd: home });
  expect((await call('status')).data.mutationGeneration).toBe(1);
});

test("the server is removed whole after its agent has rewritten the file, and a server of the user's stays", async () => {
  const theirs = { mcpServers: { tiergate: { command: 'mine' } } };
  const other = '[mcp_servers.other]\ncommand = "other"\n';
  const { run, read, write, json } = createScratchUser({
    [CODEX]: other,
    '.qwen/settings.json': JSON.stringify(theirs),
  });
  expect(await run('install claude codex qwen')).toContain('Kept your own mcpServers.tiergate');
  const { tiergate } = json('.claude.json').mcpServers;
  write('.claude.json', JSON.stringify({ numStartups: 2, mcpServers: { tiergate: { ...tiergate, timeout: 5 } } }));
  const approval = '\n[mcp_servers.tiergate.tools.plan]\napproval_mode = "approve"\n';
  write(CODEX, `${read(CODEX).replace('= 1800', '= 90')}\n[tui]\nx = 1\n${approval}`);

  expect(await run('install claude codex qwen')).toContain('Nothing was changed.');
  await run('uninstall');
  expect(json('.claude.json')).toEqual({ numStartups: 2 });
  expect(read(CODEX)).toBe(`${other}\n[tui]\nx = 1\n`);
  expect(json('.qwen/settings.json')).toEqual(theirs);
});

test('each worker that /fable names is pinned, by a name that works with the proxy or without it', async () => {
  const { run, read, at } = createScratchUser();
  function models() {
    const workers = readdirSync(at('.claude/agents')).map((file) =>
      parse(read(`.claude/agents/${file}`).split('---')[1]),
    );
    return Object.fromEntries(workers.map(({ name, model }) => [name.replace('tiergate-', ''), model]));
  }
  const others = {
    research: 'sonnet',
    code: 'sonnet',
    'write-tests': 'sonnet',
    'smoke-test': 'sonnet',
    review: 'opus',
    refactor: 'opus',
  };
  await run('install claude');
  expect(models()).toEqual({ ...others, explore: 'haiku', 'run-checks': 'haiku' });
  const named = read('.claude/commands/fable.md').match(/(?<=`tiergate-)[\w-]+/g);
  expect(new Set(named)).toEqual(new Set(Object.keys(models())));
  await run('install claude --proxy');
  expect(models()).toEqual({ ...others, explore: 'cheap', 'run-checks': 'cheap' });
});
