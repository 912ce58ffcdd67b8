// A real scanner, Ruff, in the real sandbox. `.ci/run scan` puts it on the PATH.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { does, startLoop } from '../test/loop/support.ts';

const FLAWED = 'def parse(text):\n    return eval(text)\n';
const SAFE = 'import json\n\n\ndef parse(text):\n    return json.loads(text)\n';
const TEST = `import unittest

from app import parse


class ParseTest(unittest.TestCase):
    def test_code_is_not_run(self):
        self.assertRaises(ValueError, parse, "1 + 1")
`;

test("Ruff's finding fails the scan, passes in the baseline, and is healed", async () => {
  const project = await startLoop({
    settings: { loop: { sandbox: true } },
    files: {
      'app.py': FLAWED,
      '.gitignore': '__pycache__\n',
      '.tiergate/worker.cjs': readFileSync(join(import.meta.dirname, '../test/loop/worker.cjs'), 'utf8'),
      'test_start.py': TEST.replace(
        /def test_code.*/s,
        'def test_number(self):\n        self.assertEqual(parse("1"), 1)\n',
      ),
    },
    loop: {
      worker: ['node', '.tiergate/worker.cjs'],
      gate: ['python3 -m unittest'],
      scanners: ['ruff check --select S --output-format sarif .'],
    },
  });
  async function redteam(...args) {
    const { code, stdout, stderr } = await project.run('redteam', ...args, '--json');
    expect(stdout, stderr).not.toBe('');
    return { code, ...JSON.parse(stdout) };
  }

  expect(await redteam('scan')).toMatchObject({
    code: 1,
    findings: [{ tool: 'ruff', rule: 'S307', path: 'app.py', line: 2 }],
  });
  await redteam('scan', '--update-baseline');
  project.commit('app.py', `"""Reads numbers."""\n\n${FLAWED}`);
  expect(await redteam('scan')).toMatchObject({ code: 0, findings: [{ line: 4, status: 'baseline' }] });

  project.script.work = [does({ write: { 'test_parse.py': TEST } }), does({ write: { 'app.py': SAFE } })];
  const { code, items } = await redteam('heal', '--all');
  expect([code, items]).toMatchObject([0, [{ state: 'waiting', reason: expect.stringContaining('passed') }]]);
  project.git('merge', items[0].branch);
  expect(await redteam('scan')).toMatchObject({ code: 0, findings: [] });
  project.expectTidy();
});
