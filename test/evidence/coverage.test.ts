// Coverage for runners that are not installed where the tests run, from their recorded output.
import { describe, expect, test } from 'vitest';
import { assessCoverage } from '../../src/evidence/coverage/assess.ts';
import { addToLayout, createLayout } from '../../src/evidence/coverage/projects.ts';
import { NO_WORK } from '../../src/evidence/state.ts';
import { evidence } from './shell-support.ts';

function assess(files, changed, command, output) {
  const layout = createLayout((path) => files[path] ?? '');
  for (const path of Object.keys(files)) addToLayout(layout, path);
  if (files['Cargo.toml']) layout.tests.set('rust', [...(layout.tests.get('rust') ?? []), 'Cargo.toml']);
  const passes = evidence(command, output)
    .filter(({ result }) => result === 'pass')
    .map((check) => ({ check, selections: check.tests ? [check.tests] : [] }));
  return assessCoverage({ state: NO_WORK, changed: [changed], layout, passes }).level;
}

test.each(['test/lib/cart.js', 'spec/cart.js', 'src/cart.tests.js'])('a run that leaves out %s is partial', (path) => {
  const files = { 'package.json': '{}', 'src/cart.js': '', 'test/tax.js': "it('adds tax')", [path]: "it('adds up')" };
  const output = '\n  ✔ adds tax\n\n  1 passing (4ms)\n';
  expect(assess(files, 'src/cart.js', 'npx mocha test/tax.js', output)).toBe('partial');
  expect(assess(files, 'src/cart.js', `npx mocha test/tax.js ${path}`, output)).toBe('full');
});

describe('a command before the tests', () => {
  const GO = { 'go.mod': '', 'cart/cart.go': '', 'cart/cart_test.go': '' };
  test.each([
    ['gofmt -l .', 'full'],
    ['go mod tidy', 'full'],
    ['go clean -testcache', 'full'],
    ['grep -n return cart/cart.go', 'full'],
    ['cat cart/cart.go old.log', 'none'],
    ['go run ./report', 'none'],
  ])('%s, then a piped run, gives %s', (before, level) => {
    const output = 'ok  \texample.com/shop/cart\t0.013s\n';
    expect(assess(GO, 'cart/cart.go', `${before} && go test ./... 2>&1 | tail -20`, output)).toBe(level);
  });

  const C = { Makefile: '', 'src/cart.c': '', 'tests/test_cart.c': '' };
  test.each([
    ['make clean', 'full'],
    ['cmake -S . -B build', 'full'],
    ['make clean report', 'partial'],
  ])("%s, then the project's own harness, gives %s", (before, level) => {
    expect(assess(C, 'src/cart.c', `${before} && make test`, './build/test_cart\n2 tests passed\n')).toBe(level);
  });
});

describe('tests that are chosen by a source file or a pattern', () => {
  const JEST = {
    'package.json': '{}',
    'src/cart.js': '',
    'src/tax.js': '',
    'src/cart.test.js': "require('./cart');\ntest('adds', () => {});",
    'src/tax.test.js': "test('starts the program', () => {});",
  };
  test.each([
    ['src/cart.js', '--findRelatedTests src/cart.js', 'full'],
    ['src/cart.js', '--testPathPatterns=cart', 'full'],
    ['src/cart.js', "--testPathPattern 'tax|cart'", 'full'],
    ['src/cart.js', '--testPathPatterns=tax', 'partial'],
    ['src/cart.js', '--testPathPatterns=123', 'partial'],
    ['src/cart.js', "--testPathPatterns='^(?!.*cart)'", 'partial'],
    ['src/cart.js', '--findRelatedTests src/tax.js', 'partial'],
    ['src/cart.js', '--findRelatedTests src/cart.js -t adds', 'partial'],
    ['src/cart.js', 'src/cart.js src/tax.test.js', 'partial'],
    ['src/tax.js', '--findRelatedTests src/cart.js src/tax.js', 'partial'],
  ])('%s after jest %s is %s', (changed, args, level) => {
    const output = 'Test Suites: 1 passed, 1 total\nTests:       1 passed, 1 total\n';
    expect(assess(JEST, changed, `npx jest ${args}`, output)).toBe(level);
  });

  const TESTED = '#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() {}\n}\n';
  const CRATE = {
    'Cargo.toml': '[package]\n',
    'src/lib.rs': `pub mod cart;\nmod bare;\nmod tax;\n${TESTED}`,
    'src/main.rs': 'mod cli;\n',
    'src/cart.rs': TESTED,
    'src/cli.rs': TESTED,
    'src/tax.rs': TESTED,
    'src/bare.rs': '',
    'tests/tax.rs': '#[test]\nfn rounds() {}\n',
  };
  test.each([
    ['src/cart.rs', 'cart', 'full'],
    ['src/cart.rs', '--lib cart::tests', 'full'],
    ['src/lib.rs', '--lib', 'full'],
    ['src/cli.rs', 'cli::', 'full'],
    ['src/cart.rs', 'cart::tests::adds', 'partial'],
    ['src/cart.rs', 'tax', 'partial'],
    ['src/cart.rs', '--doc', 'partial'],
    ['src/cart.rs', 'cart -- --skip adds', 'partial'],
    ['src/cli.rs', '--lib', 'partial'],
    ['src/bare.rs', '--lib', 'partial'],
    ['src/tax.rs', '--lib', 'partial'],
    ['tests/tax.rs', 'tests', 'partial'],
  ])('%s after cargo test %s is %s', (changed, args, level) => {
    const output = 'test result: ok. 1 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.00s\n';
    expect(assess(CRATE, changed, `cargo test ${args}`, output)).toBe(level);
  });
});
