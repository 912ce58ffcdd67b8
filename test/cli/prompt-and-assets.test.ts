import { appendFileSync, mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { runCli, scratchHome } from '../support/cli.ts';
import { startProxy } from '../support/proxy.ts';

const toSkill = (name) => `---\nname: ${name}\ndescription: Ours.\ntriggers: ^frob\n---\n\nDo it our wäy.\n`;

function write(folder, path, text) {
  const file = join(folder, path);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text);
  return file;
}

test('`prompt` prints the very text that the proxy adds', async () => {
  const own = scratchHome();
  write(own, 'frob/SKILL.md', toSkill('frob'));
  const { claude, post, home } = await startProxy({ settings: { contracts: { dirs: [own] } } });
  const cases = [
    ['Find out why the upload test fails', undefined, 'debug'],
    ['Frob the cache module', undefined, 'frob'],
    ['Find out why the upload test crashes', 'tdd', 'tdd'],
    ['Add a flag to the parser', 'none', null],
    ['thanks!', undefined, null],
  ];
  for (const [text, skill, expected] of cases) {
    const body = { model: 'auto', max_tokens: 4000, messages: [{ role: 'user', content: text }] };
    expect((await post('/v1/messages', body, { headers: skill ? { 'x-tiergate-skill': skill } : {} })).status).toBe(
      200,
    );
    const sent = (claude.calls.at(-1).body.system ?? []).map((block) => block.text).join('');
    expect(/Skill contract: (\S+)/.exec(sent)?.[1] ?? null).toBe(expected);
    const { code, stdout, stderr } = await runCli(['prompt', text, ...(skill ? ['--skill', skill] : [])], { home });
    expect([code, stdout]).toEqual([0, sent && `${sent}\n`]);
    expect(stderr).toContain(sent ? `${Buffer.byteLength(sent)} bytes` : 'nothing would be added');
  }
});

test('`prompt` with no text gives the core and any named skill, unless contracts are off', async () => {
  const json = async (args, settings?) =>
    JSON.parse((await runCli(['prompt', '--json', ...args], { home: scratchHome(settings) })).stdout);
  const [core, named, routed, off] = await Promise.all([
    json([]),
    json(['--skill', 'tdd']),
    json(['--skill', 'tdd', 'Add a flag']),
    json([], 'contracts: { enabled: false }'),
  ]);
  expect(core).toMatchObject({ skill: null, text: expect.stringMatching(/Work is done.*earlier ones.\n<\//s) });
  expect([named.skill, named]).toEqual(['tdd', routed]);
  expect(off).toEqual({ skill: null, text: '', bytes: 0, tokens: 0 });
  const unknown = await runCli(['prompt', '--skill', 'ttd']);
  expect(unknown).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining('tdd') });
});

async function listChanged(home, cwd?) {
  const { assets } = JSON.parse((await runCli(['assets', '--json'], { home, cwd })).stdout);
  expect(new Set(assets.map(({ kind }) => kind))).toEqual(new Set(['skill', 'worker', 'policy']));
  const changed = assets.filter(({ state }) => state !== 'shipped');
  return Object.fromEntries(changed.map(({ name, state, by }) => [name, [state, ...by]]));
}

test('`assets` names the file behind each change, and nothing after a plain install', async () => {
  const [home, project] = [realpathSync(scratchHome()), realpathSync(scratchHome())];
  expect((await runCli(['install', 'claude'], { home })).code).toBe(0);
  expect(await listChanged(home, home)).toEqual({});

  const edited = join(home, '.claude/agents/tiergate-code.md');
  appendFileSync(edited, 'Use tabs.\n');
  const settings = {
    contracts: { dirs: ['own'] },
    routing: { profile: 'best', extraRules: [{ when: { text: 'frob' }, tier: 'opus' }] },
    models: { 'claude-opus-5-6': { maxOutput: 8000 } },
  };
  const file = write(home, 'tiergate.yaml', JSON.stringify(settings));
  const expected = {
    core: ['overridden', write(home, 'own/core.md', 'Be brief.')],
    tdd: ['overridden', write(home, 'own/tdd/SKILL.md', toSkill('tdd'))],
    frob: ['added', write(home, 'own/frob/SKILL.md', toSkill('frob'))],
    'tiergate-code': ['overridden', edited],
    'tiergate-review': ['overridden', write(project, '.claude/agents/tiergate-review.md', 'Ours.')],
    'dispatch-best.yaml': ['extended', file],
    'models.json': ['extended', file],
  };
  expect(await listChanged(home, project)).toEqual(expected);
  expect((await runCli(['assets'], { home })).stdout).toMatch(/^skill +tdd +overridden +\S+SKILL\.md$/m);
});

test('`assets` shows a rules file in place of every profile, and exits 2 on bad settings', async () => {
  const home = scratchHome('routing: { rules: mine.yaml }');
  const state = ['overridden', write(home, 'mine.yaml', 'rules: [{ name: all, tier: opus }]')];
  expect(await listChanged(home)).toEqual({
    'dispatch.yaml': state,
    'dispatch-best.yaml': state,
    'dispatch-thrifty.yaml': state,
  });
  expect((await runCli(['assets'], { home: scratchHome('routin: {}') })).code).toBe(2);
});
