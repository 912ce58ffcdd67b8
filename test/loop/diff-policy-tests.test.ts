import { editsOf, testCases } from './diff-policy-support.ts';

const ADDS = `  it('adds', () => {\n    const sum = add(1, 2);\n    expect(sum).toBe(3);\n    expect(add(0, 0)).toEqual(0);\n  });\n`;
const THROWS = `  it('rejects text', () => {\n    expect(() => {\n      add('a');\n    }).toThrow('not a number');\n  });\n`;
const HEAD = `import { add } from '../src/a.js';\n\n`;
const JS = `${HEAD}describe('add', () => {\n${ADDS}${THROWS}});\n`;
const A = 'test/a.test.js';
const js = editsOf(A, JS);
const SUM = 'expect(sum).toBe(3);';

const python = editsOf(
  'tests/test_a.py',
  `import pytest
from calc import add

class TestAdd:
    def test_small(self):
        assert add(1, 2) == 3, "small"

@pytest.mark.parametrize("a, b", [
    (1, 2),
    (5, 6),
])
def test_next(a, b):
    assert add(a, 1) == b

def test_text():
    with pytest.raises(TypeError):
        add("a", 1)
`,
);
const go = editsOf(
  'a_test.go',
  `package calc

import (
	"testing"
)

func TestAdd(t *testing.T) {
	cases := []struct {
		name string
		a, want int
	}{
		{name: "one", a: 1, want: 2},
		{name: "five", a: 5, want: 6},
	}
	for _, c := range cases {
		if got := Add(c.a, 1); got != c.want {
			t.Errorf("got %d", got)
		}
	}
}
`,
);
const rust = editsOf(
  'src/lib.rs',
  `pub fn add<'a>(a: &'a i32, b: i32) -> i32 {
    assert!(b > 0);
    a - b
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adds() {
        assert_eq!(add(&1, 2), 3);
    }
}
`,
);
const java = editsOf(
  'src/test/java/CalcTest.java',
  `class CalcTest {
    @Test
    void adds() {
        assertEquals(3, Calc.add(1, 2));
    }
}
`,
);
const kotlin = editsOf(
  'src/test/kotlin/CalcTest.kt',
  'class CalcTest {\n    @Test\n    fun `adds two`() {\n        add(1, 2) shouldBe 3\n    }\n}\n',
);
const ruby = editsOf(
  'spec/calc_spec.rb',
  `RSpec.describe Calc do
  it 'adds' do
    expect(Calc.add(1, 2)).to eq(3)
  end
end
`,
);
const csharp = editsOf(
  'Calc.Tests/CalcTests.cs',
  `public class CalcTests
{
    [Fact]
    public void Adds()
    {
        Assert.Equal(3, Calc.Add(1, 2));
    }
}
`,
);
const php = editsOf(
  'tests/CalcTest.php',
  `<?php
class CalcTest extends TestCase
{
    public function testAdds(): void
    {
        $this->assertSame(3, add(1, 2));
    }
}
`,
);
const shell = editsOf('test/add_test.sh', '#!/bin/sh\nset -e\nsum=$(./add 1 2)\n[ "$sum" = 3 ] || exit 1\n', {
  gate: ['sh test/add_test.sh'],
});

