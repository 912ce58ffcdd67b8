import { constants } from 'node:os';
import { loadConfig } from '../config/load.ts';
import type { Config } from '../core/config.ts';
import { UsageError } from '../core/errors.ts';
import { toNanos } from '../core/money.ts';
import { type Ending, type Launched, launch } from '../launch/launch.ts';
import { configForRun } from '../launch/proxy.ts';
import { recognise } from '../launch/recognise.ts';
import { readUsd } from './amount.ts';
import { listen } from './listen.ts';
import { createLogger } from './logger.ts';
import type { GlobalOptions } from './output.ts';
import { closingLines, openingLine } from './run-lines.ts';

/** The terminal sends these to the agent itself, and a second copy would read as a second key press. */
const FROM_KEYBOARD = ['SIGINT', 'SIGQUIT', 'SIGBREAK'] as const;
const PASSED_ON = ['SIGTERM', 'SIGHUP'] as const;
/** Dying of any other would dump a core with the keys in it, or not end Node at all. */
const RAISED_AGAIN: string[] = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGKILL'];
const KEPT_WARNINGS = 10;
/** The agent has gone, so this is time to settle its last request, and not to finish it. */
const CLOSE_MS = 500;

function say(lines: string[]): Promise<void> {
  return new Promise((resolve) => process.stderr.write(`${lines.join('\n')}\n`, () => resolve()));
}

/** The handlers stay after the agent has ended, so that no signal cuts the settling short. */
function leaveSignalsTo({ kill }: Launched): void {
  for (const signal of FROM_KEYBOARD) process.on(signal, () => {});
  // Windows raises SIGHUP when its console closes, but cannot send one.
  for (const signal of PASSED_ON) process.on(signal, () => kill(process.platform === 'win32' ? 'SIGTERM' : signal));
}

function endAs({ code, signal }: Ending): number {
  if (!signal) return code ?? 1;
  if (RAISED_AGAIN.includes(signal) && process.platform !== 'win32') {
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
  }
  return 128 + constants.signals[signal];
}

export async function run(command: string[], options: GlobalOptions & { budget?: string; model?: string }) {
  if (!command[0]) throw new UsageError('There is no command to run. Name an agent, as in `tiergate run -- claude`.');
  const { budget, model } = options;
  if (model?.trim() === '') throw new UsageError('--model needs a name, such as auto, a tier or the id of a model.');
  const limit = budget === undefined ? undefined : toNanos(readUsd(budget, 'tiergate run --budget 2.50 -- claude'));
  const load = () => configForRun(loadConfig({ env: process.env, file: options.config }), limit);
  const config = load();

  // The screen is the agent's, so what the proxy has to say waits for the end.
  let warnings: string[] = [];
  const keep = (line: string) => {
    warnings = [...warnings, line.trimEnd()].slice(-KEPT_WARNINGS);
  };
  const createQuietLogger = (settings: Config) => createLogger(settings, { isTTY: true, write: keep });
  const server = await listen(config, createQuietLogger(config), { load, createLogger: createQuietLogger });
  let ending: Ending;
  try {
    await say([openingLine(config, recognise(command, process.cwd()).isAgent)]);
    const agent = launch({ command, config, url: server.url, model, env: process.env, cwd: process.cwd() });
    leaveSignalsTo(agent);
    ending = await agent.ended;
  } finally {
    await server.close(CLOSE_MS);
  }
  await say([...warnings, ...closingLines(config, server.metered())]);
  return endAs(ending);
}
