// pg-boss on the store's database. It has a schema and migrations of its own, and the store's never refer to it.
import pg from 'pg';
import PgBoss from 'pg-boss';
import { toLockNumber } from './connection.ts';
import { toStoreError } from './errors.ts';
import { toClientConfig } from './session.ts';

const SCHEMA = 'tiergate_jobs';
/** `sources` is never fetched from. It holds the repositories that jobs refer to, so that they expire as jobs do. */
const QUEUES = ['jobs', 'sources'] as const;
/** One query may carry a whole repository. */
const QUERY_TIMEOUT_MS = 120_000;
/** The sender retries, as a new job, so that an earlier attempt's result can never be taken for a later one's. */
const SEND_OPTIONS = { retryLimit: 0, expireInHours: 23, retentionHours: 24 };

type QueueName = (typeof QUEUES)[number];
export type JobQueue = Awaited<ReturnType<typeof openJobQueue>>;

/** Payloads are stored as text, since jsonb refuses NUL characters and lone surrogates. */
const wrap = (value: unknown) => ({ json: JSON.stringify(value) });
const unwrap = (stored: unknown) => String((stored as { json?: unknown } | null)?.json ?? '');

/** With `supervise`, this process also removes what killed processes left behind. */
export async function openJobQueue(url: string, { supervise = false } = {}) {
  const pool = new pg.Pool({ ...toClientConfig(url), query_timeout: QUERY_TIMEOUT_MS, max: 4, allowExitOnIdle: true });
  pool.on('error', () => {});
  const executeSql = (text: string, values: unknown[]) =>
    pool.query(text, values).catch((error: unknown) => Promise.reject(toStoreError(url, error)));
  const boss = new PgBoss({ db: { executeSql }, schema: SCHEMA, schedule: false, supervise, deleteAfterHours: 1 });
  // Only maintenance reports here, and it runs again.
  boss.on('error', () => {});
  const close = () => boss.stop({ graceful: false }).finally(() => pool.end());
  try {
    // Two processes that create queues at once can deadlock. The lock ends with its connection.
    const client = await pool.connect();
    try {
      await client.on('error', () => {}).query(`SELECT pg_advisory_lock(${toLockNumber(SCHEMA)})`);
      await boss.start();
      for (const name of QUEUES) await boss.createQueue(name);
    } finally {
      client.release(true);
    }
  } catch (error) {
    await close();
    throw toStoreError(url, error);
  }
  return {
    send: (name: QueueName, id: string, data: unknown) => boss.send(name, wrap(data), { ...SEND_OPTIONS, id }),
    /** `data` and `output` are JSON texts that another machine wrote. */
    async read(name: QueueName, id: string) {
      const job = await boss.getJobById(name, id);
      return job ? { state: job.state, data: unwrap(job.data), output: unwrap(job.output) } : undefined;
    },
    remove: (name: QueueName, id: string) => boss.deleteJob(name, id),
    async take() {
      const [job] = await boss.fetch('jobs');
      return job && { id: job.id, data: unwrap(job.data) };
    },
    /** Has no effect once the job is cancelled or removed. */
    complete: (id: string, output: unknown) => boss.complete('jobs', id, wrap(output)),
    fail: (id: string) => boss.fail('jobs', id),
    /** Returns false if the job had ended. pg-boss returns the count, although its types do not say so. */
    cancel: async (id: string) => ((await boss.cancel('jobs', id)) as unknown as { affected: number }).affected > 0,
    close,
  };
}
