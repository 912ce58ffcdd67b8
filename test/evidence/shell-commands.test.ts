import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';
import { readChanges } from '../../src/evidence/acts.ts';
import { describeCommand, loadRunners, readShell } from '../../src/evidence/shell/read.ts';
import { evidence, out, read, results, runners, site } from './shell-support.ts';

const PASS = out('npm node pass');

describe('names', () => {
  test.each([
    ['npm test 2>&1 | tail', 'npm test'],
    ['CI=1 npm run test', 'npm test'],
    ['npm run -s test -- --verbose', 'npm test'],
    ['npm run test:e2e', 'npm run test:e2e'],
    ['cd web && npm test', 'npm test (in web)'],
    ['npm --prefix web test', 'npm test (in web)'],
    ['make -C web test', 'make test (in web)'],
    ['timeout 60 npx vitest run ./a.test.ts', 'vitest run a.test.ts'],
    ['uv run python3 -m pytest -q /home/dev/app/tests/a.py::test_key', 'pytest tests/a.py::test_key'],
    ['pytest -k "a or b"', "pytest -k 'a or b'"],
    ['go test -v ./...', 'go test ./...'],
    ['./gradlew test', 'gradle test'],
    ['npm test -- --token hunter2', 'npm test -- --token ***'],
  ])('%s', (command, name) => expect(evidence(command)[0].name).toBe(name));

  test('a command that is run for evidence has the name, kind and suites that it has in traffic', () => {
    const [{ name, kind, covers, partOf }] = evidence('npx vitest run');
    expect(describeCommand(runners, ['npx', 'vitest', 'run'], site)).toEqual({ name, kind, covers, partOf });
  });

  test.each([[['sh', '-c', 'npm test || true']], ['! npm test'], [['npm', 'test', '--help']]])(
    '%j does not pass for the check in it',
    (command) =>
      expect(describeCommand(runners, command, site)).toEqual({ name: expect.not.stringMatching(/^npm test$/) }),
  );

  test.each([
    'API_KEY=hunter2 ./smoke',
    'env DB=hunter2 ./smoke',
    'curl -H "Authorization: Bearer hunter2" localhost',
    'curl -u me:hunter2 localhost',
    'curl "localhost/?api_key=hunter2&a=1"',
    'psql postgres://me:hunter2@db/app',
    'mysql -phunter2',
    'mvn test -Ddb.password=hunter2',
    'make test TOKEN=hunter2',
    'TOKEN=hunter2; ./smoke $TOKEN',
    './smoke sk-ant-hunter2hunter2',
    './smoke --password hunter2 && ./other',
  ])('%s loses its secret', (command) => expect(describeCommand(runners, command, site).name).not.toContain('hunter2'));

  test('long names are short, and still differ', () => {
    const [a, b] = ['a', 'b'].map((end) => evidence(`pytest ${'tests/x.py '.repeat(20)}${end}.py`)[0].name);
    expect(a).toHaveLength(80);
    expect(a).not.toBe(b);
  });
});

describe('what a pass cancels', () => {
  const withBody = (body) => PASS.replace('> node --test', `> ${body}`);
  test.each([
    ['npm test', PASS, 'node --test test/a.test.js', true],
    ['npm test', PASS, 'npm test -- a', true],
    ['npm test', PASS, 'pnpm test', true],
    ['npm test', withBody('node --test test/*.test.js'), 'node --test test/a.test.js', true],
    ['npm test', withBody('node --test test/unit'), 'node --test test/e2e/a.test.js', false],
    ['npm test', PASS, 'npx playwright test', false],
    ['npm test', PASS, 'npm run test:e2e', false],
    ['npm test', PASS, 'cd web && npm test', false],
    ['npm test', PASS, 'npm test -w web', false],
    ['npm test -- a', PASS, 'npm test', false],
    ['npm run test:unit', PASS, 'node --test test/a.test.js', false],
    ['node --test test/a.test.js', PASS, 'npm test', false],
    ['npx vitest run', '', 'npx vitest a.test.ts -t adds', true],
    ['npx vitest run', '', 'npx vitest run --config e2e.ts', false],
    ['pytest -q', '', 'pytest tests/a.py::b -x', true],
    ['pytest tests/', '', 'pytest tests/a.py::b', true],
    ['pytest tests/', '', 'pytest', false],
    ['pytest -k a', '', 'pytest', false],
    ['pytest', '', 'pytest -m slow', false],
    ['go test ./...', '', 'go test ./pkg -run A', true],
    ['go test', '', 'go test ./...', false],
    ['go test ./...', '', 'go test -race ./...', false],
    ['cargo test --workspace', '', 'cargo test -p a adds', true],
    ['cargo test', '', 'cargo test -- --ignored', false],
    ['cargo build', '', 'cargo test', false],
  ])('%s (%#)', (whole, output, part, expected) => {
    const [{ covers = [] }] = evidence(whole, output);
    const [{ partOf = [] }] = evidence(part, '', 1);
    expect(partOf.some((suite) => covers.includes(suite))).toBe(expected);
  });
});

