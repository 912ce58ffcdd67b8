// Opens the gateway in this process for a command that calls models, and reports the command's errors and cost.

import { type WorkflowContext, WorkflowError } from '../../adviser/context.ts';
import { openWorkflowContext } from '../../adviser/open-context.ts';
import { formatSpend, type MeteredSpend } from '../../budget/meter.ts';
import { loadConfig } from '../../config/load.ts';
import type { Config } from '../../core/config.ts';
import { StoreError, UsageError } from '../../lib/errors.ts';
import { createLogger } from '../logger.ts';
import { printMessage, printMultilineMessage } from '../output.ts';
import { createProgressLine } from '../progress.ts';
import type { WorkspaceOptions } from './workspace.ts';

const FAILURE_EXIT_CODE = 2;
const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

export interface WorkflowCommandOptions {
  adjustConfig?(config: Config): Config;
  /** The meters of any proxies that the command has started, whose spend counts towards its cost. */
  meters?: (() => MeteredSpend)[];
  needsKeys?: boolean;
  toExitCode?(error: unknown): number;
}

function printCost(spent: MeteredSpend[]): void {
  const requests = spent.reduce((sum, each) => sum + each.requests, 0);
  const calls = `${requests} ${requests === 1 ? 'call' : 'calls'}`;
  if (requests > 0) printMessage(`this cost ${formatSpend(spent)}, in ${calls}.`);
}

/** Returns the exit code of `work`, or by default 2 if it fails in any way. */
export async function withWorkflowContext(
  options: WorkspaceOptions,
  work: (context: WorkflowContext) => Promise<number>,
  {
    adjustConfig = (config) => config,
    meters = [],
    needsKeys,
    toExitCode = () => FAILURE_EXIT_CODE,
  }: WorkflowCommandOptions = {},
): Promise<number> {
  const line = createProgressLine();
  const stopping = new AbortController();
  const stop = () => stopping.abort();
  for (const signal of SIGNALS) process.on(signal, stop);
  let context: WorkflowContext | undefined;
  try {
    const config = adjustConfig(loadConfig({ env: process.env, file: options.config }));
    const log = createLogger({ ...config, logLevel: config.logLevel === 'info' ? 'warn' : config.logLevel });
    context = await openWorkflowContext(config, log, {
      directory: options.workspace ?? '.',
      signal: stopping.signal,
      progress: line.show,
      needsKeys,
    });
    return await work(context);
  } catch (error) {
    line.show('');
    const known = [WorkflowError, UsageError, StoreError].some((kind) => error instanceof kind);
    printMultilineMessage(
      error instanceof Error
        ? known
          ? error.message
          : `an internal error in tiergate: ${error.stack}`
        : String(error),
    );
    return toExitCode(error);
  } finally {
    line.show('');
    await context?.services.close();
    if (context) printCost([context.services.budget.metered, ...meters].map((read) => read()));
    for (const signal of SIGNALS) process.off(signal, stop);
  }
}
