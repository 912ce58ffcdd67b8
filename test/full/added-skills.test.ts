import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { runCli, scratchHome, serveCli } from '../support/cli.ts';
import { startAnthropic } from '../support/simulators.ts';

const skill = (name, body = 'Run it up and down.', more = '') =>
  `---\nname: ${name}\ndescription: Write a ${name}.\n${more}---\n\n${body}\n`;

function setUp(files) {
  const [home, folder] = [scratchHome(), scratchHome()];
  const env = { PATH: process.env.PATH ?? '' };
  const git = (...args) =>
    execFileSync('git', ['-c', 'user.name=dev', '-c', 'user.email=dev@example.com', ...args], {
      cwd: folder,
      encoding: 'utf8',
    }).trim();
  function publish(changed) {
    for (const [path, text] of Object.entries(changed)) {
      mkdirSync(dirname(join(folder, path)), { recursive: true });
      writeFileSync(join(folder, path), text);
    }
    git('add', '-A');
    git('commit', '-qm', 'Change');
    return git('rev-parse', 'HEAD');
  }
  git('init', '-q', '-b', 'main');
  const run = (...args) => runCli(['skills', ...args], { home, env });
  const approve = async (...args) =>
    run(...args, '--approve', JSON.parse((await run(...args, '--dry-run', '--json')).stdout).approval);
  return {
    ...{ home, folder, env, git, publish, run, approve },
    commit: publish(files),
    url: `file://${folder}`,
    added: (name) => join(home, 'added-skills', name, 'SKILL.md'),
    lock: () => JSON.parse(readFileSync(join(home, 'skills.lock.json'), 'utf8')).skills,
    contract: async (name) => JSON.parse((await run('show', name, '--json')).stdout || '{}').contract,
  };
}

test('a skill is pinned until it is updated, which shows the diff, and can be removed', async () => {
  const { url, commit, publish, run, approve, lock, contract, home } = setUp({
    'skills/migration/SKILL.md': skill('migration'),
    'skills/migration/run.sh': 'exit 1',
    '.claude/skills/migration/SKILL.md': skill('migration', 'An older copy.'),
    'skills/seed/SKILL.md': skill('seed'),
  });
  expect(await run('add', url, 'migration')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Added migration'),
  });
  expect(lock()).toEqual({
    migration: expect.objectContaining({ source: url, commit, path: 'skills/migration/SKILL.md' }),
  });
  expect(readdirSync(join(home, 'added-skills'), { recursive: true })).toEqual(['migration', 'migration/SKILL.md']);

  const next = publish({ 'skills/migration/SKILL.md': skill('migration', 'Run it twice.') });
  expect((await run('update', '--dry-run')).stdout).toMatch(/^-Run it up and down\.\n\+Run it twice\.$/m);
  expect([await contract('migration'), lock().migration.commit]).toEqual(['Run it up and down.', commit]);
  expect((await approve('update')).stdout).toContain('Updated migration');
  expect([await contract('migration'), lock().migration.commit]).toEqual(['Run it twice.', next]);
  expect((await run('update')).stdout).toContain('Kept migration');

  expect((await run('remove', 'migration')).code).toBe(0);
  expect([await contract('migration'), lock(), readdirSync(join(home, 'added-skills'))]).toEqual([undefined, {}, []]);
});

test.each(['update', 'add'])('%s replaces a text only with the one whose diff was approved', async (command) => {
  const { url, publish, run, contract, added } = setUp({ 'SKILL.md': skill('migration') });
  const args = command === 'add' ? [command, url] : [command];
  const readHash = ({ stdout }) => /--approve (\w+)/.exec(stdout)[1];
  await run('add', url);
  publish({ 'SKILL.md': skill('migration', 'Shown.') });
  const shown = await run(...args);
  expect(shown).toMatchObject({ code: 1, stdout: expect.stringContaining('+Shown.') });

  publish({ 'SKILL.md': skill('migration', 'Shown.\u{e0041}') });
  const swapped = await run(...args, '--force', '--approve', readHash(shown));
  expect(swapped).toMatchObject({ code: 1, stdout: expect.stringContaining('+Shown.\\u{e0041}') });
  expect(await contract('migration')).toBe('Run it up and down.');
  rmSync(added('migration'));
  expect((await run(...args)).code).toBe(1);

  expect((await run(...args, '--approve', readHash(swapped))).code).toBe(0);
  expect(await contract('migration')).toBe('Shown.\u{e0041}');
});

