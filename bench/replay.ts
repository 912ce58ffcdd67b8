// How long `tiergate replay` takes over generated transcripts, and how much memory: `npm run bench:replay -- MEGABYTES`.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type ScriptedReply, scriptClaudeSession, toJsonLines } from '../test/support/transcripts.ts';

const TURNS = 20;
const STEPS = 12;
const PROMPTS = [
  'Plan how to split the billing module',
  'Go ahead and implement it',
  'Fix the crash in the export of invoices',
  'Review the changes on this branch',
  'Add tests for the discount rules',
];
const SOURCE = '  const total = rows.reduce((sum, row) => sum + row.amount, 0); // "net"\n';
const REPORT_USAGE = `process.on('exit', () => console.log(JSON.stringify(process.resourceUsage())))`;

function scriptCall(step: number, name: string, hasFailed: boolean): ScriptedReply['call'] {
  const file_path = `/srv/shop/src/${name}.js`;
  if (step % 4 === 0) return ['Read', { file_path }, SOURCE.repeat(160)];
  if (step % 4 === 1) return ['Bash', { command: `grep -rn ${name} src | head -40` }, SOURCE.repeat(40)];
  if (step % 4 === 2) return ['Edit', { file_path, old_string: SOURCE, new_string: SOURCE.repeat(9) }, 'Updated.'];
  const summary = `ℹ tests 60\nℹ pass ${hasFailed ? 59 : 60}\nℹ fail ${Number(hasFailed)}\n`;
  return ['Bash', { command: 'npm test' }, '✔ adds a row (1.2ms)\n'.repeat(60) + summary, hasFailed];
}

function scriptSession(number: number): string {
  const session = scriptClaudeSession(`session-${number}`, Date.UTC(2026, 0, 1) + number * 3_600_000);
  let prompt = 20_000;
  for (let turn = 0; turn < TURNS; turn++) {
    session.wait(60 * (turn % 9)).say(`${PROMPTS[turn % PROMPTS.length]} for ticket ${number * TURNS + turn}.`);
    for (let step = 0; step <= STEPS; step++) {
      prompt += 600;
      session.wait(6).reply({
        prompt,
        call: step < STEPS ? scriptCall(step, `m${number}x${turn}x${step}`, turn % 3 === 0 && step === 3) : undefined,
      });
    }
  }
  return toJsonLines(session.entries);
}

const wantedBytes = Number(process.argv[2] ?? 1000) * 1e6;
const folder = mkdtempSync(join(tmpdir(), 'tiergate-bench-'));
try {
  let bytes = 0;
  for (let number = 0; bytes < wantedBytes; number++) {
    const text = Buffer.from(scriptSession(number));
    writeFileSync(join(folder, `${number}.jsonl`), text);
    bytes += text.length;
  }
  const hook = join(folder, 'usage.cjs');
  writeFileSync(hook, REPORT_USAGE);
  const args = [...process.execArgv, '--require', hook, 'bin/tiergate.js', 'replay', folder];
  const started = performance.now();
  const lines = execFileSync(process.execPath, args, { env: { TIERGATE_HOME: folder }, encoding: 'utf8' }).split('\n');
  const seconds = (performance.now() - started) / 1000;
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(lines.at(-2) ?? '');
  console.log(`${Math.round(bytes / 1e6)} MB, ${lines[0]}`);
  const cpu = (userCPUTime + systemCPUTime) / 1e6;
  console.log(`${seconds.toFixed(1)} s, ${cpu.toFixed(1)} s of CPU, ${Math.round((maxRSS * 1024) / 1e6)} MB at most`);
} finally {
  rmSync(folder, { recursive: true, force: true });
}
