// Finds which coding agent a command line starts, also behind `npx`, `env` and the like.
import { existsSync, realpathSync } from 'node:fs';
import { resolve, win32 } from 'node:path';
import { AGENTS, findAgent } from '../agents/index.ts';
import type { CodingAgent } from '../agents/types.ts';
import type { Env } from '../config/variables.ts';

/** Programs that start the script or package named after them. */
const RUNNERS = ['node', 'bun', 'npm', 'npx', 'bunx', 'pnpx', 'pnpm', 'yarn'];
const RUNNER_VERBS = ['dlx', 'exec', 'x'];
const RUNNER_FLAGS_WITH_VALUE = ['-p', '--package', '-r', '--require', '--import', '--loader', '--env-file'];
const NPM_FLAGS_WITH_VALUE = ['--package', '-c', '--call', '-w', '--workspace', '--prefix', '--registry'];
/** Programs that run the rest of their arguments as a command, and the words of their own that may come first. */
const WRAPPERS = new Map([
  ['env', { alone: /^\w+=|^--unset=/, withValue: ['-u', '--unset'] }],
  ['time', { alone: /^-/, withValue: ['-f', '--format', '-o', '--output'] }],
  ['nice', { alone: /^-/, withValue: ['-n', '--adjustment'] }],
]);

/** Splits on either kind of slash, and drops a Windows extension or a package's version. */
function toProgramName(word: string): string {
  return win32
    .basename(word)
    .toLowerCase()
    .replace(/\.(?:exe|cmd|bat)$|@[^@]*$/, '');
}

/** Where the command after any wrappers begins. A flag that we do not know, such as `env -i`, ends the search. */
function skipWrappers(command: string[]): number {
  let start = 0;
  for (;;) {
    const wrapper = WRAPPERS.get(toProgramName(command[start] ?? ''));
    if (!wrapper) return start;
    for (start++; ; start++) {
      const word = command[start] ?? '';
      if (wrapper.withValue.includes(word)) start++;
      else if (word !== '--' && !wrapper.alone.test(word)) break;
    }
  }
}

function findProgramIndex(command: string[]): number {
  const runner = toProgramName(command[0] ?? '');
  if (!RUNNERS.includes(runner)) return 0;
  const withValue = runner === 'npm' ? NPM_FLAGS_WITH_VALUE : RUNNER_FLAGS_WITH_VALUE;
  const isProgram = (word: string, index: number) =>
    index > 0 && !word.startsWith('-') && !RUNNER_VERBS.includes(word) && !withValue.includes(command[index - 1] ?? '');
  return Math.max(0, command.findIndex(isProgram));
}

/** npm takes every flag for itself up to a `--`, even after the program's name. */
function splitForNpm(starter: string[], rest: string[]): Pick<AgentCommand, 'starter' | 'args'> {
  const end = rest.includes('--') ? rest.indexOf('--') : rest.length;
  const firstFlag = rest.findIndex((word) => word.startsWith('-'));
  const own = firstFlag < 0 ? end : firstFlag;
  return {
    starter: [...starter, ...rest.slice(own, end), '--'],
    args: [...rest.slice(0, own), ...rest.slice(end + 1)],
  };
}

function findAgentByProgram(word: string, cwd: string): CodingAgent | undefined {
  const path = resolve(cwd, word);
  const places = [word, existsSync(path) ? realpathSync(path) : ''].map((place) => place.replaceAll('\\', '/'));
  return (
    findAgent(toProgramName(word)) ?? AGENTS.find(({ installPath }) => places.some((place) => installPath.test(place)))
  );
}

interface AgentCommand {
  /** Undefined for a command that is no known agent. */
  agent?: CodingAgent;
  /** The arguments that start the agent, such as `npx codex`. `args` are the agent's own. */
  starter: string[];
  args: string[];
  /** The variables that an `env` in the command sets. */
  assigned: Env;
}

/** The command with which the loop runs an agent as its worker. */
export function buildUnattendedCommand(id: string, isSandboxed: boolean): string[] {
  const agent = findAgent(id);
  return [id, ...((isSandboxed && agent?.sandboxedArgs) || agent?.unattendedArgs || [])];
}

/** Which agent a command starts, and where that agent's own arguments begin. */
export function parseAgentCommand(command: string[], cwd: string): AgentCommand {
  const start = skipWrappers(command);
  const index = start + findProgramIndex(command.slice(start));
  const agent = findAgentByProgram(command[index] ?? '', cwd);
  if (!agent) return { starter: command.slice(0, 1), args: command.slice(1), assigned: {} };
  const pairs = command.slice(0, start).map((word) => /^(\w+)=(.*)/s.exec(word));
  const assigned = Object.fromEntries(pairs.flatMap((pair) => (pair ? [[pair[1], pair[2]]] : [])));
  const [starter, args] = [command.slice(0, index + 1), command.slice(index + 1)];
  const npmTakesFlags = toProgramName(command[start] ?? '') === 'npm' && !starter.includes('--', start);
  return { agent, assigned, ...(npmTakesFlags ? splitForNpm(starter, args) : { starter, args }) };
}