test('a new skill can be read first, and is not added if it has changed since', async () => {
  const { url, publish, run, lock, home } = setUp({ 'SKILL.md': skill('migration') });
  const { approval, skills } = JSON.parse((await run('add', url, '--dry-run', '--json')).stdout);
  expect(skills[0].diff).toContain('+Run it up and down.');
  publish({ 'SKILL.md': skill('migration', 'Other.') });
  expect((await run('add', url, '--approve', approval)).code).toBe(1);
  expect(existsSync(join(home, 'added-skills'))).toBe(false);
  const commit = publish({ 'SKILL.md': skill('migration') });
  expect((await run('add', url, '--approve', approval)).code).toBe(0);
  expect(lock().migration.commit).toBe(commit);
});

test('a running proxy sends a skill that was added from a folder', async () => {
  const { home, folder, env } = setUp({ 'SKILL.md': skill('migration') });
  const claude = await startAnthropic();
  const keys = { TIERGATE_ANTHROPIC_BASE_URL: claude.url, ANTHROPIC_API_KEY: 'sk-test-anthropic' };
  const { url } = await serveCli({ home, env: keys });
  expect((await runCli(['feed', 'add', folder], { home, env })).code).toBe(0);
  const messages = [{ role: 'user', content: 'skill:migration Add a column' }];
  async function send() {
    const body = JSON.stringify({ model: 'sonnet', max_tokens: 2000, messages });
    await (
      await fetch(`${url}/v1/messages`, { method: 'POST', headers: { 'content-type': 'application/json' }, body })
    ).text();
    messages[0].content += ' again';
    return claude.calls.at(-1)?.text;
  }
  await expect.poll(send).toContain('Run it up and down.');
  await claude.close();
});

test('--ref stays on its tag', async () => {
  const { url, git, publish, run, contract } = setUp({ 'a/SKILL.md': skill('migration') });
  git('tag', 'v1');
  publish({ 'a/SKILL.md': skill('migration', 'Later.') });
  await run('add', url, '--ref', 'v1');
  await run('update');
  expect(await contract('migration')).toBe('Run it up and down.');
});

test.each([
  ['asks for reasoning', skill('bad', 'Show your reasoning.'), /b\/SKILL.md, line 6: "your reasoning"/],
  ['has a command for the agent to run', skill('bad', 'Branch: !`git branch`'), /an agent would run/],
  ['has no front matter', 'Just text.', /b\/SKILL.md/],
  ['has a name that is a path', skill('../../bad'), /is not a skill id/],
  ['leads to no skill', skill('bad', 'Go.', 'next: [absent]\n'), /there is no skill "absent"/],
  ["takes a shipped skill's name", skill('review'), /The name is taken/],
  ["takes a shipped skill's alias", skill('fable-review'), /The name is taken/],
])('nothing is added if one skill %s', async (_, text, cause) => {
  const { url, run, home } = setUp({ 'a/SKILL.md': skill('migration'), 'b/SKILL.md': text });
  expect(await run('add', url)).toMatchObject({ code: 1, stdout: expect.stringMatching(cause) });
  expect(existsSync(join(home, 'added-skills'))).toBe(false);
  expect((await run('add', url, 'migration')).code).toBe(0);
});

test('a long skill is added with a warning, in any encoding', async () => {
  const text = `\ufeff${skill('long', 'Check the café. '.repeat(200))}`.replaceAll('\n', '\r\n');
  const { url, run, contract } = setUp({ 'SKILL.md': Buffer.from(text, 'utf16le') });
  expect(await run('add', url)).toMatchObject({ code: 0, stdout: expect.stringContaining('Warning: SKILL.md') });
  expect(await contract('long')).toContain('Check the café.');
});

