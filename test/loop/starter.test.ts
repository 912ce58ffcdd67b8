import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { LOOP_FILE, readGate } from '../../src/evidence/gate.ts';
import { writeLoopStarter } from '../../src/loop/commands/init.ts';
import { loopSchema, readLoopSettings } from '../../src/loop/settings.ts';
import { runCli, scratchHome } from '../support/cli.ts';

function folderWith(files) {
  const root = realpathSync(scratchHome());
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  return root;
}

function started(files, env = {}) {
  const root = folderWith(files);
  writeLoopStarter(root, env);
  return { root, ...readLoopSettings(root) };
}

const manifest = (scripts, rest = { devDependencies: { vitest: '4' } }) => ({
  'package.json': JSON.stringify({ scripts, ...rest }),
});
const NODE = manifest({ test: 'vitest run' });
const PYTHON = { 'pyproject.toml': '[tool.pytest.ini_options]' };
const REPOSITORY = { '.git/HEAD': '' };

describe("the loop's starter", () => {
  it.each([
    [{ ...NODE, 'package-lock.json': '' }, ['npm ci'], ['npm test']],
    [NODE, ['npm install --no-package-lock'], ['npm test']],
    [manifest({ test: 'node --test' }, {}), [], ['npm test']],
    [manifest({ test: 'echo "Error: no test specified" && exit 1' }, {}), [], []],
    [{ ...NODE, 'pnpm-lock.yaml': '' }, ['pnpm install --frozen-lockfile'], ['pnpm test']],
    [{ ...NODE, 'yarn.lock': '' }, ['yarn install --frozen-lockfile'], ['yarn test']],
    [{ ...NODE, 'yarn.lock': '', '.yarnrc.yml': '' }, ['yarn install --immutable'], ['yarn test']],
    [{ ...NODE, 'bun.lock': '' }, ['bun install --frozen-lockfile'], ['bun run test']],
    [{ ...PYTHON, 'uv.lock': '' }, ['uv sync --locked'], ['uv run pytest']],
    [{ ...PYTHON, 'poetry.lock': '' }, ['poetry install'], ['poetry run pytest']],
    [PYTHON, [], ['pytest']],
    [{ 'go.mod': '', 'Cargo.toml': '' }, [], ['cargo test', 'go test ./...']],
    [{ Makefile: 'check:\n\ttrue\n' }, [], ['make check']],
    [{ 'pom.xml': '' }, [], ['mvn test']],
    [{ 'build.gradle': '', gradlew: '' }, [], ['./gradlew test']],
    [{ '.rspec': '', 'Gemfile.lock': '' }, ['bundle install'], ['bundle exec rspec']],
  ])('finds the setup and the checks of %j', (files, setup, gate) => {
    expect(started(files)).toMatchObject({ setup, gate, signals: gate });
  });

  it('gates on every check, and takes only the tests for a signal', () => {
    expect(started(manifest({ test: 'vitest run', lint: 'biome check' }))).toMatchObject({
      gate: ['npm run lint', 'npm test'],
      signals: ['npm test'],
    });
  });

  it('protects the folders that exist, whatever they are called', () => {
    const paths = [
      'src/auth',
      '#1: app/Payments',
      'db/migrate',
      '.github/workflows',
      'src/author',
      'node_modules/auth',
    ];
    expect(started(Object.fromEntries(paths.map((path) => [`${path}/file`, '']))).protected).toEqual([
      '#1: app/Payments/**',
      // A space may also part two patterns.
      '#1:',
      'app/Payments/**',
      '.github/workflows/**',
      'db/migrate/**',
      'src/auth/**',
    ]);
  });

  it('names an agent on the PATH that can be run', () => {
    const PATH = folderWith({ codex: '', opencode: '' });
    chmodSync(join(PATH, 'opencode'), 0o755);
    expect(started({}, { PATH }).worker).toBe('opencode');
  });

  it('is the defaults where nothing is found, and its comments are valid settings', () => {
    const { root, file, ...settings } = started({});
    expect(settings).toEqual(loopSchema.parse({}));
    writeFileSync(join(root, 'go.mod'), '');
    expect(readGate(root)).toEqual(['go test ./...']);

    writeFileSync(file, readFileSync(file, 'utf8').replace(/^( *)# (?=\w+: |- )/gm, '$1'));
    expect(readLoopSettings(root)).toMatchObject({
      ...settings,
      signals: ['make test', 'gh issue list'],
      scanners: ['osv-scanner scan --format sarif .'],
      signalEnv: ['GH_TOKEN', 'GH_REPO'],
      setup: ['make install'],
      gate: ['make test'],
      protected: ['src/auth/**'],
      ship: 'git push -u origin HEAD && gh pr create --fill',
      notify: 'mail -s tiergate "$USER"',
    });
  });
});

describe('loop.yaml', () => {
  const read = (text) => readLoopSettings(folderWith({ [LOOP_FILE]: text }));

  it('takes no-break spaces for spaces', () => {
    expect(read('gate:\u00a0[npm\u00a0test]').gate).toEqual(['npm test']);
  });

  it('never drops the "!" of a negated command', () => {
    expect(() => read('gate:\n  - ! grep TODO x')).toThrow('line 2: a value that starts with ! needs quotes');
  });
});

describe('init in a repository', () => {
  it('writes at its root, says what it found, and never overwrites', async () => {
    const root = folderWith({ ...REPOSITORY, 'src/a': '' });
    const [home, file] = [scratchHome(), join(root, LOOP_FILE)];
    const { stdout } = await runCli(['init'], { home, cwd: join(root, 'src') });
    for (const said of [
      `Wrote ${file}`,
      'no checks were found',
      'no agent is on the PATH',
      'tiergate tick --dry-run',
    ]) {
      expect(stdout).toContain(said);
    }

    writeFileSync(file, 'mine');
    const again = await runCli(['init', '--workspace', root, '--json'], { home });
    expect(JSON.parse(again.stdout)).toEqual({ home, written: [], kept: [join(home, 'tiergate.yaml'), file] });
    expect(readFileSync(file, 'utf8')).toBe('mine');
  });

  it("writes nothing through a link, and still writes the home's file", async () => {
    const [root, elsewhere, home] = [folderWith(REPOSITORY), scratchHome(), scratchHome()];
    symlinkSync(elsewhere, join(root, '.tiergate'));
    expect(await runCli(['init'], { home, cwd: root })).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('is a link'),
    });
    expect(existsSync(join(home, 'tiergate.yaml'))).toBe(true);

    const dangling = folderWith({ '.tiergate/other': '' });
    symlinkSync(join(elsewhere, 'target'), join(dangling, LOOP_FILE));
    expect(writeLoopStarter(dangling, {})).toBeUndefined();
    expect(readdirSync(elsewhere)).toEqual([]);
  });

  it('refuses a workspace that is in no repository', async () => {
    const result = await runCli(['init', '--workspace', scratchHome()]);
    expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining('not in a git repository') });
  });
});
