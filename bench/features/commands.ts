// The commands whose input is a text, a folder of skills or a scanner's report.
import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Json } from '../../test/support/simulator-types.ts';
import { scratchFolder } from '../overhead/scratch.ts';
import { listing, prose } from '../overhead/text.ts';
import { seeded } from '../random.ts';
import { count, type Feature, type Group, time } from './feature.ts';
import { openRepository, sourcePath, TASK } from './inputs.ts';
import { createUser } from './user.ts';

const SKILLS = 30;
const PASTED_BYTES = 2000;
const FINDINGS = 1000;
const FINDINGS_PER_FILE = 2;
const RULES = 50;

function writeSkills(skills: number): string {
  const folder = scratchFolder();
  for (let index = 0; index < skills; index++) {
    const name = `team-${index}`;
    const head = `name: ${name}\ndescription: Refill shelf${index}.\ntriggers: ["^refill|restock ... shelf${index}"]`;
    mkdirSync(join(folder, name));
    writeFileSync(join(folder, name, 'SKILL.md'), `---\n${head}\n---\n\n${prose(seeded(index), 600)}\n`);
  }
  return folder;
}

export const skills: Group = async ({ scale }) => {
  const own = SKILLS * scale;
  const folder = writeSkills(own);
  const user = createUser({ settings: { contracts: { dirs: [folder] } } });
  const pasted = `\n\n\`\`\`\n${listing(seeded(1), PASTED_BYTES * scale)}\`\`\``;
  const last = `team-${own - 1}`;
  const countOwn = (items: Json[]) => items.filter(({ file }) => file?.startsWith(folder)).length;
  const command = (name: string, args: string[], read: (data: Json) => unknown, expected: unknown): Feature => ({
    name,
    input: count(own, 'skills'),
    run: () =>
      time(
        () => user.json([...name.split(' '), ...args]),
        (data) => assert.deepEqual(read(data), expected),
      ),
  });
  return [
    command('route', [TASK + pasted], ({ intent }) => intent, 'debug'),
    command('prompt', [`Refill shelf${own - 1}${pasted}`], ({ skill }) => skill, last),
    command('skills list', [], (data) => countOwn(data.skills), own),
    command('skills search', [`shelf${own - 1}`], (data) => data.skills[0].id, last),
    command('skills lint', [folder], ({ files, findings }) => [files, findings], [own, []]),
    command('assets', [], ({ assets }) => assets.filter(({ state }: Json) => state === 'added').length, own),
  ];
};

export const scan: Group = async (setup) => {
  const findings = FINDINGS * setup.scale;
  const user = createUser({ cwd: (await openRepository(setup, findings)).root });
  const random = seeded(1);
  const results = Array.from({ length: findings }, (_, index) => {
    const artifactLocation = { uri: sourcePath(Math.floor(index / FINDINGS_PER_FILE)) };
    const region = { startLine: 1 + (index % FINDINGS_PER_FILE) };
    const locations = [{ physicalLocation: { artifactLocation, region } }];
    return { ruleId: `R${index % RULES}`, level: 'error', message: { text: prose(random, 120) }, locations };
  });
  const file = join(user.home, 'report.sarif');
  writeFileSync(file, JSON.stringify({ version: '2.1.0', runs: [{ tool: { driver: { name: 'lint' } }, results }] }));
  const act = () => user.json(['redteam', 'scan', '--sarif', file], { code: 1 });
  const check = (report: Json) => assert.equal(report.findings.filter(({ fails }: Json) => fails).length, findings);
  return [{ name: 'redteam scan --sarif', input: count(findings, 'findings'), run: () => time(act, check) }];
};
