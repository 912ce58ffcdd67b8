import { expect, it } from 'vitest';
import { formatGoal, parseGoal, withChanges } from '../../src/loop/goals/file-format.ts';

const AT = '2026-12-31T10:00:00.000Z';
const changed = (yaml) =>
  withChanges(`\n---\n${yaml}\n---\nstatus: notes\n---\n`, 'a.md', { status: 'VIOLATED', lastPass: AT });

it.each([
  ['predicate:   ls  # why', `predicate:   ls  # why\nstatus: VIOLATED\nlastPass: ${AT}`],
  [
    '# top\nStatus: "Satisfied" # ours\nlast-pass:\nowner: [a,b]\npredicate: |\n  ls\n  status: x',
    `# top\nStatus: VIOLATED # ours\nlast-pass: ${AT}\nowner: [a,b]\npredicate: |\n  ls\n  status: x`,
  ],
  ['  predicate: ls\n  lastPass: # none', `  predicate: ls\n  lastPass: ${AT} # none\n  status: VIOLATED`],
  ['{predicate: ls}', `{lastPass: ${AT}, status: VIOLATED, predicate: ls}`],
])('changes only the values in %j', (before, after) => {
  expect(changed(before)).toBe(`\n---\n${after}\n---\nstatus: notes\n---\n`);
});

it.each([
  '! grep -q TODO a',
  '[ -f a ]',
  'true',
  'echo "a: b" # c',
  'a\n---\nstatus: satisfied\n---\nb',
  'a\r\u001b[2K\u202e\u00a0\u2028\u0085\u{e0041}b',
  `${'long '.repeat(100)}'"\\é`,
])('stores %j as it is', (text) => {
  const goal = { predicate: text, origin: text, status: 'proposed', lastPass: null, notes: '---\nstatus: satisfied' };
  expect(parseGoal(formatGoal(goal), 'a.md')).toEqual(goal);
});

it.each([
  ['predicate: ls', 'line 1: there is no front matter'],
  ['---\npredicate: ls', 'line 1: the front matter never ends'],
  ['---\norigin: me\n---', 'line 2: predicate: missing'],
  ['---\npredicate: ! grep TODO a\n---', 'line 2: a value that starts with ! needs quotes'],
  ['---\npredicate: [ -f a ]\n---', 'line 2: predicate: must be text (put it in quotes'],
  ['---\npredicate: ls\nstatus: retierd\n---', 'line 3: status: not a known value'],
  ['---\npredicate: ls\nlastPass: 01/02/2026\n---', 'line 3: lastPass: must be a date'],
])('names the mistake in %j', (text, message) => {
  expect(() => parseGoal(text, 'a.md')).toThrow(`a.md, ${message}`);
});
