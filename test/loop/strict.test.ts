// Commands and lists in loop.yaml and in goals are obeyed as they were meant, or refused.
import { spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { readGate } from '../../src/evidence/gate.ts';
import { METRIC_FAILED, shellCommand } from '../../src/evidence/strict-shell.ts';
import { createPathMatcher } from '../../src/loop/diff-policy/paths.ts';
import { parseGoal } from '../../src/loop/goals/file-format.ts';
import { readLoopSettings } from '../../src/loop/settings.ts';
import { scratchHome } from '../support/cli.ts';

function run(script, kind?) {
  const [program, ...args] = shellCommand(script, kind);
  return spawnSync(program, args, { encoding: 'utf8' });
}

function workspace(text, name = 'loop.yaml') {
  const root = scratchHome();
  mkdirSync(join(root, '.tiergate'));
  writeFileSync(join(root, '.tiergate', name), text.replace('ROOT', root));
  return root;
}

describe('a check', () => {
  test.each([
    'false\ntrue',
    'false; true',
    'false | tail',
    'false | cat | tail && true',
    'false && true\ntrue',
    'true && false && true; true',
    '! true\ntrue',
    '! yes | grep -q y',
    '! (echo bad; exit 1) | grep -q bad',
    'yes | grep -q y && exit 1\ntrue',
    'if (echo bad; exit 1) | grep -q bad; then exit 1; fi',
    '(false; true) | tail',
    '{ false && true; true; }',
    'for each in false true; do $each && true; done',
    'echo é😀; false && true # why\ntrue',
    'grep -q x <<END && true\ny\nEND\ntrue',
    'false 2>&1 | tee /dev/null >/dev/null',
    'out=$(false | tail)\ntrue',
    '(false; true) && true',
    '{ false; true; } && true',
    '(false; true) || exit 1',
    'if true; then',
  ])('%j fails', (script) => {
    expect(run(script).status).toBeGreaterThan(0);
  });

  test.each([
    'true\ntrue # done',
    'false || true\ntrue',
    '! false\ntrue',
    'yes | head -1',
    'yes | grep -q y',
    'false && exit 1\ntrue',
    'for each in a b; do [ $each = a ] && continue; true; done',
    'if false && true; then exit 1; fi',
    'cat <<END | grep -q x && true\nx\nEND\ntrue',
    'cd /\ntest "$PWD" = /',
    'test "$(true | grep x | wc -l)" -eq 0',
    'set +e; false; test $? = 1',
    'case a in a) true && true;; esac',
    'f() { true && true; }; f',
    'true \\\n  && true',
  ])('%j passes', (script) => {
    expect(run(script)).toMatchObject({ status: 0, stderr: '' });
  });
});

describe('a metric', () => {
  test.each(['true | grep x | wc -l', 'true\necho | grep -c x', 'cd / && echo | grep -c x', 'false || echo 0'])(
    '%j gives its number, whatever its last step exits with',
    (script) => {
      const { status, stdout } = run(script, 'metric');
      expect([stdout.trim(), status === METRIC_FAILED]).toEqual(['0', false]);
    },
  );

  test.each(['false\necho 0', 'echo 7; false && echo 0', 'false | cat; echo 0', 'no-such-linter | wc -l'])(
    '%j fails',
    (script) => {
      expect(run(script, 'metric').status).toBe(METRIC_FAILED);
    },
  );
});

test.each([
  ['gate:\n  sh a.sh\n  sh b.sh', 'line 1: gate: YAML would join'],
  ['gate: >\n  sh a.sh\n  sh b.sh', 'would join'],
  ['gate:\n  - sh a.sh\n    - sh b.sh', 'would join'],
  ['Setup: "sh a.sh\n  sh b.sh"', 'would join'],
  ['gate: sh a.sh -q, sh b.sh', 'commas'],
  ['gate: sh a.sh & sh b.sh & wait', 'bare `wait`'],
  ['gate: sh a.sh & sh b.sh', 'background'],
  ['gate: |\n  # npm test', 'no command'],
  ['env: [TOKEN=abc]', 'names of variables'],
  ['protected: ../core', 'not in the repository'],
  ['protected: C:\\work\\core', 'not in the repository'],
  ['sandbox: false', 'unknown key'],
])('%j is refused', (text, message) => {
  expect(() => readLoopSettings(workspace(text))).toThrow(message);
});

test('one command may be folded over several lines', () => {
  const root = workspace('gate: >\n  pytest\n  --quiet &&\n  ruff check\n  | tail\n');
  expect(readGate(root)).toEqual(['pytest --quiet && ruff check | tail']);
});

test.each([
  ['predicate:\n  sh a.sh\n  sh b.sh', 'would join'],
  ['predicate: sh a.sh, sh b.sh', 'commas'],
])('the goal %j is refused', (text, message) => {
  expect(() => parseGoal(`---\n${text}\n---\n`, 'a.md')).toThrow(message);
});

test.each([
  'core, api',
  'core,api',
  'core api',
  'core; api',
  '["core, api"]',
  '\n  core\n  api',
  '|\n  core\n  api',
  '|\n  - core # why\n  - "api"',
  '[./core, /api]',
  '[core/, api/**]',
  '.\\core\\, api\\',
  '"{core, api}/**"',
  '[ROOT/core, api]',
])('protected: %j covers both folders, and no other', (written) => {
  const isProtected = createPathMatcher(readLoopSettings(workspace(`protected: ${written}`)).protected);
  expect(['core/a.js', 'api/b/c.js', 'web/a.js'].map(isProtected)).toEqual([true, true, false]);
});

test('a protected name may hold a space', () => {
  expect(createPathMatcher(readLoopSettings(workspace('protected: My Docs, api')).protected)('My Docs/a.md')).toBe(
    true,
  );
});

test('lists of names may be one text', () => {
  const settings = readLoopSettings(workspace('env: A, B C\nquorum: cheap, sonnet, opus'));
  expect(settings).toMatchObject({ env: ['A', 'B', 'C'], quorum: ['cheap', 'sonnet', 'opus'] });
});

test.each(['loop.yml', 'loop.yaml.txt'])('%s gets a message, in the loop and in the push gate', (name) => {
  for (const read of [readLoopSettings, readGate])
    expect(() => read(workspace('gate: make', name))).toThrow(`${name} is not read. Rename it to loop.yaml.`);
});
