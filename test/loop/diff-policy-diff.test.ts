import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { isSurelyTestFile } from '../../src/loop/diff-policy/test-changes/files.ts';
import { repository } from './diff-policy-support.ts';

const { inspectChange } = repository();
const own = repository();
const lines = (count, ending = '\n') => Array.from({ length: count }, (_, index) => `line ${index}${ending}`).join('');
const TEST = "test('a', () => {\n  assert.equal(a(), 1);\n});\n";

test('400 changed lines pass, and 401 do not', async () => {
  const before = { 'a.txt': lines(100) };
  expect(await inspectChange(before, { 'a.txt': '', 'b.txt': 'b\n'.repeat(300) })).toEqual({
    files: ['a.txt', 'b.txt'],
    changedLines: 400,
    violations: [],
    reviewReasons: [],
  });
  const { reviewReasons } = await inspectChange(before, { 'a.txt': '', 'b.txt': 'b\n'.repeat(301) });
  expect(reviewReasons).toEqual(['it changes 401 lines, and the limit is 400']);
});

test.each([
  ['a NUL', `\0${lines(401)}`],
  ['CRLF', lines(401, '\r\n')],
  ['CR alone', lines(401, '\r')],
  ["a diff's own headers", '++ b/a\ndiff --git a/a b/a\n@@ -1 +1 @@\n-- a\n'.repeat(100).concat('last')],
])('lines are counted in a file with %s', async (_, text) => {
  expect((await inspectChange({}, { 'a.js': text })).changedLines).toBe(401);
});

test('attributes and replacement objects hide nothing, and no diff program runs', async () => {
  const [base, work] = own.commit({ 'a.js': 'a\n', 'b.js': 'b\n' }, { 'a.js': lines(200), 'b.js': lines(199) });
  writeFileSync(join(own.root, '.gitattributes'), 'a.js -diff\nb.js diff=own\n');
  for (const key of ['diff.own.textconv', 'diff.own.command', 'diff.external'])
    own.git(['config', key, 'touch ran; true']);
  own.git(['replace', work, base]);
  expect((await own.inspect([base, work])).changedLines).toBe(401);
  expect(existsSync(join(own.root, 'ran'))).toBe(false);
});

test('a rename gives both names, and only its changed lines', async () => {
  const found = await inspectChange({ 'a.txt': lines(500) }, { 'a.txt': null, 'b.txt': lines(501) });
  expect(found).toEqual({ files: ['a.txt', 'b.txt'], changedLines: 1, violations: [], reviewReasons: [] });
});

test('odd names come whole, and each sentence stays on one line', async () => {
  const names = ['-x é "q" *.test.js', 'test/a\nb.test.js'];
  const found = await inspectChange(
    Object.fromEntries(names.map((name) => [name, TEST])),
    Object.fromEntries(names.map((name) => [name, null])),
  );
  expect(found.files).toEqual(names);
  expect(found.violations).toEqual([
    'it deletes the test file -x é "q" *.test.js',
    'it deletes the test file test/a\\u{a}b.test.js',
  ]);
});

test('links, submodules and binary files need review, and a mode is not', async () => {
  const found = await inspectChange(
    { a: 'a\n', lib: { mode: '160000', text: '1'.repeat(40) }, run: 'run\n' },
    {
      a: { mode: '120000', text: 'run' },
      'b.bin': '\0',
      lib: { mode: '160000', text: '2'.repeat(40) },
      run: { mode: '100755', text: 'run\n' },
    },
  );
  expect(found).toEqual({
    files: ['a', 'b.bin', 'lib', 'run'],
    changedLines: 5,
    violations: [],
    reviewReasons: [
      'it changes the symbolic link a',
      'it changes the binary file b.bin',
      'it changes the submodule lib',
    ],
  });
});

test.each([
  ['big.txt is over 4 MB', { 'big.txt': 'x'.repeat(4 * 1024 * 1024 + 1) }],
  [
    'it changes 1002 files, and the limit is 1000',
    Object.fromEntries(Array.from({ length: 1001 }, (_, index) => [`f${index}`, ''])),
  ],
  ['a file with tests has over 200000 tokens', { 'a.test.js': 'a;'.repeat(110_000) }],
  ['a test has blocks over 100 deep', { 'a.test.js': 'if (a) {'.repeat(200) }],
])('past a limit the work needs review, and a change to the gate is still found: %s', async (why, changes) => {
  const { reviewReasons, violations } = await inspectChange({}, { ...changes, '.tiergate/loop.yaml': 'gate: []\n' });
  expect(reviewReasons).toEqual([`it is too large to inspect: ${why}`]);
  expect(violations).toHaveLength(1);
});

test('a password in an address stays out of the sentence', async () => {
  const { reviewReasons } = await inspectChange(
    {},
    { 'requirements.txt': '-i https://me:hunter2@index.example/simple\n' },
  );
  expect(reviewReasons).toEqual([
    'it adds a dependency, or changes where one comes from, in requirements.txt (-i https://index.example/simple)',
  ]);
});

test('test files are told from helpers, fixtures and the product', () => {
  const tests = [
    'a.spec.tsx',
    'test/a.js',
    'pkg/test_a.py',
    'a_test.go',
    'tests/a.rs',
    'src/test/java/ATest.java',
    'a.bats',
  ];
  const others = [
    'src/contest.js',
    'src/Latest.php',
    'test/helpers/a.js',
    'tests/conftest.py',
    'testdata/a_test.go',
    'test/a.json',
    'src/OpenApiSpec.ts',
    'e2e/login-page.ts',
    'test/lib/a.js',
    '.old/a.test.js',
  ];
  expect([...tests, ...others].filter(isSurelyTestFile)).toEqual(tests);
});
