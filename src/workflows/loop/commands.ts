// Runs the commands that a loop names: in the sandbox if they run the repository's code, and else as the user.
import type { Env } from '../../config/variables.ts';
import { singleQuoted } from '../../core/shell.ts';
import { type ScriptKind, shellCommand } from '../../evidence/strict-shell.ts';
import { childEnvironment } from '../../launch/environment.ts';
import { scrubCommandLine } from '../../lib/secrets/commands.ts';
import { withAbsoluteSearchPaths, withoutRepositoryVariables } from '../git.ts';
import { type Ran, supervise } from '../supervise.ts';
import { type Loop, MINUTE_MS, markOf, outputScrubberOf } from './loop.ts';
import { allowedEnvironment } from './sandbox/environment.ts';
import { inSandbox, type Sandbox, type Start, scratchVariables } from './sandbox/sandbox.ts';

interface LineOptions {
  /** What it is part of, such as an item's id. Its processes can be found by this. */
  owner: string;
  kind?: ScriptKind;
  input?: string;
  timeoutMs?: number;
}

/** `named` are variables to pass on beside those in `env` in loop.yaml. */
export function confinedEnvironment({ services: { config }, settings }: Loop, sandbox: Sandbox, named: string[] = []) {
  const env = allowedEnvironment(process.env, [...settings.env, ...named], config);
  return config.loop.sandbox ? { ...env, ...scratchVariables(sandbox) } : env;
}

/** What to start for a command that is to run in the sandbox, unless the user has turned that off. */
export function confine(
  { services: { config } }: Loop,
  sandbox: Sandbox,
  job: { command: string[]; env: Env; ports?: number[] },
): Start {
  return config.loop.sandbox
    ? inSandbox(config, sandbox, job)
    : { command: job.command, env: job.env, cwd: sandbox.root };
}

async function run(loop: Loop, line: string, start: Start, options: LineOptions): Promise<Ran> {
  const { owner, input, timeoutMs = loop.settings.commandMinutes * MINUTE_MS } = options;
  loop.progress(scrubCommandLine(line));
  // As a line for the shell it also carries the mark that a daemon cannot shed.
  const command = process.platform === 'win32' ? start.command : `exec ${start.command.map(singleQuoted).join(' ')}`;
  const job = { ...start, command, input, timeoutMs, mark: markOf(loop, owner), signal: loop.signal };
  const ran = await supervise(job).finally(() => loop.progress(''));
  const scrub = outputScrubberOf(loop);
  return { ...ran, stdout: scrub(ran.stdout), output: scrub(ran.output) };
}

/** For a line that may run the repository's code, or a worker's. */
export function runConfined(
  loop: Loop,
  sandbox: Sandbox,
  line: string,
  options: LineOptions & { named?: string[] },
): Promise<Ran> {
  const env = confinedEnvironment(loop, sandbox, options.named);
  return run(loop, line, confine(loop, sandbox, { command: shellCommand(line, options.kind), env }), options);
}

/** For `ship` and `notify`, which need the user's logins. `variables` are the only way in for text from a model. */
export function runAsUser(
  loop: Loop,
  line: string,
  options: LineOptions & { cwd: string; variables: Env },
): Promise<Ran> {
  const env = {
    ...childEnvironment(withAbsoluteSearchPaths(withoutRepositoryVariables(process.env)), loop.services.config),
    ...options.variables,
  };
  return run(loop, line, { command: shellCommand(line), cwd: options.cwd, env }, options);
}
