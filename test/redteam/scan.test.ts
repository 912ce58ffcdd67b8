import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { reads, verdict } from '../support/adviser.ts';
import { at, FLAWED, SCANNER, sarif, sarifRun, startProject } from './support.ts';

const BASELINE = '.tiergate/security-baseline.json';
const CLEAN = `echo '${sarif(sarifRun([]))}'`;

async function scan(project, ...args) {
  const { code, stdout, stderr } = await project.run('redteam', 'scan', '--json', ...args);
  return { code, stderr, ...(stdout && JSON.parse(stdout)) };
}

async function startServer(answer) {
  const server = createServer(answer);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { server, url: `http://127.0.0.1:${server.address().port}` };
}

test('a flaw fails the scan until it is in the baseline, wherever it then moves, and a copy of it is new', async () => {
  const project = await startProject();
  const first = await project.run('redteam', 'scan');
  expect([first.code, first.stdout]).toEqual([1, expect.stringContaining('7.0  eval at src/parse.js:1 (stand-in)')]);
  const check = { name: 'tiergate redteam scan', kind: 'security' };
  expect((await project.json('status')).checks).toMatchObject([{ ...check, result: 'fail' }]);

  expect((await scan(project, '--update-baseline')).code).toBe(0);
  project.write('src/parse.js', `// Moved.\n\n${FLAWED}eval(other); // fine\n`);
  expect(await scan(project)).toMatchObject({
    code: 0,
    findings: [{ line: 3, status: 'baseline' }, { status: 'suppressed' }],
  });
  expect((await project.json('status')).checks).toMatchObject([{ ...check, result: 'pass' }]);

  project.write('src/parse.js', FLAWED + FLAWED);
  expect(await scan(project)).toMatchObject({ code: 1, findings: [{ fails: false }, { fails: true }] });
  expect([
    (await scan(project, '--fail-on-cvss', '7')).code,
    (await scan(project, '--fail-on-cvss', '7.1')).code,
  ]).toEqual([1, 0]);
  expect(project.claude.calls).toEqual([]);
  project.expectTidy();
});

test("an update drops what is fixed, and keeps other tools' entries and a person's notes", async () => {
  const project = await startProject({ env: { ANTHROPIC_API_KEY: undefined } });
  const entries = () => JSON.parse(readFileSync(join(project.repo, BASELINE), 'utf8')).findings;
  const update = (...runs) => {
    project.write('report.sarif', sarif(...runs));
    return scan(project, '--sarif', 'report.sarif', '--update-baseline');
  };
  await update(
    sarifRun([{ ruleId: 'A' }, { ruleId: 'B' }]),
    sarifRun([{ ruleId: 'C' }], { tool: { driver: { name: 'other' } } }),
  );
  project.write(
    BASELINE,
    JSON.stringify({ version: 1, findings: entries().map((entry) => ({ ...entry, why: 'old' })) }),
  );
  await update(sarifRun([{ ruleId: 'A' }, { ruleId: 'D' }]));
  expect(
    entries()
      .map(({ rule, why }) => [rule, why])
      .sort(),
  ).toEqual([
    ['A', 'old'],
    ['C', 'old'],
    ['D', undefined],
  ]);
  expect((await project.json('status')).checks).toMatchObject([{ claim: true }]);
});

test.each([
  ['is missing', 'no-such-scanner', 'was not found'],
  ['prints nothing', 'true', 'Its report is empty'],
  ['exits 1 with a clean report', `${CLEAN}; exit 1`, 'no finding to explain that'],
  ['exits 2 with some findings', `${SCANNER} || exit 2`, 'exited with 2'],
  ['fails in a pipe', `false | ${CLEAN}`, 'exited with 1'],
  ['is cut short', `${CLEAN} | head -c 30`, 'cut short'],
  [
    'runs out of time',
    `${CLEAN}; sleep 60`,
    'ran out of time',
    { commandMinutes: 0.02, scanners: [`${CLEAN}; sleep 60`] },
  ],
])('a scanner that %s is a failure, and writes no baseline', async (_, command, why, settings = {}) => {
  const project = await startProject({ loop: { scanners: [CLEAN, command], ...settings } });
  expect(await scan(project, '--update-baseline')).toEqual({ code: 2, stderr: expect.stringContaining(why) });
  expect(existsSync(join(project.repo, BASELINE))).toBe(false);
  expect((await project.json('status')).checks).toMatchObject([{ result: 'fail', detail: 'the scan did not finish' }]);
});

test('a scanner may write a file, and have its own exit code for findings', async () => {
  const command = `echo Starting; (${SCANNER} >"$TIERGATE_SARIF" || exit 3) || [ $? = 3 ]`;
  expect(await scan(await startProject({ loop: { scanners: [command] } }))).toMatchObject({ code: 1, outcome: 'fail' });
});

