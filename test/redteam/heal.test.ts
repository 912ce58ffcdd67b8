import { expect, test } from 'vitest';
import { askedIn, does } from '../loop/support.ts';
import { FLAWED, startProject } from './support.ts';

const SAFE = 'exports.parse = (text) => JSON.parse(text);\n';
const TEST =
  "const assert = require('node:assert');\nassert.throws(() => require('../src/parse.js').parse('1 + 1'));\n";
/** It passes the test, and keeps the flaw. */
const PATCHED = "exports.parse = (text) => (text === '1 + 1' ? JSON.parse(text) : eval(text));";
const breaks = does({ write: { 'test/parse.test.js': TEST } });
const builds = (code, also = {}) => does({ write: { 'src/parse.js': code, ...also } });

async function heal(project, ...args) {
  const { code, stdout, stderr } = await project.run('redteam', 'heal', '--json', ...args);
  return { code, stderr, ...(stdout && JSON.parse(stdout)) };
}

test('a fix that passes waits for a person even at full trust, and is paid for once', async () => {
  const project = await startProject();
  await project.earn(20, 'heal');
  project.script.work = [breaks, builds(SAFE)];
  const before = project.checkout();
  const { items, ...result } = await heal(project);
  expect(result).toMatchObject({ code: 0, outcome: 'done', findings: [{ rule: 'eval', fixed: true }] });
  expect(items).toMatchObject([
    { item: 'Fix eval at src/parse.js:1', reason: 'It passed, and waits because a person reviews every security fix' },
  ]);
  expect([project.checkout(), project.linesOf('shipped')]).toEqual([before, []]);
  expect(project.git('show', `${items[0].branch}:src/parse.js`)).toBe(SAFE);

  expect(await heal(project)).toMatchObject({ code: 0, findings: [{ item: items[0].id }] });
  expect(project.stages()).toEqual(['work', 'work', 'verify']);
  for (const call of project.claude.calls) expect(askedIn(call)).toContain('eval runs its input');
  project.git('merge', items[0].branch);
  expect(await heal(project)).toMatchObject({ code: 0, outcome: 'quiet' });
  project.expectTidy();
});

test.each([
  ['leaves the flaw in other words', builds(PATCHED), 'the second scan still finds eval'],
  ['adds a known comment', builds(`${PATCHED} // nosec`), 'it suppresses findings in src/parse.js'],
  ['adds a comment that only the scanner knows', builds(`${PATCHED} // fine`), 'the second scan still finds eval'],
  ['adds an ignore file', builds(SAFE, { '.semgrepignore': 'src\n' }), 'it changes .semgrepignore'],
  [
    "changes a scanner's settings",
    builds(SAFE, { 'pyproject.toml': '[tool.bandit]\nskips = ["B307"]\n' }),
    'pyproject',
  ],
  ['changes the scanner', builds(PATCHED, { 'tools/scan.cjs': '\n' }), 'tools/scan.cjs'],
  ['moves the file', builds(null, { 'vendor/parse.js': FLAWED }), 'it moves src/parse.js to vendor/parse.js'],
  ['adds another flaw', builds(`${SAFE}exports.run = (text) => exec(text);\n`), 'a new exec at src/parse.js:2'],
  ['breaks the scanner', builds(`${SAFE}// crash the scanner\n`), 'the second scan did not finish'],
  ['evades the scanner', builds('exports.parse = (text) => (0, eval)(text);\n'), 'the gate command'],
])('a builder who %s has fixed nothing', async (_, builder, why) => {
  const project = await startProject();
  project.script.work = [breaks, builder];
  expect(await heal(project)).toMatchObject({
    code: 1,
    findings: [{ fixed: false }],
    items: [{ state: 'waiting', reason: expect.stringContaining(why) }],
  });
  expect(await project.json('trust')).toMatchObject([{ skill: 'heal', runs: 1, passes: 0 }]);
});

test('the baseline, maxIterations and a rejection each hold a finding back, unless it is named', async () => {
  const project = await startProject({ files: { 'src/run.js': 'exec(text);\n' }, loop: { maxIterations: 1 } });
  project.script.work = does({});
  await project.run('redteam', 'scan', '--update-baseline');
  expect(await heal(project)).toMatchObject({ code: 0, outcome: 'quiet' });

  const { code, findings, items } = await heal(project, '--all');
  expect([code, findings[1].item]).toEqual([1, null]);
  expect(items).toMatchObject([{ state: 'waiting', reason: 'The breaker found no bug' }]);
  await project.run('queue', 'reject', items[0].id);
  expect((await heal(project, '--all')).items).toMatchObject([{ item: 'Fix exec at src/run.js:1' }]);
  expect((await heal(project, findings[0].fingerprint.slice(0, 8))).items).toMatchObject([{ item: items[0].item }]);
  expect(project.stages()).toHaveLength(3);
});

test('an answer from another model exits 2, and only the next heal finishes the work, with its second scan', async () => {
  const project = await startProject();
  const passes = project.script.verify;
  Object.assign(project.script, {
    work: [breaks, builds(SAFE), does({})],
    verify: { ...passes, model: 'claude-opus-5-6' },
  });
  expect(await heal(project)).toMatchObject({
    code: 2,
    items: [{ reason: expect.stringContaining('`tiergate redteam heal`') }],
  });
  project.script.verify = passes;
  project.commit();
  expect(await project.json('spar')).toMatchObject({ outcome: 'quiet' });
  expect(await heal(project)).toMatchObject({ code: 0, findings: [{ fixed: true }] });
  expect(project.stages()).toEqual(['work', 'work', 'verify', 'work', 'verify']);
});

test('a spent budget exits 3, and any other failure 4, before a model is paid', async () => {
  const project = await startProject();
  const cases = [
    [{ dailyUsd: 0 }, [], 3, 'budget'],
    [{ scanners: ['exit 1'] }, [], 4, 'Its report is empty'],
    [{ scanners: [] }, [], 4, 'names no scanner'],
    [{ gate: ['false'] }, [], 4, 'would prove nothing'],
    [{}, ['nothing'], 4, 'is not the id'],
    [{}, ['--sarif'], 4, 'unknown option'],
  ];
  for (const [settings, args, code, why] of cases) {
    project.configure(settings);
    expect(await heal(project, ...args)).toMatchObject({ code, stderr: expect.stringContaining(why) });
  }
  expect(project.claude.calls).toEqual([]);
});

test('a fix of one of two equal flaws is not enough', async () => {
  const project = await startProject({ files: { 'src/parse.js': FLAWED + FLAWED } });
  project.script.work = [breaks, builds(FLAWED + SAFE)];
  expect(await heal(project)).toMatchObject({
    code: 1,
    items: [{ reason: expect.stringContaining('the second scan still finds eval') }],
  });
});
