import { describe, expect, test } from 'vitest';
import { readTestSelections } from '../../src/evidence/shell/read.ts';
import { evidence, out, runners } from './shell-support.ts';

const select = (command, output = '') => evidence(command, output)[0].tests;
const WHOLE = { targets: [], members: [], filters: [], updatesSnapshots: false };

describe('which tests a command selects', () => {
  test.each([
    'node --import tsx --test --test-reporter spec --test-concurrency=1 --experimental-test-coverage',
    'cross-env NODE_ENV=test c8 --lines 90 --include src -r text node --test',
    'npx jest --config jest.config.js --ci --coverage --maxWorkers 2 --reporters=default --env=node',
    'npx vitest run -c ./vitest.config.ts --pool forks --reporter=dot --coverage.provider v8 --retry 2',
    'nyc mocha --recursive -R dot -t 5000 --require ts-node/register --exit',
    'npx playwright test --workers=2 --reporter=line --trace on',
    'bun test --timeout 9000 --coverage',
    'deno test -A --no-check --parallel',
    'npx ava -v --serial',
    'npx tap --disable-coverage -j 2',
    'npx jasmine --random=false',
    'npm test -- --runInBand --coverage',
    'pytest -ra -vv --strict-markers --cov src --cov-report term-missing -n auto -p no:cacheprovider',
    'pytest --cov --tb=short --color=no',
    "python -W error -m unittest discover -v -p 'test_*.py'",
    'cargo test --all-targets --all-features --locked -- --nocapture --test-threads=1',
    'mvn -B -q -o -T 2 -Dstyle.color=never clean test',
    './gradlew test --no-daemon --console=plain --rerun-tasks',
    'dotnet test --no-build -v q',
    'bundle exec rspec -fd --order rand --require spec_helper',
    'vendor/bin/phpunit -c phpunit.xml.dist --colors=never --testdox',
    'ctest --test-dir build -j 4 --output-on-failure',
    'INSTA_UPDATE=no cargo test',
  ])('%s leaves none out', (command) => expect(select(command)).toMatchObject(WHOLE));

  test.each([
    ['go test -race -count=1 -shuffle=on -timeout 30s ./...', { targets: ['./...'], languages: ['go'] }],
    ['python -m unittest discover -s tests/unit -t .', { targets: ['tests/unit'] }],
    ['npx tape test/*.js', { targets: ['test/*.js'], languages: ['javascript'] }],
    ['dotnet test tests/A.Tests/A.Tests.csproj', { targets: ['tests/A.Tests/'] }],
    ['npm test --workspace @demo/a', { members: ['@demo/a'] }],
    ['mvn -pl core,api -am test', { members: ['core', 'api'] }],
    ['./gradlew :app:test :lib:core:test', { members: ['app', 'lib:core'] }],
    ['cargo test -p core', { members: ['core'] }],
    ['cargo test --workspace', { recursive: true }],
    ['mvn test -Dtest=CalcTest', { filters: ['CalcTest'] }],
  ])('%s', (command, expected) => expect(select(command)).toMatchObject({ ...WHOLE, ...expected }));

  test.each([
    'npx jest --config jest.config.e2e.js',
    'npx jest --onlyChanged',
    'npx vitest run --project unit',
    'npx mocha -f adds',
    'pytest -m "not slow"',
    'pytest --lf',
    'python -m unittest discover -p "test_a*.py"',
    'go test -short ./...',
    './gradlew integrationTest',
    'cross-env SKIP_DB=1 jest',
  ])('%s may leave some out', (command) => expect(select(command).filters).not.toEqual([]));

  test.each([
    'npx jest -u',
    'npx vitest run --update',
    'npm test -- -u',
    'node --test --test-update-snapshots',
    'NODE_OPTIONS=--test-update-snapshots node --test',
    'npx playwright test -u',
    'bun test -u',
    'deno test -A -- --update',
    'npx ava -u',
    'npx tap --snapshot',
    'TAP_SNAPSHOT=1 npx tap',
    'cross-env UPDATE_SNAPSHOT=1 mocha',
    'pytest --snapshot-update',
    'pytest --inline-snapshot=fix',
    'go test ./... -update',
    'UPDATE_SNAPS=true go test ./...',
    'export INSTA_UPDATE=always; cargo test',
    'env UPDATE_EXPECT=1 cargo test',
    'UPDATE_SNAPSHOTS=true rspec',
    'phpunit -d --update-snapshots',
  ])('%s updates snapshots', (command) => expect(select(command).updatesSnapshots).toBe(true));

  test('a test file that is run as a script stands for itself alone', () => {
    expect(select('node test/text.test.js', '3 passed, 0 failed')).toMatchObject({ targets: ['test/text.test.js'] });
    expect(select('node test/run.js', '3 passed, 0 failed')).toMatchObject({ ...WHOLE, task: { name: 'test' } });
  });

  test('a build that is seen to run the tests is a test', () => {
    expect(evidence('mvn package', out('maven pass'))).toMatchObject([{ kind: 'test', tests: { ...WHOLE, count: 3 } }]);
    expect(evidence('gradle build', out('gradle new pass'))).toMatchObject([{ kind: 'test', result: 'pass' }]);
    expect(evidence('mvn package', out('maven empty'))).toMatchObject([{ kind: 'build', result: 'pass' }]);
  });

  test("a package's script is read through its wrappers", () => {
    const script = 'tsc && cross-env CI=1 c8 --all node --import tsx --test "test/**/*.test.ts"';
    expect(readTestSelections(runners, script, 'web')).toMatchObject([
      { ...WHOLE, directory: 'web', targets: ['test/**/*.test.ts'], formats: ['node'] },
    ]);
  });
});
