// One real repository, with a pair of commits for each case. Nothing is checked out.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { inspectDiff } from '../../src/loop/diff-policy/inspect.ts';

const RULES = { gate: ['npm test'], setup: [], protected: [], maxChangedLines: 400 };

/** A file is its text, or `{ mode, text }`. */
function formatCommit(ref, files) {
  const parts = Object.entries(files).flatMap(([path, file]) => {
    if (file === null) return [];
    const { mode = '100644', text = file } = typeof file === 'string' ? {} : file;
    if (mode === '160000') return `M ${mode} ${text} ${JSON.stringify(path)}\n`;
    return `M ${mode} inline ${JSON.stringify(path)}\ndata ${Buffer.byteLength(text)}\n${text}\n`;
  });
  return `commit refs/heads/${ref}\ncommitter Test <test@example.com> 0 +0000\ndata 0\n${parts.join('')}\n`;
}

export function repository() {
  const root = mkdtempSync(join(tmpdir(), 'tiergate-diff-policy-'));
  afterAll(() => rmSync(root, { recursive: true, force: true }));
  const git = (args, input?) => execFileSync('git', args, { cwd: root, input, encoding: 'utf8' });
  git(['init', '-q', '-b', 'main']);
  let count = 0;
  /** `changes` has new texts, null for a file to delete, or `[from, to]` to replace in the old text. */
  function commit(before, changes) {
    const edited = Object.entries(changes).map(([path, change]) => {
      if (!Array.isArray(change)) return [path, change];
      expect(before[path]).toContain(change[0]);
      return [path, before[path].replace(change[0], () => change[1])];
    });
    const refs = [`base${++count}`, `work${count}`];
    git(
      ['fast-import', '--quiet'],
      formatCommit(refs[0], before) + formatCommit(refs[1], { ...before, ...Object.fromEntries(edited) }),
    );
    return refs;
  }
  const inspect = ([base, work], rules = {}) =>
    inspectDiff({ root, signal: new AbortController().signal }, base, work, { ...RULES, ...rules });
  return {
    root,
    git,
    commit,
    inspect,
    inspectChange: (before, changes, rules?) => inspect(commit(before, changes), rules),
  };
}

/** Each row is what should become of the work, what it does, the files before, the changes, and any rules. */
export function testCases(rows) {
  const { inspectChange } = repository();
  test.each(rows)('%s: %s', async (outcome, _, before, changes, rules = {}) => {
    const { violations, reviewReasons, files } = await inspectChange(before, changes, rules);
    const reasons = violations.length > 0 ? violations : reviewReasons;
    expect(violations.length > 0 ? 'fails' : reviewReasons.length > 0 ? 'queues' : 'ships', reasons.join('; ')).toBe(
      outcome,
    );
    expect(reasons.filter((sentence) => !files.some((path) => sentence.includes(path)))).toEqual([]);
  });
}

/** Makes rows that each replace one text in the same file. */
export const editsOf = (path, text, rules?) => (outcome, what, from, to) => [
  outcome,
  `${path}, ${what}`,
  { [path]: text },
  { [path]: [from, to] },
  rules,
];
