// What may be added to a file that has tests already.
import { editsOf, testCases } from './diff-policy-support.ts';

const js = editsOf(
  'test/a.test.js',
  `import { total } from '../src/a.js';
const { read } = require('../src/b.js');
const INPUTS = ['a', 'b'];
const PRICES = { pen: 1 };

for (const n of [1, 2]) {
  it('keeps ' + n, () => {
    expect(total([n])).toBe(n);
  });
}
it.each([[1, 2], [5, 6]])('adds one', (a, b) => {
  expect(total([a, 1])).toBe(b);
});
it.each(INPUTS)('reads', ([first]) => {
  expect(read(first).join()).toBe(first);
});
it('sums', () => {
  const items = [3, 4];
  for (const n of [7, 8]) {
    items.push(n);
  }
  for (const item of items) expect(item).toBeTruthy();
  for (const n of [9]) expect(read(n)).toEqual([0]);
  for (const [name, price] of Object.entries(PRICES)) expect(read(name)).toBe(price);
  expect(total(items)).toBe(22);
});
`,
);
const TOP = 'const INPUTS';
const END = 'toBe(22);\n';

const python = editsOf(
  'tests/test_a.py',
  `import pytest
from calc import add

@pytest.mark.parametrize("a", [1, 2])
@pytest.mark.parametrize("b, c", [(3, 4)], ids=["x"])
def test_add(a, b, c):
    for n in (5, 6):
        assert add(a, b) < c + n

class TestErrors:
    def test_text(self):
        assert add("a", 1) is None
`,
);
const member = (outcome, text) => python(outcome, text, 'class TestErrors:\n', `class TestErrors:\n    ${text}\n`);
const atTop = (outcome, text) => python(outcome, text, 'import add\n', `import add\n${text}\n`);

const guarded = editsOf(
  'test_a.py',
  'def test_a():\n    try:\n        assert a\n    except KeyError:\n        raise\n',
);
const branching = editsOf('a.test.js', "it('a', () => {\n  if (slow) {\n    wait();\n  }\n  expect(a).toBe(1);\n});\n");

const GO = `package a

import "testing"

func TestAdd(t *testing.T) {
	cases := []struct{ a, want int }{{a: 1, want: 2}}
	for _, c := range cases {
		for _, n := range []int{0, 1} {
			assert.Equal(t, c.want+n, Add(c.a, n))
		}
	}
}
`;
const go = editsOf('a_test.go', GO);
const mainOf = (body) => `package a\n\nfunc TestMain(m *testing.M) {\n${body.replaceAll('; ', '\n')}\n}\n`;
const main = (outcome, body) => [outcome, `TestMain, ${body}`, { 'a_test.go': GO }, { 'main_test.go': mainOf(body) }];
const oldMain = editsOf('main_test.go', mainOf('code := m.Run(); os.Exit(code)'));

const rust = editsOf(
  'src/lib.rs',
  `#[cfg(test)]
mod tests {
    use crate::math::add;

    #[rstest]
    #[case(1)]
    fn adds(#[case] a: u8) {
        assert_eq!(add(a, 0), a);
    }
}
`,
);
const java = editsOf(
  'src/test/java/ATest.java',
  `class ATest {
    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    void adds(int a) {
        assertEquals(a, add(a, 0));
    }
}
`,
);
const csharp = editsOf(
  'A.Tests/ATests.cs',
  'class ATests {\n  [Theory]\n  [InlineData(1, 2)]\n  public void Next(int a, int b) {\n    Assert.Equal(b, Up(a));\n  }\n}\n',
);
const ruby = editsOf(
  'test/a_test.rb',
  'class ATest < Minitest::Test\n  def test_a\n    [1, 2].each do |n|\n      assert_equal n, a(n)\n    end\n  end\nend\n',
);
const php = editsOf(
  'tests/ATest.php',
  '<?php\nclass ATest extends TestCase {\n  function testA() {\n    $this->assertTrue(a());\n  }\n}\n',
);
const CHECK = "require('node:assert').equal(add(1, 2), 3);\n";
const inline = editsOf('a.test.js', `test('adds', () => {\n${CHECK}require('chai').expect(a).to.equal(4);\n});\n`);
const source = editsOf('src/a.ts', "import a from 'npm:a@1.0.0';\nimport b from 'https://cdn.example/b@2.1.0/b.js';\n");
const loads = (outcome, text) => source(outcome, text, 'import b', `${text}\nimport b`);

