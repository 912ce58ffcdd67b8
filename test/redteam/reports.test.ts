import { realpathSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createScrubber } from '../../src/lib/secrets/scrub.ts';
import { readReport } from '../../src/loop/security/findings.ts';
import { scratchHome } from '../support/cli.ts';
import { at, sarif, sarifRun } from './support.ts';

/** `report` may be a function of the checkout's path. */
function read(report, files = {}) {
  const root = realpathSync(scratchHome());
  const all = { ...files, report: typeof report === 'function' ? report(root) : report };
  for (const [name, text] of Object.entries(all)) writeFileSync(join(root, name), text);
  return readReport(join(root, 'report'), 'The report', root, createScrubber(['hunter2-hunter2'])).findings;
}
const readResult = (result, run = {}, files = {}) => read(sarif(sarifRun([result], run)), files)[0];

const scored = (id, score) => ({ id, properties: { 'security-severity': score } });
const tool = {
  driver: {
    name: 'tool',
    rules: [
      scored('A', '9.8'),
      { id: 'B', defaultConfiguration: { level: 'note' }, messageStrings: { short: { text: '{0} reaches {1}' } } },
      { ...scored('C', '0.0'), defaultConfiguration: { level: 'error' } },
    ],
  },
  extensions: [{ name: 'pack', rules: [scored('X', 6.1)] }],
};

test.each([
  [{ ruleId: 'A', level: 'note' }, 'A', 9.8],
  [{ ruleIndex: 0 }, 'A', 9.8],
  [{ rule: { index: 0, toolComponent: { index: 0 } } }, 'X', 6.1],
  [{ rule: { index: 0, toolComponent: { name: 'pack' } } }, 'X', 6.1],
  [{ ruleId: 'X', ruleIndex: -1 }, 'X', 6.1],
  [{ ruleId: 'A', ruleIndex: 1 }, 'A', 9.8],
  [{ ruleId: 'A/md5' }, 'A/md5', 9.8],
  [{ ruleId: 'A', properties: { 'security-severity': 2 } }, 'A', 2],
  [{ ruleId: 'B' }, 'B', 0.1],
  [{ ruleId: 'B', level: 'error' }, 'B', 7],
  [{ ruleId: 'C' }, 'C', 7],
  [{ ruleId: 'unlisted', level: null, locations: null }, 'unlisted', 4],
])('%j is rule %s, with severity %d', (result, rule, cvss) => {
  expect(readResult(result, { tool })).toMatchObject({ rule, cvss });
});

test("an invocation overrides a rule's level", () => {
  const ruleConfigurationOverrides = [{ descriptor: { index: 1 }, configuration: { level: 'error' } }];
  expect(readResult({ ruleId: 'B' }, { tool, invocations: [{ ruleConfigurationOverrides }] }).cvss).toBe(7);
});

test('a message is filled in from its rule, and has no secret', () => {
  const message = { id: 'short', arguments: ['hunter2-hunter2', '\x1b[32mthe log'] };
  expect(readResult({ ruleId: 'B', message }, { tool }).message).toMatch(/^(?!.*hunter2).+ reaches the log$/);
});

test('every run is read with its own rules, less the results that are no flaw', () => {
  const other = { driver: { name: 'other', rules: [scored('Z', 5)] } };
  const results = [{ ruleIndex: 0 }, { ruleIndex: 0, kind: 'pass' }, { ruleIndex: 0, baselineState: 'absent' }];
  expect(read(sarif(sarifRun(results, { tool }), sarifRun(results, { tool: other })))).toMatchObject([
    { tool: 'tool', rule: 'A' },
    { tool: 'other', rule: 'Z' },
  ]);
});

test.each([
  [[], false],
  [[{ kind: 'inSource' }], true],
  [[{ status: 'accepted' }], true],
  [[{ status: 'underReview' }], false],
  [[{ status: 'accepted' }, { status: 'rejected' }], false],
])('the suppressions %j give %s', (suppressions, suppressed) => {
  expect(readResult({ suppressions }).suppressed).toBe(suppressed);
});

