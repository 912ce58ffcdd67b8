// Turns that go through `tiergate run`. The rig has no place for a wrapper, so each is one of its `!command` turns.
import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Scenario } from './agents.rig.ts';
import { MORE_AGENTS } from './more-agents/index.ts';
import { AGENTS, CLIENTS, PROMPTS, quoted } from './shared.ts';

/** The agent has its own /tmp and /home, which may hide the clone, so it finds what it needs here. */
const SHOWN = '/media';

export const launchTurn = (index: number) => `!exec sh ${SHOWN}/turn-${index}.sh`;

function argvOf({ agent }: Scenario, prompt: string, resumes: boolean): string[] {
  if (MORE_AGENTS[agent]) return MORE_AGENTS[agent].argv(prompt, resumes);
  const { client } = AGENTS[agent];
  const argv: string[] = CLIENTS[client]('').argv(prompt, resumes, []);
  // Choosing the provider and the model is the job under test.
  if (client === 'pi') argv.splice(argv.indexOf('--provider'), 4);
  return argv;
}

function commandOf(scenario: Scenario, turn: string, resumes: boolean): string[] {
  const argv = argvOf(scenario, PROMPTS[turn] ?? turn, resumes);
  return [`${SHOWN}/node`, `${SHOWN}/clone/bin/tiergate.js`, 'run', ...(scenario.runFlags ?? []), '--', ...argv];
}

/** Only to be called inside the rig, whose mounts are its own and end with it. */
export function prepareLaunches(scenario: Scenario, folder: string, node: string, env: Record<string, string>): void {
  execFileSync('mount', ['-t', 'tmpfs', 'tmpfs', SHOWN]);
  const sources = { clone: fileURLToPath(new URL('..', import.meta.url)), home: folder, node };
  for (const [name, source] of Object.entries(sources)) {
    const target = join(SHOWN, name);
    if (source === node) writeFileSync(target, '');
    else mkdirSync(target);
    execFileSync('mount', ['--bind', source, target]);
  }
  const variables = Object.entries({ ...env, ...MORE_AGENTS[scenario.agent]?.env, TIERGATE_HOME: folder }).map((pair) =>
    pair.join('=').replace(folder, `${SHOWN}/home`),
  );
  for (const [index, turn] of scenario.turns.entries()) {
    const words = [...variables, ...commandOf(scenario, turn, index > 0)];
    const line = `env ${words.map(quoted).join(' ')}`;
    const inTerminal =
      index > 0 && MORE_AGENTS[scenario.agent]?.resumeInTerminal?.(line, quoted(PROMPTS[turn] ?? turn));
    writeFileSync(`${SHOWN}/turn-${index}.sh`, inTerminal || `exec ${line}\n`);
  }
}
