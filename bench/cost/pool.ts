import { type ChildProcess, fork } from 'node:child_process';
import type { Replayed } from './replay.ts';
import type { Job } from './worker.ts';

/** Large bodies are short-lived, and a larger young generation spares most of the time spent collecting them. */
const NODE_FLAGS = ['--max-semi-space-size=64'];

function runJob(worker: ChildProcess, job: Job): Promise<Replayed> {
  return new Promise((resolve, reject) => {
    const fail = () => reject(new Error(`A worker ended while it played ${job.session.id} in the ${job.arm} arm.`));
    worker.once('exit', fail).once('message', (replayed: Replayed) => {
      worker.off('exit', fail);
      resolve(replayed);
    });
    worker.send(job);
  });
}

/** The results are in the order of the jobs. */
export async function runJobs(jobs: Job[], workers: number): Promise<Replayed[]> {
  const results: Replayed[] = [];
  const waiting = [...jobs.entries()];
  async function work(): Promise<void> {
    const worker = fork(new URL('worker.js', import.meta.url), { execArgv: [...process.execArgv, ...NODE_FLAGS] });
    try {
      for (let next = waiting.shift(); next; next = waiting.shift()) results[next[0]] = await runJob(worker, next[1]);
    } finally {
      waiting.length = 0;
      if (worker.connected) worker.disconnect();
    }
  }
  await Promise.all(Array.from({ length: Math.min(workers, jobs.length) }, work));
  return results;
}
