import { constants } from 'node:os';
import { loadConfig } from '../../../config/load.ts';
import type { Config } from '../../../core/config.ts';
import { toNanos } from '../../../core/money.ts';
import { parseAgentCommand } from '../../../launch/agent-command.ts';
import { type AgentExit, launch, type RunningAgent } from '../../../launch/launch.ts';
import { createRunConfig } from '../../../launch/run-config.ts';
import { UsageError } from '../../../lib/errors.ts';
import { parseUsd } from '../../arguments.ts';
import { listen } from '../../listen.ts';
import { createLogger } from '../../logger.ts';
import type { GlobalOptions } from '../../output.ts';
import { formatClosingLines, formatOpeningLine } from './run-lines.ts';

/** The terminal sends these to the agent itself, and a second copy would read as a second key press. */
const KEYBOARD_SIGNALS = ['SIGINT', 'SIGQUIT', 'SIGBREAK'] as const;
const FORWARDED_SIGNALS = ['SIGTERM', 'SIGHUP'] as const;
/** Dying of any other would dump a core with the keys in it, or not end Node at all. */
const RERAISED_SIGNALS: string[] = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGKILL'];
const MAX_KEPT_WARNINGS = 10;
/** The agent has gone, so this is time to settle its last request, and not to finish it. */
const CLOSE_MS = 500;

function writeToStderr(lines: string[]): Promise<void> {
  return new Promise((resolve) => process.stderr.write(`${lines.join('\n')}\n`, () => resolve()));
}

/** The handlers stay after the agent has ended, so that no signal cuts the settling short. */
function forwardSignals({ kill }: RunningAgent): void {
  for (const signal of KEYBOARD_SIGNALS) process.on(signal, () => {});
  // Windows raises SIGHUP when its console closes, but cannot send one.
  for (const signal of FORWARDED_SIGNALS)
    process.on(signal, () => kill(process.platform === 'win32' ? 'SIGTERM' : signal));
}

function exitLikeAgent({ code, signal }: AgentExit): number {
  if (!signal) return code ?? 1;
  if (RERAISED_SIGNALS.includes(signal) && process.platform !== 'win32') {
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
  }
  return 128 + constants.signals[signal];
}

export async function runAgent(command: string[], options: GlobalOptions & { budget?: string; model?: string }) {
  if (!command[0]) throw new UsageError('There is no command to run. Name an agent, as in `tiergate run -- claude`.');
  const { budget, model } = options;
  if (model?.trim() === '') throw new UsageError('--model needs a name, such as auto, a tier or the id of a model.');
  const limit = budget === undefined ? undefined : toNanos(parseUsd(budget, 'tiergate run --budget 2.50 -- claude'));
  const load = () => createRunConfig(loadConfig({ env: process.env, file: options.config }), limit);
  const config = load();

  // The screen is the agent's, so what the proxy has to say waits for the end.
  let warnings: string[] = [];
  const keep = (line: string) => {
    warnings = [...warnings, line.trimEnd()].slice(-MAX_KEPT_WARNINGS);
  };
  const createQuietLogger = (settings: Config) => createLogger(settings, { isTTY: true, write: keep });
  const server = await listen(config, createQuietLogger(config), { load, createLogger: createQuietLogger });
  let ending: AgentExit;
  try {
    await writeToStderr([formatOpeningLine(config, parseAgentCommand(command, process.cwd()).isAgent)]);
    const agent = launch({ command, config, url: server.url, model, env: process.env, cwd: process.cwd() });
    forwardSignals(agent);
    ending = await agent.ended;
  } finally {
    await server.close(CLOSE_MS);
  }
  await writeToStderr([...warnings, ...formatClosingLines(config, server.metered())]);
  return exitLikeAgent(ending);
}
