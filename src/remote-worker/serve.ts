// `tiergate worker`: takes jobs from the queue until it is interrupted.
import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { WorkflowError } from '../adviser/context.ts';
import { requireModel } from '../adviser/model-call.ts';
import type { MeteredSpend } from '../budget/meter.ts';
import { getErrorMessage, UsageError } from '../lib/errors.ts';
import { VERSION } from '../lib/package.ts';
import { createOutputScrubber, type LoopContext } from '../loop/context.ts';
import { jobSchema, parseMessage, type RemoteReply } from '../loop/remote/messages.ts';
import { openJobJournal, openLogJournal, openWorkerJournal, type RemoteWorker } from '../loop/remote/records.ts';
import { requireSandbox } from '../loop/sandbox/sandbox.ts';
import { clearAbandoned } from '../loop/sandbox/scratch.ts';
import { truncateMiddle } from '../loop/truncate.ts';
import { type JobQueue, openJobQueue } from '../store/postgres/job-queue.ts';
import { OWNER_PREFIX } from '../trial/hidden-tests.ts';
import { runJob } from './run-job.ts';

const POLL_MS = 500;
/** An outage of the store closes the worker's entry, so it is written again this often. */
const RENEW_MS = 10_000;
const MAX_DELIVERIES = 60;

interface WorkerOptions {
  url: string;
  slots: number;
  variables: string[];
  onReady(worker: RemoteWorker): void;
}

/** Returns false if `signal` fires first. */
const pause = (ms: number, signal: AbortSignal) => sleep(ms, true, { signal }).catch(() => false);

/** A job is no longer wanted once it is cancelled, or its sender has died or given up on this worker. */
async function isWanted({ services }: LoopContext, queue: JobQueue, id: string): Promise<boolean> {
  const [record] = await openJobJournal(services.store).entries({ run: id });
  return record?.open === true && (await queue.read('jobs', id))?.state === 'active';
}

/** Runs the job, and turns a failure into a reply. */
async function answerJob(loop: LoopContext, queue: JobQueue, data: string, variables: string[]): Promise<RemoteReply> {
  const meters: (() => MeteredSpend)[] = [];
  const serve: LoopContext['serve'] = async (config, overrides) => {
    const proxy = await loop.serve(config, overrides);
    meters.push(proxy.metered);
    return proxy;
  };
  const run = async () => runJob({ ...loop, serve }, queue, parseMessage(jobSchema, data, 'job'), variables);
  const result = await run().catch((error: unknown) => {
    const kind = error instanceof WorkflowError && error.failure === 'budget' ? 'budget' : 'worker';
    const message = truncateMiddle(createOutputScrubber(loop)(getErrorMessage(error)), 5000);
    return { output: '', failure: { kind, message } } as const;
  });
  const sum = (field: keyof RemoteReply['spend']) => meters.reduce((total, read) => total + read()[field], 0);
  return { ...result, spend: { cost: sum('cost'), estimatedCost: sum('estimatedCost'), requests: sum('requests') } };
}

/** The work was paid for, so an outage of the store is waited out. */
async function deliver(queue: JobQueue, id: string, reply: RemoteReply, signal: AbortSignal): Promise<void> {
  for (let count = 1; ; count++) {
    try {
      return await queue.complete(id, reply);
    } catch (error) {
      if (count === MAX_DELIVERIES || !(await pause(1000, signal))) throw error;
    }
  }
}

async function serveJob(
  context: LoopContext,
  queue: JobQueue,
  { id, data }: { id: string; data: string },
  worker: string,
  variables: string[],
): Promise<void> {
  const logs = openLogJournal(context.services.store);
  const lines: string[] = [];
  const saveLog = (open: boolean) => logs.save(logs.entry(id, { worker, lines }, { open, lasting: false }));
  const note = (text: string) => void (text && lines.push(createOutputScrubber(context)(text)));
  const ended = new AbortController();
  const signal = AbortSignal.any([context.signal, ended.signal]);

  async function watch(): Promise<void> {
    for (let saved = 0; await pause(POLL_MS, signal); ) {
      if (!(await isWanted(context, queue, id).catch(() => true))) ended.abort();
      if (saved === lines.length) continue;
      saved = lines.length;
      await saveLog(true).catch(() => {});
    }
  }

  let watching: Promise<void> | undefined;
  try {
    await saveLog(true);
    if (!(await isWanted(context, queue, id))) ended.abort();
    watching = watch();
    const loop = { ...context, signal, progress: note, say: note };
    const reply = signal.aborted ? undefined : await answerJob(loop, queue, data, variables);
    if (reply && !signal.aborted) {
      note(reply.failure?.message ?? reply.output);
      // The log is whole by the time that the job shows as ended.
      await saveLog(true).catch(() => {});
      await deliver(queue, id, reply, signal);
      context.say(`Job ${id} ${reply.failure ? `failed: ${reply.failure.message}` : 'is done.'}`);
    } else {
      note('The job was stopped.');
      await queue.fail(id);
      context.say(`Job ${id} was stopped.`);
    }
  } finally {
    ended.abort();
    await watching;
    await saveLog(false);
  }
}

/** A worker that can do no job would still take jobs, and keep them from workers that can. */
async function checkCanServe(loop: LoopContext, variables: string[]): Promise<void> {
  const { config } = loop.services;
  if (!config.loop.sandbox)
    throw new UsageError("A worker runs other machines' commands only in its sandbox. Remove `loop.sandbox: false`.");
  const unset = variables.find((name) => process.env[name] === undefined);
  if (unset) throw new UsageError(`--env names ${unset}, which is not set here. Set it, or leave it out.`);
  if (!Object.values(config.catalogue.tiers).some((model) => model?.provider.usable)) requireModel(loop, 'sonnet');
  await requireSandbox(config, loop.signal);
}

export async function serveJobs(context: LoopContext, { url, slots, variables, onReady }: WorkerOptions) {
  const { store } = context.services;
  const { signal } = context;
  await checkCanServe(context, variables);
  // The scratch folders of all jobs have one workspace's mark, by which a later worker finds what a killed one left.
  const loop = { ...context, workspace: 'remote-worker' };
  await clearAbandoned(loop, OWNER_PREFIX);

  const worker = { name: `${hostname()}:${process.pid}`, version: VERSION, slots };
  const journal = openWorkerJournal(store);
  const id = randomUUID();
  const register = (open: boolean) => journal.save(journal.entry(id, worker, { open, lasting: false }));
  const report = (error: unknown) => loop.say(getErrorMessage(error));
  const queue = await openJobQueue(url, { supervise: true });

  async function runSlot(): Promise<void> {
    while (!signal.aborted) {
      const job = await queue.take();
      if (job) await serveJob(loop, queue, job, worker.name, variables).catch(report);
      else await pause(POLL_MS, signal);
    }
  }

  async function stayRegistered(): Promise<void> {
    while (await pause(RENEW_MS, signal)) await register(true).catch(report);
    await register(false).catch(report);
  }

  try {
    await register(true);
    onReady(worker);
    await Promise.all([stayRegistered(), ...Array.from({ length: slots }, runSlot)]);
  } finally {
    await queue.close();
  }
}