describe('edits', () => {
  const edits = (...run) => read(...run).filter(({ type }) => type === 'mutation');

  test.each([
    ['echo x > a.js', ['a.js']],
    ["cat >> src/a.js <<'EOF'\nx\nEOF", ['src/a.js']],
    ['{ echo a; echo b; } > a.js', ['a.js']],
    ['echo x | tee a.js', ['a.js']],
    ["cd src && sed -i.bak -e 's/a/b/' a.js b.js", ['src/a.js', 'src/b.js']],
    ["sed -i '' 's/a/b/' a.js", ['a.js']],
    ["perl -pi -e 's/a/b/' a.js", ['a.js']],
    ['mv a.js /tmp/a.js', ['a.js']],
    ['cp /tmp/a.js src/build/a.js', ['src/build/a.js']],
    ['rm -f /home/dev/app/a.js', ['a.js']],
    ['touch packages/build/src/a.js', ['packages/build/src/a.js']],
    ['git restore a.js', ['a.js']],
    ['git -C web rm -q a.js', ['web/a.js']],
    ['git checkout -- a.js', ['a.js']],
    ['npx prettier --write a.js', ['a.js']],
    ['npx eslint --fix a.js', ['a.js']],
    ['npm i -D left-pad', ['package.json']],
    [
      "apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: a.js\n*** Add File: b.js\n*** End Patch\nEOF",
      ['a.js', 'b.js'],
    ],
    ...[
      'patch -p1 < /tmp/a.diff',
      'git apply /tmp/a.diff',
      'git checkout main',
      'git reset --hard',
      'git stash',
      'git merge a',
      'git rebase main',
      'git pull',
      'cargo fmt',
      'ruff check --fix',
      'black .',
      'npm run format',
      'npx jest -u',
      'rm src/*.js',
      'for f in a b; do sed -i s/a/b/ "$f"; done',
      "find . -name '*.js' -exec sed -i s/a/b/ {} +",
      'grep -rl a . | xargs sed -i s/a/b/',
      'python -c "p.write_text(s)"',
      "python3 - <<'EOF'\nopen('a.py', 'w').write('x')\nEOF",
      `node -e "require('fs').writeFileSync('a.js', '')"`,
      'find src -name a.js -delete',
      'curl -so a.js localhost/a.js',
      'git some-alias',
    ].map((command) => [command, []]),
  ])('%s, even if it failed', (command, files) => expect(edits(command, '', 1)).toEqual([{ type: 'mutation', files }]));

  test.each([
    'echo x > /tmp/a.js',
    'echo x > /tmp/$NAME',
    'echo x > "$(mktemp)"',
    'ls 2>/dev/null >&2',
    'echo "a > b.js"',
    'cd /tmp && touch a.js',
    'cp a.js /tmp/',
    'npm test > out.txt 2>&1; rm out.txt',
    'npm test | tee results.txt',
    'git add -A && git commit -m "rm a.js"',
    'git checkout -b topic',
    'git stash list',
    'git restore --staged a.js',
    'git apply --check a.diff',
    'git -C /srv/other pull',
    'sed -n 1,5p a.js',
    'git --no-pager log -3 && git diff -- a.js',
    "find . -iname '*.js' | xargs grep -il todo",
    'find . -type f | xargs grep -i todo',
    'curl -s -o /dev/null localhost',
    `node -e "process.stdout.write('a')"`,
    'npm install',
    'npm i -g typescript',
    'cargo fmt --check',
    'npx prettier --check .',
    `python -c "print(open('a.py').read())"`,
  ])('%s is none', (command) => expect(edits(command)).toEqual([]));

  test.each(['echo x >> .tiergate/LEDGER.md', 'touch .workflow/a.md'])('%s is no part of the work', (command) =>
    expect(readChanges(runners, { kind: 'shell', command, output: '', exit: { kind: 'unreported' } }, site)).toEqual(
      [],
    ),
  );

  test('edits and checks come in order', () => {
    const types = read('git stash && npm test && git stash pop', PASS).map(({ type }) => type);
    expect(types).toEqual(['mutation', 'evidence', 'mutation']);
  });

  test('a script that fixes is an edit', () => {
    expect(edits('npm run lint', '> demo@1.0.0 lint\n> eslint --fix .\n')).toHaveLength(1);
  });

  test("a call's own directory counts, and so does an agent that names none", () => {
    const act = {
      kind: 'shell',
      command: 'touch a.js; npm test',
      cwd: 'web',
      output: PASS,
      exit: { kind: 'unreported' },
    };
    const expected = [{ files: ['web/a.js'] }, { name: 'npm test (in web)', result: 'pass' }];
    expect(readShell(runners, act, site)).toMatchObject(expected);
    expect(readShell(runners, act, {})).toMatchObject(expected);
  });
});

