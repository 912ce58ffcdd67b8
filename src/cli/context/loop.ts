// Opens what the unattended loop's commands need: a workflow's context, the loop's settings and its own cap.
import { resolve } from 'node:path';
import { type WorkflowContext, WorkflowError } from '../../adviser/context.ts';
import type { MeteredSpend } from '../../budget/meter.ts';
import type { Config } from '../../core/config.ts';
import { toNanos } from '../../core/money.ts';
import { resolveWorkspace } from '../../evidence/workspace.ts';
import { digest } from '../../lib/hash.ts';
import type { LoopContext } from '../../loop/context.ts';
import { notifyOncePerDay, notifyUser } from '../../loop/notify.ts';
import { type LoopSettings, readLoopSettings } from '../../loop/settings.ts';
import { UNATTENDED_EXIT_CODES } from '../commands/loop/exit-codes.ts';
import { printMultilineMessage } from '../output.ts';
import { type WorkflowCommandOptions, withWorkflowContext } from './workflow.ts';
import type { WorkspaceOptions } from './workspace.ts';

type LoopHandler = (loop: LoopContext) => Promise<number>;

function toUnattendedExitCode(error: unknown): number {
  const failure = error instanceof WorkflowError ? error.failure : undefined;
  return failure === 'substituted' || failure === 'budget'
    ? UNATTENDED_EXIT_CODES[failure]
    : UNATTENDED_EXIT_CODES.failed;
}

/** The meter of each worker is added to `meters`, if the command keeps count. */
export function createLoopContext(
  context: WorkflowContext,
  settings: LoopSettings,
  meters?: (() => MeteredSpend)[],
): LoopContext {
  return {
    ...context,
    settings,
    say(text) {
      context.progress('');
      printMultilineMessage(text);
    },
    spent: () => [context.services.budget.metered, ...(meters ?? [])].reduce((sum, read) => sum + read().cost, 0),
    addSpend: (spend) => void meters?.push(() => ({ ...spend, byTier: new Map() })),
    async serve(config, overrides) {
      const server = await (await import('../listen.ts')).listen(config, context.services.log, { overrides });
      meters?.push(server.metered);
      return server;
    },
  };
}

/** Returns the exit code of `work`, or by default 2 if it fails in any way. */
export function withLoopContext(
  options: WorkspaceOptions,
  work: LoopHandler,
  toExitCode?: WorkflowCommandOptions['toExitCode'],
): Promise<number> {
  const { key, root } = resolveWorkspace(resolve(options.workspace ?? '.'));
  const settings = readLoopSettings(root);
  const meters: (() => MeteredSpend)[] = [];
  // One more cap, beside the user's own.
  const cap = { id: digest(key), daily: toNanos(settings.dailyUsd) };
  const adjustConfig = (config: Config) => ({ ...config, budgets: { ...config.budgets, loop: cap } });
  return withWorkflowContext(options, (context) => work(createLoopContext(context, settings, meters)), {
    adjustConfig,
    meters,
    needsKeys: true,
    toExitCode,
  });
}

/** For a loop that nobody watches: each kind of failure has its own exit code, and some notify a person. */
export function runUnattended(options: WorkspaceOptions, work: LoopHandler): Promise<number> {
  const notifying: LoopHandler = (loop) =>
    work(loop).catch(async (error: unknown) => {
      if (!(error instanceof WorkflowError)) throw error;
      if (error.failure === 'substituted') await notifyUser(loop, 'substituted', error.message);
      else if (error.failure !== 'budget' || !(await notifyOncePerDay(loop, 'budget', error.message))) throw error;
      return toUnattendedExitCode(error);
    });
  return withLoopContext(options, notifying, toUnattendedExitCode);
}