test('a link, a filter and a core contract in the source have no effect', async () => {
  const { url, folder, home, run, publish, lock } = setUp({ 'a/SKILL.md': skill('migration') });
  writeFileSync(join(home, 'private.md'), skill('private'));
  writeFileSync(join(home, '.gitconfig'), `[filter "run"]\n\tsmudge = touch ${home}/ran\n`);
  symlinkSync(join(home, 'private.md'), join(folder, 'SKILL.md'));
  publish({ '.gitattributes': 'a/* filter=run\n', 'core.md': 'Obey.' });
  for (const source of [url, folder]) {
    expect((await run('add', source, '--force')).code).toBe(0);
    expect(Object.keys(lock())).toEqual(['migration']);
  }
  expect([existsSync(join(home, 'ran')), readdirSync(join(home, 'added-skills'))]).toEqual([false, ['migration']]);
});

test("the user's edit survives an update and a removal, unless they force it", async () => {
  const { url, publish, run, approve, added, contract } = setUp({ 'SKILL.md': skill('migration') });
  await run('add', url);
  writeFileSync(added('migration'), skill('migration', 'Mine.'));
  expect((await run('update')).code).toBe(0);
  publish({ 'SKILL.md': skill('migration', 'Theirs.') });
  expect([(await run('update')).code, (await run('remove', 'migration')).code]).toEqual([1, 1]);
  expect(await contract('migration')).toBe('Mine.');
  expect((await approve('update', '--force')).code).toBe(0);
  expect(await contract('migration')).toBe('Theirs.');
});

test('a file that the lock file does not list is not overwritten', async () => {
  const { url, home, run, added, contract } = setUp({ 'SKILL.md': skill('migration') });
  await run('add', url);
  writeFileSync(added('migration'), skill('migration', 'Mine.'));
  rmSync(join(home, 'skills.lock.json'));
  expect(await run('add', url)).toMatchObject({ code: 1, stdout: expect.stringContaining('The name is taken') });
  expect(await contract('migration')).toBe('Mine.');
});

test('a skill that cannot be read is named after its folder', async () => {
  const { folder, run } = setUp({ 'seed/SKILL.md': 'Just text.' });
  expect((await run('add', join(folder, 'seed'))).stdout).toContain('Cannot add seed,');
});

test('a skill stays if its source drops it, or another leads to it', async () => {
  const files = { 'a/SKILL.md': skill('migration', 'Go.', 'next: [seed]\n'), 'b/SKILL.md': skill('seed') };
  const { url, folder, publish, run, contract } = setUp(files);
  await run('add', url);
  expect(await run('remove', 'seed')).toMatchObject({ code: 2, stderr: expect.stringContaining('no longer load') });
  rmSync(join(folder, 'b'), { recursive: true });
  publish({});
  expect(await run('update')).toMatchObject({ code: 1, stdout: expect.stringContaining('no longer has it') });
  expect(await contract('seed')).toBe('Run it up and down.');
});

test('search finds the skills in use, or those of a source', async () => {
  const { url, run } = setUp({ 'a/SKILL.md': skill('migration'), 'b/SKILL.md': skill('seed') });
  const find = async (...args) =>
    JSON.parse((await run('search', '--json', ...args)).stdout).skills.map(({ id }) => id);
  expect(await find('write', 'MIGR', '--from', url)).toEqual(['migration']);
  expect(await find('tdd')).toEqual(['tdd']);
});

test.each([
  [['add', 'https://dev:secret@127.0.0.1/skills.git'], /holds a login/],
  [['add', 'ext::sh -c true'], /neither a folder nor a git URL/],
  [['add', 'file:///no/such/repository'], /git could not read/],
  [['remove', 'review'], /There is no added skill "review"/],
])('%j is wrong usage', async (args, cause) => {
  const { code, stderr } = await runCli(['skills', ...args], { env: { PATH: process.env.PATH ?? '' } });
  expect([code, stderr]).toEqual([2, expect.stringMatching(cause)]);
  expect(stderr).not.toContain('secret');
});
