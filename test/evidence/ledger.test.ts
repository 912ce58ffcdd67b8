import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { expect, test } from 'vitest';
import { findLedgerProblems, readLedgers } from '../../src/evidence/ledger.ts';
import { UsageError } from '../../src/lib/errors.ts';
import { scratchHome } from '../support/cli.ts';

function folderWith(files: Record<string, string | Buffer>) {
  const root = scratchHome();
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  }
  return root;
}

const read = (content: string | Buffer) => readLedgers(folderWith({ '.tiergate/LEDGER.md': content }));

const CLEAN = `# Login
- [ ] Café sign-in — check: npm test
- [x] Hash passwords
  check: npm run audit
  evidence: 12 tests pass
- [~] Passkeys
`;

test.each([
  ['clean', CLEAN],
  ['a byte order mark', `\ufeff${CLEAN}`],
  ['CRLF', CLEAN.replaceAll('\n', '\r\n')],
  ['UTF-16', Buffer.from(`\ufeff${CLEAN}`, 'utf16le')],
  ['stars', CLEAN.replaceAll('- [', '* [')],
  ['numbers', CLEAN.replaceAll('- [', '1. [')],
  ['loose boxes', CLEAN.replace('[x]', '[X ]').replace('- [ ]', '-[]')],
  ['tabs', CLEAN.replaceAll('  ', '\t')],
  ['no-break spaces', CLEAN.replace('- [ ] ', '-\u00a0[\u00a0]\u00a0').replaceAll('  ', '\u00a0\u00a0')],
  ['bold labels in bullets', CLEAN.replace('  check:', '  - **Check:**').replace('  evidence:', '  - **Evidence**:')],
  ['pasted text', CLEAN.replace(/^- \[ \].*/m, (line) => `\x1b[31m${line.replaceAll(' ', '\u00a0')}\x1b[0m`)],
  ['nesting', CLEAN.replace('- [~]', '    - [~]')],
])('reads the same with %s', (_, content) => {
  expect(read(content)[0].items).toEqual([
    { state: 'open', text: 'Café sign-in', line: 2, check: 'npm test' },
    { state: 'done', text: 'Hash passwords', line: 3, check: 'npm run audit', evidence: '12 tests pass' },
    { state: 'deferred', text: 'Passkeys', line: 6 },
  ]);
});

test('examples, comments, links and notes are not items', () => {
  const lines = ['````md', '```', '- [ ] a', '```', '````', '~~~', '- [?] b', '~~~', '<!--', '- [ ] c', '-->'];
  expect(read([...lines, '- [x](http://x)', '- [R1] a note', '- [1] a source'].join('\n'))[0].items).toEqual([]);
});

test('a label belongs to the item that it is indented under', () => {
  const text =
    '- [ ] Fix type-check: errors\n  - [x] child\n    evidence:\n      it ran\n  check: tsc\n- [ ] b\ncheck: no';
  expect(read(text)[0].items).toEqual([
    { state: 'open', text: 'Fix type-check: errors', line: 1, check: 'tsc' },
    { state: 'done', text: 'child', line: 2, evidence: 'it ran' },
    { state: 'open', text: 'b', line: 6 },
  ]);
});

test('looks up to the root of the repository, and leaves archives out', () => {
  const kept = ['repo/app/.workflow/LEDGER-api.md', 'repo/.tiergate/LEDGER.md'];
  const others = [
    '.tiergate/LEDGER.md',
    'repo/.tiergate/LEDGER-archive.md',
    'repo/LEDGER.md',
    'repo/.git/HEAD',
    'out/a',
  ];
  const root = folderWith(Object.fromEntries([...kept, ...others].map((path) => [path, ''])));
  expect(readLedgers(join(root, 'repo/app')).map(({ path }) => relative(root, path))).toEqual(kept);
  expect(readLedgers(join(root, 'out'))).toEqual([]);
});

test.each([
  ['- [ ] a\n- [?] b', /LEDGER.md:2: \[\?\] is not a mark. Write/],
  ['- [ ] a\n\n```\n- [ ] b', /LEDGER.md:3: this ``` is never closed.*Close it/],
  [Buffer.from([0x89, 0x50, 10, 0, 0, 1]), /LEDGER.md:2: this is binary data/],
  ['- [ ] a\n'.repeat(140_000), /LEDGER.md: it is larger than 1 MiB/],
])('names the damage %#', (content, message) => {
  expect(() => read(content)).toThrow(UsageError);
  expect(() => read(content)).toThrow(message);
});

test('an open item needs a check, and a closed one evidence', () => {
  expect(findLedgerProblems(read(CLEAN))).toEqual([]);
  expect(findLedgerProblems(read('- [ ] a check:\n- [x] b check: c\n- [~] d'))).toEqual([
    expect.stringMatching(/LEDGER.md:1: this open item has no check. Add/),
    expect.stringMatching(/LEDGER.md:2: this closed item has no evidence. Add/),
  ]);
});
