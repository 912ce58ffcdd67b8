// Runs one job on a worker's machine. The job names a commit, commands and a cap. What they may read and reach, and which
// keys pay, is decided by this machine's own settings.
import { existsSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { requireModel } from '../adviser/model-call.ts';
import { UsageError } from '../lib/errors.ts';
import { VERSION } from '../lib/package.ts';
import type { LoopContext } from '../loop/context.ts';
import { checkWorker } from '../loop/preflight.ts';
import { createBundle } from '../loop/remote/bundle.ts';
import type { RemoteJob, RemoteReply } from '../loop/remote/messages.ts';
import { withSource } from '../loop/remote/source.ts';
import { isVisible } from '../loop/sandbox/visibility.ts';
import { requireWorker, resolveWorkerCommand } from '../loop/stages/agent.ts';
import { workOnOrder } from '../loop/stages/worker.ts';
import type { JobQueue } from '../store/postgres/job-queue.ts';
import { readArmVersions } from '../trial/arms.ts';
import { createOwner } from '../trial/hidden-tests.ts';
import { attemptTask } from '../trial/run-task.ts';
import type { TrialArm } from '../trial/types.ts';

type JobResult = Omit<RemoteReply, 'spend' | 'bundle'> & { commit?: string };

/** Throws unless this machine would do the work as the sender's would. */
function checkJob(loop: LoopContext, { version, settings, task }: RemoteJob, variables: string[]): void {
  const { config } = loop.services;
  if (version !== VERSION) throw new UsageError(`It runs tiergate ${VERSION}, and the job is from ${version}.`);
  const withheld = settings.env.find((name) => !variables.includes(name));
  if (withheld) throw new UsageError(`The job needs ${withheld}. Start the worker with \`--env ${withheld}\`.`);
  const unseen = resolveWorkerCommand(loop).find(
    (word) => isAbsolute(word) && !(existsSync(word) && isVisible(config, process.env, word)),
  );
  if (unseen) throw new UsageError(`Its sandbox does not show ${unseen}. Install that, and add it to \`loop.read\`.`);
  if (task.kind === 'work') checkWorker(loop);
  else checkArm(loop, task.arm);
}

function checkArm(loop: LoopContext, arm: TrialArm & { versions: object }): void {
  requireWorker(loop);
  requireModel(loop, arm.tier ?? 'sonnet');
  if (!isDeepStrictEqual(readArmVersions(loop.services.config, arm), arm.versions))
    throw new UsageError(`Its models, rules or contracts for the arm ${arm.name} differ from the trial's.`);
}

async function runTask(loop: LoopContext, { base, settings, task }: RemoteJob): Promise<JobResult> {
  if (task.kind === 'work') {
    const { config } = loop.services;
    const services = { ...loop.services, config: { ...config, budgets: { ...config.budgets, loop: task.cap } } };
    const assignment = { item: task.item, from: base, order: task.order, role: 'work' } as const;
    return workOnOrder({ ...loop, services }, createOwner(), assignment);
  }
  const { prompt, arm, budget, hidden } = task;
  const job = { task: { prompt, base, setup: settings.setup }, arm, worker: settings.worker, budget, hidden };
  const { requests, overBudget, interruption, commit } = await attemptTask(loop, job);
  const kind = overBudget ? 'budget' : interruption?.outcome === 'stopped' ? 'stopped' : 'worker';
  const failure = interruption && ({ kind, message: interruption.reason ?? '' } as const);
  return { output: '', requestsByTier: requests, failure, commit };
}

/** `variables` are those of this machine that a job may ask for. */
export async function runJob(
  context: LoopContext,
  queue: JobQueue,
  job: RemoteJob,
  variables: string[],
): Promise<Omit<RemoteReply, 'spend'>> {
  const loop: LoopContext = {
    ...context,
    settings: job.settings,
    isRemoteJob: true,
    serve: (config, overrides) => context.serve(config, { ...overrides, workspace: job.workspace }),
  };
  checkJob(loop, job, variables);
  const read = async (id: string) => (await queue.read('sources', id))?.data ?? '';
  return withSource(loop, createOwner(), job, read, async (inSource) => {
    const { commit, ...result } = await runTask(inSource, job);
    return { ...result, bundle: commit && (await createBundle(inSource, job.base, commit)) };
  });
}
