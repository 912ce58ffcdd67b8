// `tiergate replay` over generated transcripts of Claude Code, of about 2.4 MB each.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type ScriptedReply, scriptClaudeSession, toJsonLines } from '../../test/support/transcripts.ts';
import { count, type Group, time } from './feature.ts';
import { keep } from './inputs.ts';
import { createUser } from './user.ts';

const SESSIONS = 5;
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

function scriptCall(step: number, name: string, hasFailed: boolean): ScriptedReply['call'] {
  const file_path = `/srv/shop/src/${name}.js`;
  if (step % 4 === 0) return ['Read', { file_path }, SOURCE.repeat(160)];
  if (step % 4 === 1) return ['Bash', { command: `grep -rn ${name} src | head -40` }, SOURCE.repeat(40)];
  if (step % 4 === 2) return ['Edit', { file_path, old_string: SOURCE, new_string: SOURCE.repeat(9) }, 'Updated.'];
  const summary = `ℹ tests 60\nℹ pass ${hasFailed ? 59 : 60}\nℹ fail ${Number(hasFailed)}\n`;
  return ['Bash', { command: 'npm test' }, '✔ adds a row (1.2ms)\n'.repeat(60) + summary, hasFailed];
}

function scriptSession(number: number, turns: number): string {
  const session = scriptClaudeSession(`session-${number}`, Date.UTC(2026, 0, 1) + number * 3_600_000);
  let prompt = 20_000;
  for (let turn = 0; turn < turns; turn++) {
    session.wait(60 * (turn % 9)).say(`${PROMPTS[turn % PROMPTS.length]} for ticket ${number * turns + turn}.`);
    for (let step = 0; step <= STEPS; step++) {
      prompt += 100;
      session.wait(6).reply({
        prompt,
        call: step < STEPS ? scriptCall(step, `m${number}x${turn}x${step}`, turn % 3 === 0 && step === 3) : undefined,
      });
    }
  }
  return toJsonLines(session.entries);
}

export const replay: Group = async (setup) => {
  const user = createUser();
  async function prepare(name: string, sessions: number, turns: number) {
    const folder = await keep(setup, `transcripts-${sessions}x${turns}`, (made) => {
      for (let number = 0; number < sessions; number++)
        writeFileSync(join(made, `${number}.jsonl`), scriptSession(number, turns));
    });
    const requests = sessions * turns * (STEPS + 1);
    const run = () =>
      time(
        () => user.json(['replay', folder]),
        (report) => assert.deepEqual([report.sessions, report.requests], [sessions, requests]),
      );
    return { name, input: count(requests, 'requests'), run };
  }
  return [
    await prepare('many sessions', SESSIONS * setup.scale, TURNS),
    await prepare('one long session', 1, TURNS * setup.scale),
  ];
};
