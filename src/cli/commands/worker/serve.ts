// `worker serve`.
import { UsageError } from '../../../lib/errors.ts';
import { loopSchema } from '../../../loop/settings.ts';
import { serveJobs } from '../../../remote-worker/serve.ts';
import { createLoopContext } from '../../context/loop.ts';
import { withWorkflowContext } from '../../context/workflow.ts';
import { printReport, type ReportOptions } from '../../output.ts';
import { requirePostgresUrl } from './worker.ts';

const MAX_CONCURRENCY = 64;

export function serve(options: ReportOptions & { concurrency: string; env?: string[] }): Promise<number> {
  const slots = Number(options.concurrency);
  if (!/^[1-9]\d*$/.test(options.concurrency) || slots > MAX_CONCURRENCY)
    throw new UsageError(`--concurrency must be a whole number from 1 to ${MAX_CONCURRENCY}.`);
  const { data: settings } = loopSchema.safeParse({ env: options.env });
  if (!settings) throw new UsageError('--env takes the names of variables, such as NPM_TOKEN, with no value.');
  return withWorkflowContext(
    options,
    async (context) => {
      await serveJobs(createLoopContext(context, settings), {
        url: requirePostgresUrl(context.services.config),
        slots,
        variables: settings.env,
        onReady: (worker) =>
          printReport('worker serve', worker, options, () => [`Worker ${worker.name} takes jobs, ${slots} at a time.`]),
      });
      return 0;
    },
    { needsKeys: true },
  );
}
