// Sends one task to the remote workers, and waits for its reply. Every wait has an end.
import { randomUUID } from 'node:crypto';
import { isAbsolute } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { WorkflowError } from '../../adviser/context.ts';
import { toRelativePath } from '../../adviser/files.ts';
import { getErrorMessage, StoreError, UsageError } from '../../lib/errors.ts';
import { VERSION } from '../../lib/package.ts';
import { scrubCommandLine } from '../../lib/secrets/commands.ts';
import { openJobQueue } from '../../store/postgres/job-queue.ts';
import { createOutputScrubber, type LoopContext, MINUTE_MS } from '../context.ts';
import { withoutInterrupt } from '../sandbox/scratch.ts';
import type { LoopSettings } from '../settings.ts';
import { resolveWorkerCommand } from '../stages/agent.ts';
import { toOneLine } from '../truncate.ts';
import { importBundle } from './bundle.ts';
import { parseMessage, type RemoteJob, type RemoteReply, type RemoteTask, replySchema } from './messages.ts';
import { countSlots, type JobEnding, loadJobLog, openJobJournal } from './records.ts';
import { sendSource } from './source.ts';

const POLL_MS = 500;
/** How long a job waits for a worker, and for a store that is down. */
const PATIENCE_MS = MINUTE_MS;
const MAX_ATTEMPTS = 3;

/** A reply whose bundle has become a commit in this repository. */
export type RemoteResult = Omit<RemoteReply, 'bundle'> & { commit?: string };

export interface RemoteRequest {
  title: string;
  /** The owner of the scratch folders that the repository and the bundle pass through. */
  owner: string;
  base: string;
  /** The message of the commit that will hold the work. */
  message: string;
  settings: LoopSettings;
  task: RemoteTask;
  /** Stores finished work as soon as it arrives, so that it is not paid for again if this process is killed. */
  save(result: RemoteResult): Promise<unknown>;
}

/** Undefined means that no remote worker did the work, so it is still to be done. */
export type RemoteOutcome = RemoteResult | 'cancelled' | undefined;

/** The settings that an agent's run needs. Throws if they cannot be sent. */
function pickSettings(loop: LoopContext, settings: LoopSettings) {
  const { worker, workerTier, setup, gate, env, maxChangedLines, workerMinutes, commandMinutes } = settings;
  const command = resolveWorkerCommand({ settings, root: loop.root });
  if (command.some((word) => isAbsolute(word) && toRelativePath(loop.root, word) !== undefined))
    throw new UsageError('`worker` names a file in this checkout.');
  const scrub = (line: string) => createOutputScrubber(loop)(scrubCommandLine(line));
  if ([[worker].flat().join(' '), ...setup].some((line) => scrub(line) !== line))
    throw new UsageError('`worker` or `setup` holds a secret. Put it in a variable, and name that in `env`.');
  return { worker, workerTier, setup, gate: gate.map(scrub), env, maxChangedLines, workerMinutes, commandMinutes };
}

async function receiveReply(loop: LoopContext, request: RemoteRequest, reply: RemoteReply): Promise<RemoteResult> {
  const scrub = createOutputScrubber(loop);
  const { bundle, failure, ...rest } = reply;
  const result: RemoteResult = { ...rest, output: scrub(rest.output), secret: rest.secret && scrub(rest.secret) };
  if (failure) return { ...result, failure: { ...failure, message: scrub(failure.message) } };
  try {
    const onto = { parent: request.base, message: request.message };
    // The work has been paid for, so an interrupt must not lose it.
    result.commit = bundle && (await importBundle(withoutInterrupt(loop), request.owner, bundle, onto));
  } catch (error) {
    if (!(error instanceof WorkflowError)) throw error;
    return { ...result, failure: { kind: 'worker', message: scrub(error.message) } };
  }
  // If this fails, the result can still be judged.
  await request.save(result).catch((error: unknown) => loop.say(getErrorMessage(error)));
  return result;
}

