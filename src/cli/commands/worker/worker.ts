// `worker list`, `logs` and `cancel`.
import { loadConfig } from '../../../config/load.ts';
import type { Config } from '../../../core/config.ts';
import { UsageError } from '../../../lib/errors.ts';
import { describeJob, listLiveWorkers, openJobJournal } from '../../../loop/remote/records.ts';
import { openStore } from '../../../store/open.ts';
import type { Store } from '../../../store/store.ts';
import { printReport, type ReportOptions, toPrintable } from '../../output.ts';
import { formatTable } from '../../table.ts';

/** Older jobs are listed only while they are queued or running. */
const LISTED_JOBS = 50;
const SHORT_ID_CHARS = 8;

export function requirePostgresUrl({ store }: Config): string {
  if ('url' in store) return store.url;
  throw new UsageError(
    'Remote workers need a PostgreSQL store. Set store.url (TIERGATE_STORE_URL) to the same one on every machine.',
  );
}

async function withSharedStore(options: ReportOptions, use: (store: Store, url: string) => Promise<number>) {
  const config = loadConfig({ env: process.env, file: options.config });
  const url = requirePostgresUrl(config);
  const store = await openStore(config.store);
  return use(store, url).finally(() => store.close());
}

async function findJob(store: Store, typed: string) {
  const found = (await openJobJournal(store).entries({})).filter(({ run }) => run.startsWith(typed));
  const [entry] = found;
  if (typed && entry && found.length === 1) return describeJob(store, entry);
  const problem = entry ? 'does not name one job' : 'names no job';
  throw new UsageError(`"${typed.slice(0, 40)}" ${problem}. Take an id from \`tiergate worker list\`.`);
}

export function list(options: ReportOptions): Promise<number> {
  return withSharedStore(options, async (store) => {
    const workers = await listLiveWorkers(store);
    const entries = (await openJobJournal(store).entries({})).filter(({ open }, index) => open || index < LISTED_JOBS);
    const jobs = await Promise.all(entries.map(async (entry) => (await describeJob(store, entry)).row));
    const workerRows = workers.map(({ name, slots, version }) => [name, String(slots), version]);
    const jobRows = jobs.map((job) => [job.id.slice(0, SHORT_ID_CHARS), job.state, job.worker ?? '-', job.title]);
    printReport('worker list', { workers, jobs }, options, () => [
      ...(workers.length > 0
        ? formatTable([['Worker', 'Jobs at once', 'Version'], ...workerRows])
        : ['No worker is running, so ticks and trials do their own work.']),
      ...(jobs.length > 0 ? ['', ...formatTable([['Job', 'State', 'Worker', 'Task'], ...jobRows])] : []),
    ]);
    return 0;
  });
}

export function logs(typed: string, options: ReportOptions): Promise<number> {
  return withSharedStore(options, async (store) => {
    const { row, lines } = await findJob(store, typed);
    const text = [`${row.title}: ${row.state}${row.worker ? `, on ${row.worker}` : ''}`, ...lines].join('\n');
    printReport('worker logs', { ...row, lines }, options, () => text.trimEnd().split('\n').map(toPrintable));
    return 0;
  });
}

export function cancel(typed: string, options: ReportOptions): Promise<number> {
  return withSharedStore(options, async (store, url) => {
    const { id } = (await findJob(store, typed)).row;
    const queue = await (await import('../../../store/postgres/job-queue.ts')).openJobQueue(url);
    const cancelled = await queue.cancel(id).finally(queue.close);
    printReport('worker cancel', { id, cancelled }, options, () => [
      cancelled ? `Job ${id} is cancelled.` : `Job ${id} has ended already.`,
    ]);
    return cancelled ? 0 : 1;
  });
}
