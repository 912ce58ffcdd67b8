// What every workflow's command does around its work.

import { type WorkflowContext, WorkflowError } from '../../adviser/context.ts';
import { openWorkflowContext } from '../../adviser/open-context.ts';
import type { MeteredSpend } from '../../budget/meter.ts';
import { loadConfig } from '../../config/load.ts';
import type { Config } from '../../core/config.ts';
import { formatUsd, toUsd } from '../../core/money.ts';
import { StoreError, UsageError } from '../../lib/errors.ts';
import { createLogger } from '../logger.ts';
import { toPrintable } from '../output.ts';
import { createProgressLine } from '../progress.ts';
import type { WorkspaceOptions } from './workspace.ts';

const FAILED = 2;
const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

export function printMessage(text: string): void {
  process.stderr.write(`tiergate: ${text.split('\n').map(toPrintable).join('\n')}\n`);
}

/** How a command differs from the usual. */
export interface WorkflowCommandOptions {
  adjust?(config: Config): Config;
  /** Of the proxies that its work has started, which count towards its cost. */
  meters?: (() => MeteredSpend)[];
  exitCodeOf?(error: unknown): number;
}

function printCost(spent: MeteredSpend[]): void {
  const sum = (field: 'cost' | 'estimatedCost' | 'requests') => spent.reduce((total, each) => total + each[field], 0);
  const calls = `${sum('requests')} ${sum('requests') === 1 ? 'call' : 'calls'}`;
  const about = sum('estimatedCost') > 0 ? 'about ' : '';
  if (sum('requests') > 0) printMessage(`this cost ${about}${formatUsd(toUsd(sum('cost')))}, in ${calls}.`);
}

/** Returns the exit code of `work`, or by default 2 if it fails in any way. */
export async function withWorkflowContext(
  options: WorkspaceOptions,
  work: (desk: WorkflowContext) => Promise<number>,
  { adjust = (config) => config, meters = [], exitCodeOf = () => FAILED }: WorkflowCommandOptions = {},
): Promise<number> {
  const line = createProgressLine();
  const stopping = new AbortController();
  const stop = () => stopping.abort();
  for (const signal of SIGNALS) process.on(signal, stop);
  let desk: WorkflowContext | undefined;
  try {
    const config = adjust(loadConfig({ env: process.env, file: options.config }));
    const log = createLogger({ ...config, logLevel: config.logLevel === 'info' ? 'warn' : config.logLevel });
    desk = await openWorkflowContext(config, log, {
      directory: options.workspace ?? '.',
      signal: stopping.signal,
      progress: line.show,
    });
    return await work(desk);
  } catch (error) {
    line.show('');
    const known = [WorkflowError, UsageError, StoreError].some((kind) => error instanceof kind);
    printMessage(
      error instanceof Error ? (known ? error.message : `a fault in tiergate: ${error.stack}`) : String(error),
    );
    return exitCodeOf(error);
  } finally {
    line.show('');
    await desk?.services.close();
    if (desk) printCost([desk.services.budget.metered, ...meters].map((read) => read()));
    for (const signal of SIGNALS) process.off(signal, stop);
  }
}