/** Once `stopping` fires, jobs that no worker has taken are withdrawn. */
export async function openSender(loop: LoopContext, url: string, stopping: AbortSignal) {
  const { store } = loop.services;
  const queue = await openJobQueue(url);
  const sources = new Map<string, Promise<string>>();
  const storedIds: string[] = [];

  async function storeData(data: unknown): Promise<string> {
    const id = randomUUID();
    storedIds.push(id);
    await queue.send('sources', id, data);
    return id;
  }

  /** Tasks with one base share a source. If an outage of the store broke it off, the next task sends it again. */
  function sendSourceOnce({ owner, base }: RemoteRequest): Promise<string> {
    const source =
      sources.get(base) ??
      sendSource(loop, owner, base, storeData).catch((error: unknown) => {
        if (error instanceof StoreError) sources.delete(base);
        throw error;
      });
    sources.set(base, source);
    return source;
  }

  async function waitForEnd(id: string, runMs: number): Promise<RemoteReply | JobEnding> {
    const sentAt = performance.now();
    let readAt = sentAt;
    let takenAt: number | undefined;
    for (; ; await sleep(POLL_MS)) {
      try {
        // The log is read first, since a worker closes it only after it has completed the job.
        const log = await loadJobLog(store, id);
        const job = await queue.read('jobs', id);
        readAt = performance.now();
        if (job?.state === 'completed') return parseMessage(replySchema, job.output, "remote worker's reply");
        if (job?.state === 'cancelled') return 'cancelled';
        if (loop.signal.aborted) break;
        if (log) takenAt ??= readAt;
        if (!job || job.state === 'failed' || log?.open === false || readAt - (takenAt ?? readAt) > runMs)
          return 'lost';
        if (!log && (stopping.aborted || readAt - sentAt > PATIENCE_MS || (await countSlots(loop)) === 0)) break;
      } catch (error) {
        if (!(error instanceof StoreError) || loop.signal.aborted || performance.now() - readAt > PATIENCE_MS)
          throw error;
      }
    }
    return 'withdrawn';
  }

  async function attempt(request: RemoteRequest, title: string, job: Omit<RemoteJob, 'settings'>, runMs: number) {
    const id = randomUUID();
    const journal = openJobJournal(store);
    const record = { kind: job.task.kind, title, workspace: job.workspace };
    const entry = journal.entry(id, record, { open: true, lasting: false });
    // Unlike `save`, this closes the entries of dead workers, each of which would slow every later read.
    await journal.admit([], () => entry);
    let ending: JobEnding = 'failed';
    try {
      await queue.send('jobs', id, job);
      const end = await waitForEnd(id, runMs);
      const result = typeof end === 'string' ? undefined : await receiveReply(loop, request, end);
      if (typeof end === 'string') ending = end;
      else if (!result?.failure) ending = 'done';
      // A worker that failed at no cost, as with a revoked key, says nothing about the task.
      else if (result.spend.cost === 0) ending = 'declined';
      return { ending, result };
    } finally {
      // Either step makes the worker stop, and nothing reads this job again. So a result is kept even if both fail.
      const ended = { ...entry, open: false, value: { ...record, ending } };
      await Promise.allSettled([queue.remove('jobs', id), journal.save(ended)]);
    }
  }

  /** Throws the reason why the work must be done here. */
  async function send(request: RemoteRequest): Promise<RemoteOutcome> {
    const { base, settings, task } = request;
    const title = toOneLine(createOutputScrubber(loop)(request.title), 200);
    const picked = pickSettings(loop, settings);
    const source = await sendSourceOnce(request);
    const job = { version: VERSION, workspace: loop.workspace, source, base, settings: picked, task };
    // Besides `setup`, one command's time is allowed for the clone and one for the commit.
    const runMs = (picked.workerMinutes + (picked.setup.length + 2) * picked.commandMinutes) * MINUTE_MS;
    for (let count = 0; count < MAX_ATTEMPTS && !stopping.aborted; count++) {
      const { ending, result } = await attempt(request, title, job, runMs);
      if (ending === 'cancelled') return ending;
      if (ending === 'withdrawn') throw new UsageError('No remote worker took it.');
      if (ending === 'declined') throw new UsageError(`A remote worker declined it: ${result?.failure?.message}`);
      if (result) return result;
      loop.say(`The remote worker of "${title}" was lost.`);
    }
    throw new UsageError('Its remote workers were lost.');
  }

  return {
    send,
    async close() {
      await Promise.allSettled(storedIds.map((id) => queue.remove('sources', id)));
      await queue.close().catch((error: unknown) => loop.say(getErrorMessage(error)));
    },
  };
}