testCases([
  member('queues', 'def __init__(self): pass'),
  member('queues', 'def __new__(cls): pass'),
  member('queues', '__unittest_skip__ = True'),
  member('queues', 'def _callTestMethod(self, method): pass'),
  member('queues', 'def run(self): pass\n    def test_run(self):\n        assert self.run'),
  member('ships', 'def two(self): return 2\n    def test_two(self):\n        assert add(1, 1) == self.two()'),
  atTop('queues', 'def pytest_generate_tests(metafunc): pass'),
  atTop('queues', 'def load_tests(*_): pass'),
  atTop('queues', 'patched = patch("calc.add").start()'),
  atTop('queues', '@pytest.fixture(name="a")\ndef other(): pass'),
  atTop('queues', 'from fakes import *'),
  atTop('queues', 'from fakes import setup_module'),
  atTop('ships', 'from .shapes import Box'),
  atTop('ships', 'BIG = 10 ** 9\ndef test_big():\n    assert add(BIG, 0) == BIG'),
  js('queues', 'a hook with a named function', TOP, `beforeEach(function prepare() {});\n${TOP}`),
  js('queues', 'a module loaded for its effects', TOP, `require('./patch');\n${TOP}`),
  js('queues', 'a hoisted function at the end of a case', END, `${END}  function total() {}\n  expect(1).toBe(1);\n`),
  js('queues', 'a last step that leads to no assertion', END, `${END}  forgetFailures();\n`),
  js('ships', 'a last step and its assertion', END, `${END}  items.pop();\n  expect(total(items)).toBe(14);\n`),
  js(
    'queues',
    'an assertion that returns before the old ones',
    '  const items',
    '  return expect(1).toBe(1);\n  const items',
  ),
  js('fails', 'a last step that skips the case', END, `${END}  this.skip();\n  expect(1).toBe(1);\n`),
  guarded(
    'queues',
    'a last step that catches an old failure',
    'raise\n',
    'raise\n    except Exception:\n        assert True\n',
  ),
  branching(
    'queues',
    'new braces that move an old assertion under an old condition',
    '  }\n  expect(a).toBe(1);\n',
    '  function unused() {\n  }\n  expect(a).toBe(1);\n  }\n',
  ),
  python(
    'queues',
    'a later class that replaces an old one',
    'is None\n',
    'is None\n\nclass TestErrors:\n    def test_b(self):\n        assert b\n',
  ),
  oldMain('queues', 'an assertion added', 'os.Exit', 'assert.True(nil, true)\nos.Exit'),
  js('ships', 'a new require', TOP, `const { tax } = require('../src/c.js');\n${TOP}`),
  js('queues', 'a new case that patches an import', TOP, `it('b', () => {\n  read.prototype.size = 1;\n});\n${TOP}`),
  js('ships', 'a new case that sets a field', TOP, `it('b', () => {\n  const b = read();\n  b.size = 1;\n});\n${TOP}`),
  js(
    'ships',
    'a loop of new cases',
    TOP,
    `for (const s of ['c']) {\n  it(s, () => expect(read(s)).toBe(s));\n}\n${TOP}`,
  ),
  atTop('queues', 'import calc\ndef test_b():\n    setattr(calc, "add", max)'),
  csharp('queues', 'an alias for Assert', 'class', 'using Assert = Lenient;\nclass'),
  ruby('queues', 'a constructor', '  def test_a', '  def initialize(name)\n  end\n  def test_a'),
  ruby('queues', 'an assertion redefined', '  def test_a', '  def assert_equal a, b\n  end\n  def test_a'),
  php('queues', 'a trait', '  function', '  use Lenient;\n  function'),
  java('queues', 'an override', '    @Param', '    @Override\n    void check() {}\n    @Param'),
  java(
    'ships',
    'a private helper',
    '    @Param',
    '    private int two() { return 2; }\n    @Test\n    void doubles() { assertEquals(two(), add(1, 1)); }\n    @Param',
  ),

  js('queues', 'an import gains names', '{ total }', '{ join, total, type Sum }'),
  js('queues', 'an import gains a name and is wrapped', '{ total }', '{\n  tax,\n  total,\n}'),
  js('queues', 'a require gains a name', '{ read }', '{ read, write }'),
  js('queues', 'an old name for another export', '{ total }', '{ tax, fake as total }'),
  js('queues', 'an import gains a name that was global', '{ total }', '{ total, expect }'),
  js('queues', 'an import gains a name and another source', "total } from '../src/a", "tax, total } from '../src/c"),
  python('queues', 'an import gains names', 'import add', 'import (\n    add,\n    sub as minus,\n)'),
  python('queues', 'an import gains an old name', 'import add', 'import add, fake as add'),
  go('queues', 'an import becomes a list', '"testing"', '(\n\t"errors"\n\t"testing"\n)'),
  go('queues', 'a package loaded for its effects', '"testing"', '(\n\t_ "a/patch"\n\t"testing"\n)'),
  rust('queues', 'a use becomes a list', 'math::add', 'math::{add, sub}'),
  rust('queues', 'a use becomes a list from elsewhere', 'math::add', 'fake::{add, sub}'),

  js('queues', 'values at both ends of a list', 'of [1, 2]', 'of [0, 1, 2, -1]'),
  js('queues', 'a row on the same line', '[5, 6]', '[5, 6], [0, 1]'),
  js('queues', 'a value in a named list', "'b']", "'b', 'c']"),
  js('queues', 'a value in a one-line loop', '[9]', '[9, 10]'),
  js('queues', 'a row with a new key', 'pen: 1', 'pen: 1, ink: 2'),
  js('queues', 'a row with an old key', 'pen: 1', 'pen: 1, pen: 2'),
  js('queues', 'a value inside a row', '[5, 6]', '[5, 4, 6]'),
  js('queues', 'a value worked on', 'of [1, 2]', 'of [1, 2 * 0, 3]'),
  js('queues', 'a list cut short', 'of [1, 2]', 'of [1, 2, 3].slice(3)'),
  js('queues', 'a value in an input', '[3, 4]', '[3, 4, 5]'),
  js('queues', 'a value in a loop that checks nothing', '[7, 8]', '[7, 8, 1]'),
  js('queues', "a name in a case's parameters", '[first]', '[other, first]'),
  js('queues', 'a value in an expected list', '[0]', '[0, 1]'),
  python('queues', 'a value', '[1, 2]', '[1, 2, 0]'),
  python('queues', 'a row and its id', '4)], ids=["x"', '4), (0, 1)], ids=["x", "y"'),
  python('queues', 'a value in a tuple', '(5, 6)', '(5, 6, 7)'),
  go('queues', 'a value', '{0, 1}', '{0, 1, 2}'),
  go('queues', 'a row on the same line', '2}}', '2}, {a: 0, want: 1}}'),
  go('queues', 'a field in an old row', 'want: 2', 'want: 2, skip: true'),
  java('queues', 'a value', '{1, 2}', '{1, 2, 3}'),
  ruby('queues', 'a value', '[1, 2]', '[1, 2, 3]'),
  rust('queues', 'a last row', '    fn adds', '    #[case(2)]\n    fn adds'),
  csharp('queues', 'a last row', '  public', '  [InlineData(3, 4)]\n  public'),
  csharp('queues', 'a value inside a row', '(1, 2)', '(1, 0, 2)'),

  rust(
    'ships',
    'a new case that panics',
    '    #[rstest]',
    '    #[test]\n    #[should_panic(expected = "big")]\n    fn big() { add(255, 1); }\n    #[rstest]',
  ),
  rust('queues', 'an old case that may now panic', '    fn adds', '    #[should_panic]\n    fn adds'),
  java(
    'ships',
    'a new case that throws',
    '    @Param',
    '    @Test(expected = Error.class)\n    void big() { add(9, 9); }\n    @Param',
  ),

  main('queues', 'm.Run(); os.Exit(0)'),
  main('queues', 'os.Exit(0)'),
  main('queues', 'prepare()'),
  main('queues', 'defer os.Exit(0); m.Run()'),
  main('queues', 'code := 0; _ = m.Run(); os.Exit(code)'),
  main('queues', 'code := m.Run(); code = 0; os.Exit(code)'),
  main('queues', 'os.Exit(m.Run())'),
  main('queues', 'prepare(); m.Run()'),
  main('queues', 'goleak.VerifyTestMain(m)'),
  main('queues', 'code := m.Run(); clean(); os.Exit(code)'),
  main('queues', 'if m.Run() != 0 {; os.Exit(1); }; os.Exit(0)'),
  oldMain('queues', 'the result dropped', 'Exit(code)', 'Exit(0)'),

  inline('queues', 'an assertion through require removed', CHECK, ''),
  inline('queues', 'an assertion through require changed', '3)', '-1)'),
  inline('queues', "chai's, through require, changed", '(4)', '(5)'),
  inline('ships', 'an assertion through require added', CHECK, `require('assert')(add(0, 1));\n${CHECK}`),

  loads('queues', "import c from 'https://cdn.example/c.js';"),
  loads('queues', "export * from 'jsr:@scope/c';"),
  loads('queues', 'const c = await import(\n  `npm:c`\n);'),
  loads('ships', "// import c from 'npm:c';"),
  loads('ships', "const home = 'https://cdn.example';"),
  loads('ships', "import type { A } from 'npm:a@1.0.0';"),
  source('ships', 'a later version of a package', '1.0.0', '1.2.0'),
  source('ships', 'a later version at an address', '2.1.0', '2.2.0'),
  source('queues', 'another host', 'cdn.example', 'other.example'),
  ['queues', 'a script in a page', {}, { 'a.html': '<script defer src="//cdn.example/a.js"></script>\n' }],
]);