test.each([
  [{ uri: './a%20b.js' }, 'a b.js'],
  [{ uri: 'file://ROOT/a%20b.js' }, 'a b.js'],
  [{ uri: 'ROOT/100%.js' }, '100%.js'],
  [{ uri: 'lib\\a.js' }, 'lib/a.js'],
  [{ uri: 'a.js', uriBaseId: 'LIB' }, 'lib/a.js'],
  [{ uri: 'a.js', uriBaseId: 'ELSEWHERE' }, 'a.js'],
  [{ uri: 'a.js', uriBaseId: 'WINDOWS' }, 'a.js'],
  [{ uri: 'a.js', uriBaseId: '%SRCROOT%' }, 'a.js'],
  [{ index: 0 }, 'listed.js'],
  [{ uri: 'file:///other/a.js' }, '/other/a.js'],
  [{ uri: 'http://127.0.0.1:4123/find?q=1' }, 'http://localhost/find'],
])('the location %j is %s', (location, path) => {
  const originalUriBaseIds = {
    TOP: { uri: 'file://ROOT/' },
    LIB: { uri: 'lib/', uriBaseId: 'TOP' },
    ELSEWHERE: { uri: 'file:///build/app/' },
    WINDOWS: { uri: 'file:///C:/build/app/' },
  };
  const report = sarif(
    sarifRun([at(location)], { originalUriBaseIds, artifacts: [{ location: { uri: 'listed.js' } }] }),
  );
  expect(read((root) => report.replaceAll('ROOT/', `${root}/`))[0].path).toBe(path);
});

test("a fingerprint follows the flagged code, whatever its line, its spacing or the scanner's own says", () => {
  const fingerprintOf = (text, startLine, own) =>
    readResult({ ...at({ uri: 'a.js' }, { startLine }), fingerprints: { v1: own } }, {}, { 'a.js': text }).fingerprint;
  const first = fingerprintOf('run(a);\n', 1, 'one');
  expect(fingerprintOf('if (b)\r\n  run( a );\r\n', 2, 'two')).toBe(first);
  expect(fingerprintOf('run(b);\n', 1, 'one')).not.toBe(first);
});

test("with no code, the message and the scanner's own fingerprints tell findings apart", () => {
  const fingerprintOf = (text, startLine, own) =>
    readResult({ ...at({ uri: 'gone.js' }, { startLine }), message: { text }, partialFingerprints: { own } })
      .fingerprint;
  const first = fingerprintOf('Tainted at line 3', 3, 'one');
  expect(fingerprintOf('Tainted at line 9', 9, 'one')).toBe(first);
  expect([fingerprintOf('Tainted at line 3', 3, 'two'), fingerprintOf('Other', 3, 'one')]).not.toContain(first);
});

const invoked = (invocation) => sarif(sarifRun([]), sarifRun([], { invocations: [invocation] }));
test.each([
  [' \n', 'is empty'],
  [sarif(sarifRun([{}])).slice(0, -3), 'cut short'],
  [`Scanning\n${sarif(sarifRun([]))}`, 'has other text'],
  ['{"error":{"code":"ENOLOCK"}}', 'is not SARIF 2.1.0 (version'],
  [sarif(), 'is not SARIF 2.1.0 (runs'],
  [sarif(sarifRun([{ level: 'high' }])), 'runs.0.results.0.level'],
  [sarif(sarifRun(null)), 'no list of results'],
  [sarif(sarifRun([], { externalPropertyFileReferences: { results: [{}] } })), 'in other files'],
  [invoked({ executionSuccessful: false }), 'executionSuccessful is false'],
  [invoked({ toolExecutionNotifications: [{ level: 'error', message: { text: 'No rules' } }] }), 'No rules'],
  [invoked({ executionSuccessful: true, toolConfigurationNotifications: [{ level: 'error' }] }), 'reports an error'],
])('the report %j is refused', (report, why) => {
  expect(() => read(report)).toThrow(why);
});

test('a report that PowerShell saved is read, and a huge one is refused unread', () => {
  expect(read(Buffer.from(`\ufeff${sarif(sarifRun([{}]))}`, 'utf16le'))).toHaveLength(1);
  const file = join(scratchHome(''), 'tiergate.yaml');
  truncateSync(file, 129 * 1024 * 1024);
  expect(() => readReport(file, 'The report', '.', createScrubber())).toThrow('larger than 128 MiB');
});
