// Runs the commands of loop.yaml: in the sandbox if they run the repository's code, and otherwise as the user.

import { withAbsoluteSearchPaths, withoutRepositoryVariables } from '../../adviser/git/run.ts';
import type { Env } from '../../config/variables.ts';
import { type ScriptKind, shellCommand } from '../../evidence/strict-shell.ts';
import { buildChildEnvironment } from '../../launch/environment.ts';
import { scrubCommandLine } from '../../lib/secrets/commands.ts';
import { singleQuote } from '../../lib/shell-quote.ts';
import { createOutputScrubber, type LoopContext, MINUTE_MS, toOwnerMark } from '../context.ts';
import { filterEnvironment } from './environment.ts';
import { type PreparedCommand, type Sandbox, toScratchVariables, wrapInSandbox } from './sandbox.ts';
import { type SupervisedResult, supervise } from './supervise.ts';

interface CommandLineOptions {
  /** What the command belongs to, such as an item's id. Its processes can be found by this. */
  owner: string;
  kind?: ScriptKind;
  input?: string;
  timeoutMs?: number;
}

/** `extraVariables` are passed on in addition to those in `env` in loop.yaml. */
export function buildSandboxEnvironment(
  { services: { config }, settings }: LoopContext,
  sandbox: Sandbox,
  extraVariables: string[] = [],
) {
  const env = filterEnvironment(process.env, [...settings.env, ...extraVariables], config);
  return config.loop.sandbox ? { ...env, ...toScratchVariables(sandbox) } : env;
}

/** Wraps a command in the sandbox, unless the user has turned that off. */
export function prepareCommand(
  { services: { config } }: LoopContext,
  sandbox: Sandbox,
  job: { command: string[]; env: Env; ports?: number[] },
): PreparedCommand {
  return config.loop.sandbox
    ? wrapInSandbox(config, sandbox, job)
    : { command: job.command, env: job.env, cwd: sandbox.root };
}

async function runCommandLine(
  loop: LoopContext,
  line: string,
  start: PreparedCommand,
  options: CommandLineOptions,
): Promise<SupervisedResult> {
  const { owner, input, timeoutMs = loop.settings.commandMinutes * MINUTE_MS } = options;
  loop.progress(scrubCommandLine(line));
  // It is started through a shell, where `supervise` can set the resource limit that marks its daemons.
  const command = process.platform === 'win32' ? start.command : `exec ${start.command.map(singleQuote).join(' ')}`;
  const job = { ...start, command, input, timeoutMs, mark: toOwnerMark(loop, owner), signal: loop.signal };
  const result = await supervise(job).finally(() => loop.progress(''));
  const scrub = createOutputScrubber(loop);
  return { ...result, stdout: scrub(result.stdout), output: scrub(result.output) };
}

/** For a line that may run the repository's code, or a worker's. */
export function runSandboxed(
  loop: LoopContext,
  sandbox: Sandbox,
  line: string,
  options: CommandLineOptions & { extraVariables?: string[]; variables?: Env; ports?: number[] },
): Promise<SupervisedResult> {
  const env = { ...buildSandboxEnvironment(loop, sandbox, options.extraVariables), ...options.variables };
  return runCommandLine(
    loop,
    line,
    prepareCommand(loop, sandbox, { command: shellCommand(line, options.kind), env, ports: options.ports }),
    options,
  );
}

/**
 * For `ship` and `notify`, which need the user's logins. A model's text may reach them only through `variables` or the
 * input, never in the command line.
 */
export function runAsUser(
  loop: LoopContext,
  line: string,
  options: CommandLineOptions & { cwd: string; variables: Env },
): Promise<SupervisedResult> {
  const env = {
    ...buildChildEnvironment(withAbsoluteSearchPaths(withoutRepositoryVariables(process.env)), loop.services.config),
    ...options.variables,
  };
  return runCommandLine(loop, line, { command: shellCommand(line), cwd: options.cwd, env }, options);
}
