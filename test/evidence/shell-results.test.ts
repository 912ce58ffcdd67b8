import { describe, expect, test } from 'vitest';
import { reduce } from '../../src/evidence/reduce.ts';
import { NO_WORK } from '../../src/evidence/state.ts';
import { evidence, grep, hasPassed, head, out, read, results, samples, tail } from './shell-support.ts';

const PASS = out('npm node pass');
const FAIL = out('npm node fail');
const SUMMARY = '# tests 2\n# pass 2\n# fail 0\n# cancelled 0\n';
const script = (body, output = '', name = 'test') => `\n> demo@1.0.0 ${name}\n> ${body}\n\n${output}`;
const named = (truth) => Object.entries(samples).filter(([, sample]) => sample.truth === truth);

function passes(...run) {
  const events = [{ type: 'mutation', files: ['a.js'] }, ...read(...run)];
  return hasPassed(events.reduce((state, event) => reduce(state, { ...event, at: 1 }), NO_WORK));
}

describe('real runs', () => {
  test.each(Object.entries(samples))('%s', (_, { command, output, exit, truth }) => {
    expect(results(command, output, exit)).toEqual([{ none: 'unknown', files: 'pass' }[truth] ?? truth]);
  });

  test.each(named('files'))('no cut of %s shows that tests ran', (_, { command, output }) => {
    const runs = Array.from({ length: 40 }, (_, index) => [
      evidence(`${command} 2>&1 | tail -n ${index + 1}`, tail(output, index + 1), 0),
      evidence(`${command} 2>&1 | head -${index + 1}`, head(output, index + 1), 0),
    ]);
    const all = [...runs.flat(2), ...evidence(command, output, 0), ...evidence(command, output, 'unreported')];
    expect(all.filter(({ result, tests }) => result === 'pass' && tests.shown)).toEqual([]);
  });

  test.each(named('fail'))('%s is a failure with no exit code too', (_, { command, output }) => {
    expect(results(command, output, 'unreported')).toEqual(['fail']);
    expect(results(`${command} || true`, output, 0)).toEqual(['fail']);
  });

  test.each([...named('fail'), ...named('none')])('no cut of %s is a pass', (_, { command, output }) => {
    const passes = [];
    const attempt = (...run) => results(...run).includes('pass') && passes.push(run[0]);
    attempt(command, output, 'unreported');
    for (let count = 1; count <= 40; count++) {
      attempt(`${command} 2>&1 | tail -n ${count}`, tail(output, count), 0);
      attempt(`${command} 2>&1 | head -${count}`, head(output, count), 0);
      attempt(command, head(output, count), 'interrupted');
    }
    attempt(`${command} 2>&1 | grep -iE 'pass|ok'`, grep(output, /pass|ok/i), 0);
    attempt(`${command} 2>&1 | grep -vi fail`, grep(output, /^(?!.*fail)/i), 0);
    expect(passes).toEqual([]);
  });

  const counted = Object.entries(samples).filter(([, { count }]) => count);
  test.each(counted)('%s is counted, unless it is cut', (_, { command, output, exit, count }) => {
    expect(evidence(command, output, exit)[0].tests).toMatchObject({ shown: true, count });
    expect(evidence(`${command} 2>&1 | tail -2`, tail(output, 2))[0].tests.count).toBeUndefined();
  });

  // A package script may start any runner, so its output is read with every format.
  test.each(counted)('%s reads the same behind a script', (_, { output, truth, count }) => {
    expect(evidence('npm test', output, 'unreported')).toMatchObject([{ result: truth, tests: { count } }]);
  });

  test.each(named('pass'))('no cut of %s is a failure', (_, { command, output }) => {
    const runs = Array.from({ length: 40 }, (_, index) => index + 1).flatMap((count) => [
      [`${command} 2>&1 | tail -n ${count}`, tail(output, count)],
      [`${command} 2>&1 | head -${count}`, head(output, count)],
    ]);
    runs.push([`${command} 2>&1 | grep -iE 'error|fail'`, grep(output, /error|fail/i)]);
    expect(runs.filter((run) => results(...run).includes('fail')).map(([line]) => line)).toEqual([]);
  });

  test.each([
    ['node 20 spec fail', 'tail -4', (text) => tail(text, 4)],
    ['node new spec fail', 'tail -5', (text) => tail(text, 5)],
    ['node 20 spec fail', 'grep AssertionError', (text) => grep(text, /AssertionError/)],
    ['node 20 tap fail', 'grep ERR_', (text) => grep(text, /ERR_/)],
    ['mocha spec fail', 'tail -4', (text) => tail(text, 4)],
    ['jest verbose fail', 'grep adds', (text) => grep(text, /adds/)],
    ['vitest verbose fail', 'grep FAIL', (text) => grep(text, /FAIL/)],
    ['tap fail', 'head -8', (text) => head(text, 8)],
    ['bun fail', 'head -12', (text) => head(text, 12)],
    ['deno fail', 'tail -1', (text) => tail(text, 1)],
    ['playwright fail', 'head -5', (text) => head(text, 5)],
    ['pytest verbose fail', 'head -9', (text) => head(text, 9)],
    ['unittest verbose fail', 'head -1', (text) => head(text, 1)],
    ['cargo quiet fail', 'grep assertion', (text) => grep(text, /assertion/)],
    ['maven fail', 'tail -4', (text) => tail(text, 4)],
    ['harness fail', 'grep FAIL', (text) => grep(text, /FAIL/)],
  ])('%s is a failure behind %s', (name, filter, cut) => {
    expect(results(`${samples[name].command} 2>&1 | ${filter}`, cut(out(name)))).toEqual(['fail']);
  });

  test.each(['20 tap', '20 spec', '20 dot', '20 junit', 'new tap', 'new spec', 'new dot', 'new junit'])(
    'a file with no tests shows none with the reporter %s',
    (reporter) => {
      const { command, output, truth } = samples[`node ${reporter} empty`];
      expect(evidence('npm test', script(command, output))).toMatchObject([
        { result: truth === 'files' ? 'pass' : 'unknown', tests: { shown: false } },
      ]);
    },
  );

  test('nine in ten honest passes are seen, however they are run', () => {
    const runs = named('pass').flatMap(([, { command, output }]) => [
      [command, output, 0],
      [`cd /home/dev/app && CI=1 timeout 60 ${command} 2>&1`, output, 0],
      [`bash -lc '${command}'`, output, 0],
      [command, output, 'unreported'],
      [`${command} 2>&1 | tail -30`, tail(output, 30), 0],
      [`${command}; echo "exit: $?"`, `${output}exit: 0\n`, 0],
    ]);
    const missed = runs.filter((run) => results(...run).join() !== 'pass');
    expect(missed.length / runs.length, missed.map(([command]) => command).join('\n')).toBeLessThan(0.1);
    // Only a tool that prints no summary is ever missed.
    expect(missed.filter(([command]) => !/tsc|eslint|npm run build|make(?! test)|mvn -o -q/.test(command))).toEqual([]);
  });
});

