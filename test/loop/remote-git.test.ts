// What goes to a remote worker, and what the sender accepts back.
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { git as runGit } from '../../src/adviser/git/run.ts';
import { createLoopContext } from '../../src/cli/context/loop.ts';
import { importBundle } from '../../src/loop/remote/bundle.ts';
import { sendSource, withSource } from '../../src/loop/remote/source.ts';
import { loopSchema } from '../../src/loop/settings.ts';
import { startAdviser } from '../support/adviser.ts';
import { scratchHome } from '../support/cli.ts';

async function start() {
  const adviser = await startAdviser();
  const loop = createLoopContext(await adviser.openContext(), loopSchema.parse({}));
  const base = adviser.git('rev-parse', 'HEAD').trim();
  const cwd = scratchHome();
  adviser.git('clone', '-q', '.', cwd);
  const identity = ['-c', 'user.name=Remote', '-c', 'user.email=remote@example.com'];
  const raw = (args, input?) =>
    execFileSync('git', [...identity, ...args], { cwd, input, env: adviser.env, maxBuffer: 1 << 26 });
  const remote = (args, input?) => raw(args, input).toString().trim();
  function commit(parents, name = 'new.txt', content: string | Buffer = 'new') {
    const tree = remote(['mktree'], `100644 blob ${remote(['hash-object', '-w', '--stdin'], content)}\t${name}\n`);
    return remote(['commit-tree', tree, ...parents.flatMap((parent) => ['-p', parent]), '-m', 'Theirs']);
  }
  function bundle(tip) {
    remote(['update-ref', 'refs/work', tip]);
    return raw(['bundle', 'create', '-q', '-', 'refs/work', `^${base}`]);
  }
  const accept = (bytes) => importBundle(loop, 'item', bytes.toString('base64'), { parent: base, message: 'Ours\n' });
  return { ...adviser, loop, base, commit, bundle, accept };
}

test("a bundle's files are committed under the sender's own message and author", async () => {
  const { git, base, commit, bundle, accept } = await start();
  const accepted = await accept(bundle(commit([base])));
  expect(git('log', '-1', '--format=%P %s', accepted)).toBe(`${base} Ours\n`);
  expect(git('log', '-1', '--format=%an', accepted)).not.toContain('Remote');
  expect(git('show', `${accepted}:new.txt`)).toBe('new');
});

test.each([
  ['two commits', ({ base, commit, bundle }) => bundle(commit([commit([base], 'a')])), 'not one commit'],
  ['a merge', ({ base, commit, bundle }) => bundle(commit([base, commit([], 'a')])), 'not one commit'],
  ['another history', ({ commit, bundle }) => bundle(commit([])), 'not one commit'],
  ['a path in .git', ({ base, commit, bundle }) => bundle(commit([base], '.git')), 'refused'],
  ['a cut bundle', ({ base, commit, bundle }) => bundle(commit([base])).subarray(0, -30), 'refused'],
  ['no bundle', () => Buffer.from('hello'), 'refused'],
  ['too many bytes', () => Buffer.alloc(17 << 20), 'larger than 16 MiB'],
  ['a huge file', ({ base, commit, bundle }) => bundle(commit([base], 'a', Buffer.alloc(129 << 20))), 'unpacks to'],
])('%s is refused, and leaves nothing in the repository', async (_, make, message) => {
  const started = await start();
  const before = started.git('count-objects', '-v');
  await expect(started.accept(make(started))).rejects.toThrow(message);
  expect(started.git('count-objects', '-v')).toBe(before);
});

test("other branches are not sent, nor a history that is too large, nor a repository's LFS pointers", async () => {
  const { loop, git, write, base } = await start();
  function add(path, content) {
    write(path, content);
    git('add', '-A');
    git('-c', 'core.compression=0', 'commit', '-q', '-m', path);
    return git('rev-parse', 'HEAD').trim();
  }
  const stored = new Map();
  async function store(data) {
    const id = crypto.randomUUID();
    stored.set(id, JSON.stringify(data));
    return id;
  }
  const send = (commit) => sendSource(loop, 'item', commit, store);
  const load = async (id) => stored.get(id);
  const read = async (commit, ...args) =>
    withSource(loop, 'job', { source: await send(commit), base: commit }, load, (inSource) => runGit(inSource, args));
  const later = add('later.txt', 'later');
  const objects = await read(base, 'cat-file', '--batch-all-objects', '--batch-check');
  expect([objects.includes(base), objects.includes(later)]).toEqual([true, false]);

  git('config', 'core.compression', '0');
  const text = randomBytes(1 << 20).toString('hex');
  const medium = add('medium', text);
  expect(await read(medium, 'show', `${medium}:medium`)).toBe(text);
  expect(Math.max(...[...stored.values()].map(({ length }) => length))).toBeLessThan(1 << 20);
  await expect(send(add('large', randomBytes(65 << 20)))).rejects.toThrow('more than 64 MiB');
  const small = add('large', 'small');
  expect(await read(small, 'log', '--format=%H', small)).toBe(`${small}\n`);
  await expect(send(add('.gitattributes', '*.png filter=lfs'))).rejects.toThrow('Git LFS');
});
