import { readdirSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { AGENT_IDS, AGENTS } from '../../src/agents/index.ts';
import { createScratchUser } from '../install/support.ts';

test("every agent's folder has its line in the registry", () => {
  const folders = readdirSync('src/agents').filter((name) => !name.endsWith('.ts') && name !== 'shared');
  expect(AGENTS.map(({ name }) => name).sort()).toEqual(folders.sort());
});

test.each(['id', 'listOrder'])('no two agents have the same %s', (field) => {
  expect(new Set(AGENTS.map((agent) => agent[field])).size).toBe(AGENTS.length);
});

test('help lists every agent', async () => {
  expect(await createScratchUser().run('hook --help')).toContain(`--host ${AGENT_IDS.join('|')}|git`);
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
