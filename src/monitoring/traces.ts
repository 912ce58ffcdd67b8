// The OpenTelemetry SDK runs in a thread of its own. There it keeps off the event loop, sees only the variables that
// are meant for it, and can be ended in the middle of its retries, which it offers no way to cancel.

import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import type { Config } from '../core/config.ts';
import { getErrorMessage } from '../lib/errors.ts';
import { shippedPath } from '../lib/package.ts';
import type { Timeline } from './timeline.ts';
import { planTracing } from './trace-plan.ts';

/** How long the last spans may take to leave. */
const FLUSH_MS = 1000;

export interface Traces {
  add(ended: Timeline): void;
  close(): Promise<void>;
}

/** Undefined when traces are off, and then nothing has been loaded. Whatever goes wrong is only a warning. */
export async function openTraces(
  settings: Config['tracing'],
  warn: (message: string) => void,
): Promise<Traces | undefined> {
  const plan = planTracing(settings);
  if (plan.state === 'unusable') warn(`No traces are sent, because ${plan.why}. ${plan.fix}`);
  if (plan.state !== 'on') return undefined;

  const thread = new Worker(shippedPath('dist', 'src', 'monitoring', 'trace-thread.js'), {
    workerData: { url: plan.url, json: plan.json },
    env: plan.variables,
    execArgv: [],
  });
  thread.on('error', (error) => warn(`No more traces are sent. ${getErrorMessage(error)}`));
  const ended = new Promise((resolve) => thread.once('exit', resolve));
  try {
    await once(thread, 'message');
  } catch {
    return undefined;
  }
  thread.on('message', warn).unref();

  return {
    add: (timeline) => thread.postMessage(timeline),
    async close() {
      thread.ref();
      thread.postMessage(null);
      await Promise.race([ended, sleep(FLUSH_MS, undefined, { ref: false })]);
      await thread.terminate();
    },
  };
}