describe('bad input', () => {
  test('a command that does not parse yields nothing', () => expect(read('touch a.js; if (')).toEqual([]));

  test('one that is too large to read may have edited', () => {
    expect(read('true;'.repeat(50_000))).toEqual([{ type: 'mutation', files: [] }]);
  });

  test('a summary is found at the end of a huge output', () => {
    expect(results('npm test', `${'x\n'.repeat(3_000_000)}${out('npm node fail')}`, 'unreported')).toEqual(['fail']);
  });

  test('nothing throws, and nothing passes with neither an exit code nor output', () => {
    const pieces = `npm test|pytest|cd|sed -i|git|find|xargs|bash -c|eval|env|tail|x|constructor|$x|"|'|(|)|{|}|$(|&&|;|&|>|<<E|\n|--|-`;
    const commands = fc.array(fc.constantFrom(...pieces.split('|'), '|', '||'), { maxLength: 10 });
    const property = fc.property(commands, (words) => {
      expect(results(words.join(' '), '', 'unreported')).not.toContain('pass');
      expect(describeCommand(runners, words, site).name).not.toBe('');
    });
    fc.assert(property, { seed: 4, numRuns: 500 });
  });
});

describe("a user's runners", () => {
  const folder = mkdtempSync(join(tmpdir(), 'tiergate-runners-'));
  afterAll(() => rmSync(folder, { recursive: true }));
  const load = (text) => {
    writeFileSync(join(folder, 'runners.yaml'), text);
    return loadRunners([join(folder, 'runners.yaml')]);
  };

  test('add checks and edits, and take shipped ones away', async () => {
    const known = await load(`runners:
      - { command: ./bin/verify all, kind: test, pass: "{n} checks ok*", fail: "*{n} checks broke", none: 0 checks ok* }
      - { command: npm run smoke, kind: runtime }
      - { command: npx scaffold, kind: edit }
      - { command: npm run build, kind: ignore }`);
    expect(results('bin/verify all | tail -1', '12 checks ok (3s)', 0, known)).toEqual(['pass']);
    expect(results('bin/verify all', 'Sorry: 2 checks broke', 0, known)).toEqual(['fail']);
    expect(results('bin/verify all', '0 checks ok', 0, known)).toEqual(['unknown']);
    expect(read('bin/verify other', '', 0, known)).toEqual([]);
    expect(read('npm run smoke', '', 0, known)).toMatchObject([{ kind: 'runtime', result: 'pass' }]);
    expect(read('npx scaffold page', '', 0, known)).toEqual([{ type: 'mutation', files: [] }]);
    expect(read('npm run build', '', 0, known)).toEqual([]);
    expect(results('npm test', PASS, 0, known)).toEqual(['pass']);
  });

  test.each([
    ['runners:\n  - command: a\n    kind: tests', /runners\.yaml, line 3: .*test/],
    ['runners:\n  - kind: test\n    command: a && b', /line 3: .*not one command/],
    ['runners:\n  - command: a\n    kind: test\n    pass: "*"', /line 4: .*matches every line/],
    ['runners:\n  - command: a\n    kind: test\n    pass: \\d+ ok', /line 4: .*\{n\} for a number/],
  ])('a mistake names its line and fix (%#)', (text, message) => expect(load(text)).rejects.toThrow(message));
});
