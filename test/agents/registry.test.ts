import { readdirSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { AGENTS, HOOK_HOST_IDS, HOSTS } from '../../src/agents/index.ts';
import { loadConfig } from '../../src/config/load.ts';
import { checkProtectedPaths } from '../../src/loop/diff-policy/protected.ts';
import { filterEnvironment } from '../../src/loop/sandbox/environment.ts';
import { createScratchUser } from '../install/support.ts';
import { scratchHome } from '../support/cli.ts';

test("every agent's folder has its line in the registry", () => {
  const folders = readdirSync('src/agents').filter(
    (name) => !name.endsWith('.ts') && !['shared', 'editors'].includes(name),
  );
  expect(HOSTS.map(({ name }) => name).sort()).toEqual(folders.sort());
});

test.each(['id', 'listOrder'])('no two agents have the same %s', (field) => {
  expect(new Set(AGENTS.map((agent) => agent[field])).size).toBe(AGENTS.length);
});

test.each([
  ...['AGENT', 'AGENTS', 'CLAUDE', 'GEMINI', 'QWEN'].flatMap((name) => [`${name}.md`, `${name}.local.md`]),
  ...['.claude', '.codex', '.gemini', '.qwen', '.grok', '.opencode', '.pi', '.agents', '.cursor'].map(
    (name) => `${name}/a.json`,
  ),
  '.mcp.json',
  'opencode.json',
  'opencode.jsonc',
])('a change to %s needs review, in any folder and any letter case', (path) => {
  const paths = [path, `web/${path}`, path.toUpperCase()];
  expect(checkProtectedPaths(paths, [`!${path}`]).map(({ sentence }) => sentence)).toEqual(
    paths.map((changed) => `it changes ${changed}, which is a part of agents' instructions`),
  );
});

test("the loop passes on an agent's safe variables, and never its keys", () => {
  const keys = { CLAUDE_CODE_OAUTH_TOKEN: 'a', CODEX_API_KEY: 'b' };
  const safe = { CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1' };
  const config = loadConfig({ env: { TIERGATE_HOME: scratchHome() } });
  const { NO_PROXY, no_proxy, ...passed } = filterEnvironment({ ...keys, ...safe }, Object.keys(keys), config);
  expect(passed).toEqual(safe);
});

test("a hook's help lists every agent that has hooks", async () => {
  expect(await createScratchUser().run('hook --help')).toContain(`--host ${HOOK_HOST_IDS.join('|')}|git`);
});

// A stub ignores a failed import, so a moved plugin would turn the agent's hooks off without any error.
test('installed plugin stubs find their plugins at the paths that earlier releases wrote', async () => {
  const { at, read, run } = createScratchUser();
  await run('install opencode pi');
  const stubs = { opencode: '.config/opencode/plugins/tiergate.js', pi: '.pi/agent/extensions/tiergate.js' };
  const connect = async (id, api) => {
    expect(read(stubs[id])).toContain(`/dist/src/install/plugins/${id}.js`);
    return (await import(pathToFileURL(at(stubs[id])).href)).default(api);
  };
  expect(Object.keys(await connect('opencode', {}))).toContain('tool.execute.after');
  const events = [];
  await connect('pi', { on: (event) => events.push(event) });
  expect(events).toContain('tool_result');
});