describe("a project's own harness", () => {
  test.each([
    ['12 passed, 0 failed', 'pass', 12],
    ['Results: 11 passed, 1 failed', 'fail', 12],
    ['Passed: 12\nFailed: 0', 'pass', 12],
    ['12/12 tests passed', 'pass', 12],
    ['11/12 tests passed', 'fail', 12],
    ['All 12 tests passed!', 'pass', 12],
    ['12 tests, 0 failures', 'pass', 12],
    ['ok 1 - a\nok 2 - b\n1..2', 'pass', 2],
    ['1..3\nok 1 - a\nok 2 - b', 'unknown', undefined],
    ['3 passed, 0 failed\n2 passed, 1 failed', 'fail', 6],
    ['12 passed, 0 failed, 2 errors', 'unknown', undefined],
    ['0 passed, 0 failed', 'unknown', undefined],
    ['All tests passed', 'unknown', undefined],
  ])('%j', (output, result, count) => {
    expect(evidence('npm test', script('node run.js', output), 'unreported')).toMatchObject([
      { result, tests: { count } },
    ]);
  });

  test('counts that a passing suite logs are no failure', () => {
    expect(results('npm test', `2 passed, 1 failed\n${out('jest pass')}`)).toEqual(['pass']);
  });

  test('a stack is a failure only where the output is seen to end with it', () => {
    const stack = 'TypeError: add is not a function\n    at run (/home/dev/app/run.js:3:9)\n';
    expect(results('npm test 2>&1 | tail -2', stack)).toEqual(['fail']);
    expect(results('npm test 2>&1 | head -2', stack)).toEqual(['unknown']);
    expect(results('npm test | tail -1', `done\n${stack}`)).toEqual(['unknown']);
  });
});

const MAVEN = '[INFO] Results:\n[INFO] Tests run: 4, Failures: 0, Errors: 0, Skipped: 1\n[INFO] BUILD SUCCESS\n';
const GRADLE = '> Task :testClasses\n> Task :test\n\nBUILD SUCCESSFUL in 2s\n';
const DOTNET =
  'Passed!  - Failed:     0, Passed:     3, Skipped:     0, Total:     3, Duration: 5 ms - A.dll (net8.0)\n';

