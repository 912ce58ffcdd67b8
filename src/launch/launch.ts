// Starts an agent against a running proxy. It prints nothing, and leaves this process's signals alone.
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import spawn from 'cross-spawn';
import { type LaunchContext, type LaunchSetup, RUN_TOKEN_VARIABLE } from '../agents/shared/launch.ts';
import type { Env } from '../config/variables.ts';
import type { Config } from '../core/config.ts';
import { isTier } from '../core/model.ts';
import { getErrorMessage, UsageError } from '../lib/errors.ts';
import { shippedPath } from '../lib/package.ts';
import { parseAgentCommand } from './agent-command.ts';
import { buildChildEnvironment } from './environment.ts';
import { genericLauncher } from './generic-launcher.ts';

/** What agents ask for by themselves. More would only make each request's hold on the budget larger. */
const DEFAULT_OUTPUT_TOKENS = 32_000;
const DEFAULT_CONTEXT_TOKENS = 200_000;

export interface LaunchRequest {
  command: string[];
  /** The proxy's settings, from `createRunConfig`, and its address. */
  config: Config;
  url: string;
  /** A tier or a model to pin. One that the agent's own arguments name comes first. */
  model?: string;
  env: Env;
  cwd: string;
  /** Where the agent's temporary settings go, if not in the system's temporary folder. */
  scratch?: string;
  /** Have the agent show who answered. */
  showsStatus?: boolean;
}

interface PreparedLaunch {
  command: string[];
  env: Env;
  /** To be called once the agent has ended. */
  finish(): void;
}

export interface AgentExit {
  code: number | null;
  signal: NodeJS.Signals | null;
}

export interface RunningAgent {
  kill(signal: NodeJS.Signals): void;
  /** Rejects with a UsageError if the command could not be started. */
  ended: Promise<AgentExit>;
}

function buildStatusCommand(url: string): LaunchContext['statusCommand'] {
  return { program: [process.execPath, shippedPath('bin', 'tiergate.js'), 'status-line', url], flags: [], env: {} };
}

/** A routed conversation must fit the tier that does most of the work. */
export function resolveTokenLimits({ catalogue }: Config, name: string): LaunchContext['limits'] {
  const model = (isTier(name) ? catalogue.tiers[name] : catalogue.models.get(name)) ?? catalogue.tiers.sonnet;
  return {
    context: model?.context ?? DEFAULT_CONTEXT_TOKENS,
    output: Math.min(model?.maxOutput ?? Infinity, DEFAULT_OUTPUT_TOKENS),
  };
}

export function toStartError(program: string, error: unknown): UsageError {
  const causes: Record<string, string> = {
    ENOENT: 'there is no such command. Install it, or give its path.',
    EACCES: 'it is not a file that this user may execute.',
  };
  const cause = causes[(error as NodeJS.ErrnoException).code ?? ''] ?? getErrorMessage(error);
  return new UsageError(`Cannot run ${program}: ${cause}`);
}

export function createPrivateFolder(parent: string): string {
  try {
    return mkdtempSync(join(parent, 'tiergate-run-'));
  } catch (error) {
    throw new UsageError(
      `Cannot make a temporary folder (${getErrorMessage(error)}). Set TMPDIR to one that you can write to.`,
    );
  }
}

export function removePrivateFolder(folder: string, setup?: LaunchSetup): void {
  try {
    setup?.saveFiles?.();
  } catch (error) {
    throw new UsageError(
      `Cannot copy the agent's new files to its home folder (${getErrorMessage(error)}). They are still in ${folder}.`,
    );
  }
  rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
}

/** Builds the command and the environment that start the agent. */
export async function prepareLaunch(request: LaunchRequest): Promise<PreparedLaunch> {
  const { command, config, url, cwd, scratch = tmpdir() } = request;
  const { agent, starter, args, assigned } = parseAgentCommand(command, cwd);
  const launcher = agent ? await agent.loadLauncher() : genericLauncher;
  const [program = '', ...leading] = starter;
  const routedModel = Object.keys(config.catalogue.tiers).length > 0 ? 'auto' : undefined;
  const model = launcher.readModel(args, (id) => config.catalogue.models.has(id)) || request.model || routedModel;
  if (!model) {
    throw new UsageError("Forwarding mode has no tiers to route to. Name one of the upstream's models with --model.");
  }
  const env = buildChildEnvironment(request.env, config);
  const token = config.server.authToken ?? 'unused';
  const folder = createPrivateFolder(scratch);
  try {
    const limits = resolveTokenLimits(config, model);
    const statusCommand = request.showsStatus ? buildStatusCommand(url) : undefined;
    const proxy = { url, token, model, routedModel, statusCommand, limits };
    const setup = launcher.setUp({ ...proxy, args, env: { ...env, ...assigned }, cwd, folder });
    // An `env NAME=value` in the command would override the variables that we set.
    const overridesSetup = (word: string) => Object.keys(setup.env).some((name) => word.startsWith(`${name}=`));
    // TIERGATE_RUN_URL lets `consult` and the like use this proxy. In preview mode it has no API key, so they must not.
    const runVariables = { TIERGATE_RUN_URL: config.mode === 'preview' ? undefined : url, [RUN_TOKEN_VARIABLE]: token };
    return {
      command: [program, ...leading.filter((word) => !overridesSetup(word)), ...(setup.args ?? args)],
      env: { ...env, ...runVariables, ...setup.env },
      finish: () => removePrivateFolder(folder, setup),
    };
  } catch (error) {
    removePrivateFolder(folder);
    throw error instanceof UsageError ? error : toStartError(program, error);
  }
}

export async function launch(request: LaunchRequest): Promise<RunningAgent> {
  return startAgent(await prepareLaunch({ showsStatus: process.stdout.isTTY, ...request }), request.cwd);
}

/** Starts the agent on this process's own terminal. */
export function startAgent({ command, env, finish }: PreparedLaunch, cwd: string): RunningAgent {
  const [program = '', ...args] = command;
  try {
    const child = spawn(program, args, { cwd, stdio: 'inherit', env });
    const ended = once(child, 'exit').then(
      ([code, signal]): AgentExit => ({ code, signal }),
      (error: unknown) => Promise.reject(toStartError(program, error)),
    );
    return { kill: (signal) => void child.kill(signal), ended: ended.finally(finish) };
  } catch (error) {
    finish();
    throw toStartError(program, error);
  }
}