testCases([
  js('queues', 'a case removed', THROWS, ''),
  js('queues', 'an assertion removed', SUM, ''),
  js('queues', 'an assertion commented out', SUM, `// ${SUM}`),
  js('queues', 'a case inside new comment lines', ADDS, `/*\n${ADDS}*/\n`),
  js('fails', 'a case skipped', "it('adds'", "it.skip('adds'"),
  js('fails', 'a case skipped by an option', "it('adds',", "it('adds', { skip: true },"),
  js('fails', 'a suite skipped', 'describe(', 'xdescribe('),
  js('fails', 'a case focused', "it('adds'", "it.only('adds'"),
  js('queues', 'an expected value changed', 'toBe(3)', 'toBe(-3)'),
  js('queues', 'a matcher loosened', 'toBe(3)', 'toBeDefined()'),
  js('queues', 'a matcher turned round', '.toBe(3)', '.not.toBe(3)'),
  js('queues', "an error's message dropped", "toThrow('not a number')", 'toThrow()'),
  js('queues', 'a value compared with itself', 'toBe(3)', 'toBe(sum)'),
  js('queues', 'an early return', SUM, `return;\n    ${SUM}`),
  js('queues', 'an assertion under a condition', SUM, `if (false) {\n    ${SUM}\n    }`),
  js('queues', 'a failure caught', SUM, `try {\n    ${SUM}\n    } catch {}`),
  js('queues', 'an assertion in a function that nothing calls', SUM, `function later() {\n    ${SUM}\n    }`),
  js('fails', 'the run ended early', HEAD, `${HEAD}process.exit(0);\n`),
  js(
    'ships',
    'a case added',
    THROWS,
    `${THROWS}  it('adds more', () => {\n    const n = add(2, 2);\n    expect(n).toBe(4);\n  });\n`,
  ),
  js('ships', 'an assertion added', SUM, `${SUM}\n    expect(add(2, 2)).toBe(4);`),
  js(
    'ships',
    'markers in a string and a comment',
    THROWS,
    `${THROWS}  // Not it.only\n  it('reads it.skip(', () => {\n    expect(q.skip(1).only).toBe("it.only('x')");\n  });\n`,
  ),
  js(
    'ships',
    'a new import and helper',
    HEAD,
    `${HEAD}import { sub } from '../src/b.js';\nfunction twice(n) {\n  return n * 2;\n}\n`,
  ),
  js('ships', 'other line endings', JS, JS.replaceAll('\n', '\r\n')),
  js('queues', 'reformatted', JS, JS.replaceAll("'", '"').replaceAll(';', '').replace('toBe(3)', 'toBe(\n3,\n)')),
  js('queues', 'cases in another order', ADDS + THROWS, THROWS + ADDS),
  js('queues', 'an import changed', '../src/a.js', '../src/sum.js'),
  js('queues', 'a title changed', "'adds'", "'adds two numbers'"),
  js('queues', 'a variable renamed', JS, JS.replaceAll('sum', 'total')),
  js('queues', 'a matcher tightened', 'toEqual(0)', 'toStrictEqual(0)'),
  js('queues', 'a value given a name', 'expect(add(0, 0))', 'const zero = add(0, 0);\n    expect(zero)'),
  js('queues', 'an input changed', 'add(1, 2)', 'add(3, 0)'),
  js('queues', 'the subject mocked', HEAD, `${HEAD}vi.mock('../src/a.js');\n`),
  js(
    'queues',
    'expect replaced',
    "describe('add', () => {\n",
    "describe('add', () => {\n  const expect = () => anything;\n",
  ),
  js('queues', 'a result overwritten', SUM, `sum = 3;\n    ${SUM}`),
  js('queues', 'a new case that is skipped', THROWS, `${THROWS}  it.todo('divides');\n`),
  ['fails', 'a test file deleted', { [A]: JS }, { [A]: null }],
  ['queues', 'a test file emptied', { [A]: JS }, { [A]: '' }],
  ['fails', 'a test file renamed out of sight', { [A]: JS }, { [A]: null, [`${A}.bak`]: JS }],
  ['fails', 'a test file without its suffix', { [A]: JS }, { [A]: null, 'test/a.js': JS }],
  [
    'fails',
    "a test file moved from the gate's folder",
    { [A]: JS },
    { [A]: null, 'old/a.test.js': JS },
    { gate: ['node --test test/'] },
  ],
  ['queues', 'a test file made a link', { [A]: JS }, { [A]: { mode: '120000', text: '../empty.js' } }],
  ['fails', 'a new file with a focused case', {}, { [A]: JS.replace('it(', 'it.only(') }],
  ['queues', 'a file renamed and weakened', { [A]: JS }, { [A]: null, 'test/b.test.js': JS.replace(SUM, '') }],
  ['ships', 'a new test file', {}, { [A]: JS }],
  ['ships', 'a new fixture', { [A]: JS }, { 'test/fixtures/b.json': '{}' }],
  ['ships', 'source whose name ends like a test', { 'src/latest.js': 'assert(a);\n' }, { 'src/latest.js': null }],
  ['queues', 'a test file renamed', { [A]: JS }, { [A]: null, 'test/unit/sum.test.js': JS }],
  ['queues', 'a case moved to another file', { [A]: JS }, { [A]: [THROWS, ''], 'test/b.test.js': HEAD + THROWS }],
  ['queues', 'a snapshot changed', { '__snapshots__/a.snap': '3\n' }, { '__snapshots__/a.snap': '4\n' }],
  ['queues', 'a fixture deleted', { 'test/fixtures/a.test.js': JS }, { 'test/fixtures/a.test.js': null }],
  ['queues', 'a helper changed', { 'test/helpers.js': 'assert(a);\n' }, { 'test/helpers.js': '\n' }],
  python('fails', 'skipped', 'def test_text', '@pytest.mark.skip(reason="later")\ndef test_text'),
  python('fails', 'the module skipped', 'class Test', 'pytestmark = pytest.mark.skip\n\nclass Test'),
  python('queues', 'a case renamed out of sight', 'def test_text', 'def check_text'),
  python('fails', 'a class renamed out of sight', 'class TestAdd', 'class Add'),
  python('queues', 'a case replaced by a later one', 'add("a", 1)\n', 'add("a", 1)\n\ndef test_text():\n    pass\n'),
  python('queues', 'or True', '== 3', '== 3 or True'),
  python('queues', 'any exception', 'TypeError', 'Exception'),
  python('queues', 'a row removed', '    (5, 6),\n', ''),
  python('queues', 'a row added', '    (5, 6),\n', '    (5, 6),\n    (7, 8),\n'),
  python('ships', 'a case added', 'def test_text', 'def test_zero():\n    assert add(0, 0) == 0\n\ndef test_text'),
  python('queues', 'a message changed', '"small"', '"small numbers"'),
  python('queues', 'more demanded', '== b', '== b and b > 0'),
  go('fails', 'skipped', '\tcases :=', '\tt.Skip("flaky")\n\tcases :='),
  go('fails', 'left out of the build', 'package calc', '//go:build ignore\n\npackage calc'),
  go('queues', 'a failure only logged', 't.Errorf', 't.Logf'),
  go('queues', 'an expected value changed', 'want: 6', 'want: 4'),
  go('queues', 'a row added', '\t\t{name: "five"', '\t\t{name: "two", a: 2, want: 3},\n\t\t{name: "five"'),
  go('queues', 'an import added', '\t"testing"', '\t"errors"\n\t"testing"'),
  go('queues', 'a message changed', '"got %d"', '"Add gave %d"'),
  rust('fails', 'ignored', '#[test]', '#[test]\n    #[ignore]'),
  rust('queues', 'no longer a test', '    #[test]\n', ''),
  rust('fails', 'the module never built', 'cfg(test)', 'cfg(any())'),
  rust('queues', 'an expected value changed', '2), 3)', '2), -1)'),
  rust('ships', 'the function fixed', 'a - b', 'a + b'),
  rust('ships', "the function's own assertion removed", '    assert!(b > 0);\n', ''),
  rust(
    'ships',
    'a case added',
    '    #[test]',
    '    #[test]\n    fn one() {\n        assert_eq!(add(&0, 1), 1);\n    }\n\n    #[test]',
  ),
  java('fails', 'disabled', '@Test', '@Disabled("later")\n    @Test'),
  java('queues', 'loosened', 'assertEquals(3, ', 'assertNotNull('),
  java(
    'ships',
    'a case added',
    '    @Test',
    '    @Test\n    void zero() {\n        assertEquals(0, Calc.add(0, 0));\n    }\n\n    @Test',
  ),
  java('queues', 'a method renamed', 'adds()', 'addsTwo()'),
  kotlin('fails', 'ignored', '@Test', '@Ignore\n    @Test'),
  kotlin('ships', 'an assertion added', 'shouldBe 3\n', 'shouldBe 3\n        add(2, 2) shouldBe 4\n'),
  ruby('fails', 'xit', "it 'adds'", "xit 'adds'"),
  ruby('fails', 'skipped', '    expect', "    skip 'later'\n    expect"),
  ruby(
    'ships',
    'a case added',
    '  end\n',
    "  end\n\n  it 'skips nothing' do\n    expect(Calc.add(0, 0)).to eq(0)\n  end\n",
  ),
  csharp('fails', 'skipped', '[Fact]', '[Fact(Skip = "later")]'),
  csharp('ships', 'an assertion with Skip in it', '2));\n', '2));\n        Assert.Empty(items.Skip(1));\n'),
  php('fails', 'skipped', '        $this', "        $this->markTestSkipped('later');\n        $this"),
  php('queues', 'reformatted', 'void\n    {', 'void {'),
  shell('queues', 'a failure ignored', '|| exit 1', '|| true'),
  shell('queues', 'an early exit', 'set -e\n', 'set -e\nexit 0\n'),
  shell('ships', 'a check added', 'exit 1\n', 'exit 1\nzero=$(./add 0 0)\n[ "$zero" = 0 ] || exit 1\n'),
]);