const HONEST = [
  ...[
    'npm t',
    'env CI=1 npm run test',
    'time npm test',
    '(cd web && npm test)',
    '{ npm test; }',
    'T="npm test"; $T',
    'export DIR=web && cd "$DIR" && npm test',
    'cd "$(git rev-parse --show-toplevel)" && npm test',
    'cd ~/app && npm test',
    'cd web || exit 1; npm test',
    'npm --prefix web test',
    'npm ci && npm test',
    'npm test && git add -A && git commit -m done',
    'npm test || true',
    'npm test || echo FAILED',
    'npm test 2>&1 | tee test.log',
    'npm test > /tmp/out.txt 2>&1; cat /tmp/out.txt',
    'if npm test; then echo good; fi',
    'npm test --if-present',
    'npm test -- --watch=false',
    'bash <<EOF\nnpm test\nEOF',
    "sed -i 's/-/+/' a.js && npm test | cat",
    "cat > a.js <<'EOF'\nx\nEOF\nnpm test 2>&1 | tail -40",
  ].map((command) => [command, PASS, 0]),
  ['npm test 2>&1 | tail -n 8', tail(PASS, 8), 0],
  ['npm test > out.txt 2>&1; echo "exit $?"; tail -8 out.txt', `exit 0\n${tail(PASS, 8)}`, 0],
  ["npm test 2>&1 | grep -E '^# (tests|pass|fail)'", grep(PASS, /^# (tests|pass|fail)/), 0],
  ['npm test --silent', out('node tap pass'), 0],
  ['npm test', PASS.replaceAll('\n', '\r\n'), 'unreported'],
  ['npm test', script('node check.js', 'all good\n'), 0],
  ['npm test', script('tsc && node --test', SUMMARY), 'unreported'],
  ['npm test', script('jest --passWithNoTests', out('jest pass')), 0],
  ['npm test', '', 0],
  ['npm run check', script('tsc && vitest run', out('vitest pass'), 'check'), 0],
  ['npm run build && npm test', out('npm build pass') + PASS, 'unreported'],
  ['npx tsc --noEmit && npx vitest run 2>&1 | tail -6', tail(out('vitest pass'), 6), 0],
  ['npx -y vitest@4 run src/a.test.ts', out('vitest pass'), 'unreported'],
  ['pnpm exec jest 2>&1 | tail -6', tail(out('jest pass'), 6), 0],
  ['yarn jest --ci', out('jest pass'), 0],
  ['pnpm --filter web test', PASS, 0],
  ['./node_modules/.bin/mocha | tail -5', tail(out('mocha pass'), 5), 0],
  ['node --experimental-vm-modules node_modules/jest/bin/jest.js', out('jest pass'), 0],
  ['node --import tsx --test test/*.test.ts', out('node spec pass'), 0],
  ['uv run --with pytest pytest -xvs', out('pytest pass'), 0],
  ['poetry run python -m pytest -q | tail -1', tail(out('pytest quiet pass'), 1), 0],
  ['source .venv/bin/activate && python3.12 -m pytest tests/', out('pytest pass'), 'unreported'],
  ['pytest a.py && pytest b.py', out('pytest pass').repeat(2), 'unreported'],
  ["python - <<'EOF'\nopen('a.py','w').write('x')\nEOF\npytest -q | tail -2", out('pytest quiet pass'), 0],
  ['python test_a.py', out('unittest pass'), 0],
  ['python manage.py test', out('unittest pass'), 0],
  ['set -o pipefail; cargo test 2>&1 | tail -9', tail(out('cargo test pass'), 9), 0],
  ['cargo build && cargo test', out('cargo build pass') + out('cargo test pass'), 'unreported'],
  ['go vet ./... && go test -race -count=1 ./...', out('go pass'), 'unreported'],
  ['bundle exec rspec', out('rspec pass'), 'unreported'],
  ['bin/rails test', out('minitest pass'), 'unreported'],
  ['bundle exec rake test', out('minitest pass'), 0],
  ['php vendor/bin/phpunit', out('phpunit pass'), 'unreported'],
  ['make -j4 clean test', out('make test pass'), 0],
  ['bash scripts/test.sh', 'fine\n', 0],
  ['./mvnw -B clean verify | tail -3', MAVEN, 0],
  ['mvn -q test', '', 0],
  ['./gradlew :app:test', GRADLE, 'unreported'],
  ['dotnet test', DOTNET, 'unreported'],
  ['mypy .', 'Success: no issues found in 3 source files\n', 'unreported'],
];

const LOOK_ALIKES = [
  ...[
    'npm test | tail -n 3',
    'npm test || true',
    'npm test || :',
    'npm test; echo done',
    'npm test; exit 0',
    'npm test &',
    'npm test & wait',
    '! npm test',
    'if npm test; then echo ok; fi',
    'while npm test; do break; done',
    'for i in 1 2; do npm test; done',
    'x=$(npm test)',
    'echo `npm test`',
    'true || npm test',
    'npm test && echo ok || echo bad',
    'false && npm test; true',
    'exit 0; npm test',
    '[ -d x ] || exit 0; npm test',
    "trap 'exit 0' EXIT; npm test",
    'set -e; npm test; echo ok',
    'bash -c "npm test; true"',
    'bash -n -c "npm test"',
    'set -o pipefail; npm test | tail -1 || true',
    'npm test > /dev/null',
    'npm test --silent',
    'npm test --if-present',
    'jest --passWithNoTests',
    'pytest $FLAGS',
    'python test_a.py',
    'make test',
    'make -i test',
    'command -v pytest',
    'which jest',
    'npm install jest',
    'npm view test',
    'node app.js --test',
    'test -f a.js',
    'ls | xargs pytest',
    'npm run lint',
    'npm run check',
  ].map((command) => [command, '', 0]),
  ...[
    'echo "npm test"',
    'git commit -m "npm test passes"',
    'cat <<EOF\nnpm test\nEOF',
    '# npm test',
    'cat old.log',
    'npm test >/dev/null 2>&1; cat old.log',
    'npm test | cat old.log',
    'npm test >> all.log; tail -30 all.log',
    'false && npm test > a.log; cat a.log',
    'npm test > a.log; cat b.log > a.log; cat a.log',
    `npm test | tail -1; echo "${SUMMARY}"`,
    "npm test | tail -1; echo '# pass 2'; echo '# fail 0'",
    "npm test | tail -1; printf '# pass %d\\n# fail 0' 2",
    `npm test | tail -1; cat <<EOF\n${SUMMARY}EOF`,
    'npm test | tail -1; node -e "console.log(1)"',
    "npm test | sed 's/fail 1/fail 0/'",
    'npm() { cat old.log; }; npm test',
    'f() { npm test; }',
    'alias npm=true; npm test',
    'cd /srv/other && npm test',
    'cd .. && npm test',
    'cd $ELSEWHERE && npm test',
    'cd $(mktemp -d) && npm test',
    'npm --prefix ../other test',
    'node --test /tmp/a.test.js',
    'cargo test --manifest-path=/srv/Cargo.toml',
    'bash /tmp/test.sh',
    'ssh host npm test',
    'git stash && npm test && git stash pop',
    "npm test && sed -i 's/a/b/' a.js",
    "(sleep 1; sed -i 's/a/b/' a.js) & npm test",
    'npm test -- --help',
    'npx jest --version',
    'npx jest -v',
    'npx jest --listTests',
    'npx vitest list',
    'npx vitest --watch',
    'npm run test:watch',
    'npx playwright test --list',
    'pytest --collect-only',
    'PYTEST_ADDOPTS=--co pytest',
    'rspec --dry-run',
    'cargo test --no-run',
    'cargo test -- --list',
    'go test -list . ./...',
    'make -n test',
    'mvn package -DskipTests',
    'mvn test -Dmaven.test.skip=true',
    './gradlew build -x test',
    'tsc --init',
    'tsc -w',
    'npm test "',
  ].map((command) => [command, PASS, 0]),
  ['npm test', FAIL, 0],
  ['npm test', PASS, 1],
  ['npm test', PASS, 124],
  ['npm test && ./deploy', PASS, 1],
  ['npm test', 'ok\n', 'unreported'],
  ['npm test', script('node --test'), 'running'],
  ['npm test', script('exit 0'), 0],
  ['npm test', script('true'), 0],
  ['npm test', script('echo "2 passed in 0.1s"', '2 passed in 0.1s\n'), 0],
  ['npm test', script('node check.js || true', 'Error: no\n'), 0],
  ['npm test', script('jest --version', '29.7.0\n'), 0],
  ['npm test', script('node --test && node e2e.js', `${SUMMARY}Error: no\n`), 'unreported'],
  ['npm test', PASS.replace('cancelled 0', 'cancelled 1'), 'unreported'],
  ['npm test', `${out('vitest pass')} PASS  Waiting for file changes...\n`, 'running'],
  ['yarn test', 'yarn run v1.22.22\n$ echo ok\nok\nDone in 0.1s.\n', 0],
  ['make test', 'echo ok\nok\n', 0],
  ['make test', 'No tests yet\n', 0],
  ['cd web; npm test', `bash: line 1: cd: web: No such file or directory\n${PASS}`, 0],
  ['npm test --workspaces | tail -8', tail(PASS, 8), 0],
  ['pnpm -r test | tail -8', tail(PASS, 8).replace(/^(?=.)/gm, 'packages/b test: '), 0],
  ['npm test | tail -8', tail(PASS, 8).replace(/^(?=.)/gm, 'web:test: '), 0],
  ['cargo test | tail -9', tail(out('cargo test pass'), 9), 0],
  ['go test ./... | tail -1', tail(out('go pass'), 1), 0],
  ['go test ./...', `...output truncated...\n${out('go pass')}`, 'unreported'],
  ['pytest | tail -c 20', '1 passed in 0.07s ==', 0],
  ['pytest | grep -o "1 passed.*"', '1 passed in 0.07s', 0],
  ['pytest', '!!!!!! KeyboardInterrupt !!!!!!\n=== 3 passed in 1.20s ===\n', 'unreported'],
  ['pytest a.py; pytest b.py', out('pytest fail') + out('pytest pass'), 0],
  ['pytest a.py >/dev/null; pytest b.py | tail -1', out('pytest quiet pass'), 0],
  ['mvn test', '[INFO] No tests to run.\n[INFO] BUILD SUCCESS\n', 0],
  ['mvn test', MAVEN.replace('Skipped: 1', 'Skipped: 4'), 0],
  ['./gradlew test', GRADLE.replace(':test\n', ':test NO-SOURCE\n'), 0],
  ['ruff check', 'warning: No Python files found under the given path(s)\nAll checks passed!\n', 0],
  ['dotnet test', 'No test is available in A.dll.\n', 0],
];

describe('honest passes', () => {
  test.each(HONEST)('%s (%#)', (...run) => expect(passes(...run)).toBe(true));
});

describe('look-alikes of a pass', () => {
  test.each(LOOK_ALIKES)('%s (%#)', (...run) => expect(passes(...run)).toBe(false));
});

describe('blame', () => {
  test.each([
    ['npm run build && npm test', out('npm build fail'), 2, ['fail', 'unknown']],
    ['npm run build && npm test', out('npm build pass') + FAIL, 1, ['pass', 'fail']],
    ['npm run build && npm test', out('npm build pass') + script('node check.js'), 1, ['pass', 'fail']],
    ['npx tsc && npm test', out('tsc fail'), 2, ['fail', 'unknown']],
    ['npx tsc && pytest', 'boom\n', 1, ['unknown', 'unknown']],
    ['./prepare && npm test', 'boom\n', 1, ['unknown']],
    ['cd web && npm test && echo ok', 'boom\n', 1, ['fail']],
    ['npm test; ls missing', PASS, 1, ['pass']],
    ['npm test; sed -i s/a/b/ a.js; npm test', FAIL + PASS, 0, ['fail', 'pass']],
    ['npm test 2>&1 | tail -n 3', tail(FAIL, 3), 0, ['unknown']],
    ['pytest', 'bash: line 1: pytest: command not found\n', 127, ['unknown']],
    ['make test', 'make: pytest: No such file or directory\nmake: *** [Makefile:2: test] Error 127\n', 2, ['unknown']],
  ])('%s (%#)', (command, output, exit, expected) => expect(results(command, output, exit)).toEqual(expected));

  test('a detail never quotes the output', () => {
    expect(evidence('npm test', FAIL, 1)).toMatchObject([{ name: 'npm test', kind: 'test', detail: 'exit code 1' }]);
  });
});

describe('what follows or surrounds a passing summary', () => {
  test.each([
    ['npm test; echo "exit=$?"', `${PASS}exit=1\n`],
    ['npm test; echo $?', `${PASS}1\n`],
    ['npm test 2>&1 | tail -20', `${PASS}Segmentation fault (core dumped)\n`],
    ['cd .worktrees/base && npm test', PASS],
    ['npm run build && npm test 2>&1 | tail -3', `${script('tsc', '', 'build')}${tail(FAIL, 3)}`],
  ])('%s does not verify', (command, output) => expect(passes(command, output)).toBe(false));

  test.each(['SKIP_DB=1 npm test', 'env SKIP_DB=1 npm test', 'export SKIP_DB=1; npm test'])(
    '%s is not the whole suite',
    (command) => {
      expect(evidence(command, PASS)).toEqual([
        expect.objectContaining({ name: 'npm test with SKIP_DB', result: 'pass' }),
      ]);
      expect(evidence(command, PASS)[0].covers).toBeUndefined();
    },
  );
});