test('wrong usage exits 2, and names the cause', async () => {
  const project = await startProject({ files: { 'merge.json': '<<<<<<< HEAD\n' } });
  const cases = [
    [['--fail-on-cvss', 'high'], 'from 0 to 10'],
    [['--baseline', 'none.json'], 'no such file'],
    [['--baseline', 'merge.json', '--update-baseline'], 'is not a baseline'],
    [['--sarif', 'none.sarif'], 'no such file'],
    [['--target', 'http://localhost:1'], 'would not be scanned'],
    [['--target', 'http://localhost.example.invalid'], 'on localhost or 127.0.0.1'],
    [['--target', 'http://localhost@example.invalid'], 'on localhost or 127.0.0.1'],
  ];
  for (const [args, why] of cases)
    expect(await scan(project, ...args)).toEqual({ code: 2, stderr: expect.stringContaining(why) });
  project.configure({ scanners: [] });
  expect(await scan(project)).toEqual({ code: 2, stderr: expect.stringContaining('names no scanner') });
});

test('a web scanner in the sandbox reaches the target, which must be up', async () => {
  const { server, url } = await startServer((_, response) =>
    response.end(sarif(sarifRun([{ ruleId: 'no-csp', ...at({ uri: `${url}/` }) }]))),
  );
  const web = `node -e 'fetch(process.argv[1]).then((reply) => reply.text()).then(console.log)' "$TIERGATE_TARGET"`;
  const project = await startProject({ settings: { loop: { sandbox: true } }, loop: { scanners: [CLEAN, web] } });
  expect(await scan(project, '--target', url)).toMatchObject({ code: 1, findings: [{ path: 'http://localhost/' }] });
  expect(await scan(project)).toMatchObject({ code: 0, skipped: [expect.stringContaining('fetch')] });
  expect((await project.json('status')).checks.map(({ result }) => result).sort()).toEqual(['fail', 'pass']);
  await once(server.close(), 'close');
  expect(await scan(project, '--target', url)).toEqual({ code: 2, stderr: expect.stringContaining('Nothing listens') });
});

test("npm's own audit is read, and its failure is not clean", async () => {
  const advisory = { id: 1, url: 'https://example.invalid/GHSA-1', title: 'Pollution', severity: 'high' };
  let status = 200;
  const { url } = await startServer((request, response) => {
    const bulk = { pad: [{ ...advisory, vulnerable_versions: '<2', cvss: { score: 8.1 } }] };
    const body = request.method === 'POST' ? bulk : { name: 'pad', versions: { '1.0.0': { version: '1.0.0' } } };
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  });
  const manifest = { name: 'app', dependencies: { pad: '1.0.0' } };
  const lock = { lockfileVersion: 3, packages: { '': manifest, 'node_modules/pad': { version: '1.0.0' } } };
  const project = await startProject({
    files: { 'package.json': JSON.stringify(manifest), 'package-lock.json': JSON.stringify(lock) },
    loop: { scanners: [`npm audit --json --no-update-notifier --registry ${url}`] },
  });
  expect(await scan(project)).toMatchObject({
    code: 1,
    findings: [{ tool: 'npm audit', rule: 'GHSA-1', cvss: 8.1, message: 'pad <2: Pollution' }],
  });
  status = 403;
  expect((await scan(project)).code).toBe(2);
});

test("Opus's triage counts only with lines that it read, and never passes a scan", async () => {
  const project = await startProject({
    files: { 'src/parse.js': 'eval(a);\neval(b);\neval(c);\neval(d);\neval(e);\n' },
  });
  const says = (number, said, ...evidence) => ({ number, verdict: said, reason: 'Why.', evidence });
  const findings = [
    says(2, 'false-positive', 'src/parse.js:2'),
    says(1, 'real', 'src/parse.js:1-2'),
    says(3, 'false-positive', 'src/parse.js:3', 'src/add.js:1'),
    says(4, 'false-positive'),
  ];
  project.script.work = [reads('src/parse.js'), verdict({ findings }), { text: 'No idea.' }];
  const result = await scan(project, '--triage');
  expect(result.code, result.stderr).toBe(1);
  expect(result.findings.map(({ triage }) => triage.verdict).join(' ')).toBe(
    'real false-positive unsure unsure unsure',
  );
  expect(result.findings[2].triage).toMatchObject({ unread: ['src/add.js:1'], model: expect.stringContaining('opus') });
  expect(await scan(project, '--triage')).toMatchObject({
    code: 2,
    outcome: 'fail',
    stderr: expect.stringContaining('malformed'),
  });
  project.expectTidy();
});

test('a flaw in a submodule is found', async () => {
  const project = await startProject({ files: { 'src/parse.js': '' } });
  project.write('src/lib/run.js', FLAWED);
  const inside = ['-C', 'src/lib', '-c', 'user.name=dev', '-c', 'user.email=dev@example.com'];
  for (const args of [
    ['init', '-q'],
    ['add', '.'],
    ['commit', '-qm', 'Add run'],
  ])
    project.git(...inside, ...args);
  project.git('-c', 'advice.addEmbeddedRepo=false', 'add', 'src/lib');
  project.commit();
  expect(project.git('ls-tree', 'HEAD', 'src/lib')).toMatch(/^160000/);
  expect(await scan(project)).toMatchObject({ code: 1, findings: [{ path: 'src/lib/run.js' }] });
});
