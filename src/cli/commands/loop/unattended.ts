// `tick`, `ratchet`, `spar` and `compost`.

import { UsageError } from '../../../lib/errors.ts';
import { parseNumber } from '../../../lib/yaml/normalise.ts';
import { compost } from '../../../loop/commands/compost.ts';
import { dryRun } from '../../../loop/commands/dry-run.ts';
import { type RatchetRequest, ratchet } from '../../../loop/commands/ratchet.ts';
import { spar } from '../../../loop/commands/spar.ts';
import { type TickOutcome, tick } from '../../../loop/commands/tick.ts';
import type { LoopContext } from '../../../loop/context.ts';
import { listItems, toQueueRow } from '../../../loop/state/items.ts';
import { toWorkspaceStore } from '../../../loop/state/journals.ts';
import { runUnattended } from '../../context/loop.ts';
import type { WorkspaceOptions } from '../../context/workspace.ts';
import { printReport } from '../../output.ts';
import { UNATTENDED_EXIT_CODES } from './exit-codes.ts';
import { formatCompost, formatDryRun, formatItems } from './format.ts';

const MAX_LISTED = 1000;

const TICK_SUMMARIES: Record<TickOutcome, string> = {
  'nothing-new': 'Nothing is new, so no model was called.',
  quiet: 'Nothing that is new calls for work.',
  done: 'Done. `tiergate queue` lists what waits for you.',
  capped: 'Stopped at maxIterations. The next tick continues with the rest.',
};

/** Reports the items whose state `run` changed, even if it then fails. */
export async function reportItems<T extends object>(
  loop: LoopContext,
  [command, options]: [string, WorkspaceOptions],
  run: () => Promise<T & { summary: string }>,
): Promise<T> {
  const started = Date.now();
  async function show({ summary, ...result }: { summary?: string; outcome?: string }): Promise<void> {
    const moved = (await listItems(toWorkspaceStore(loop), undefined, MAX_LISTED)).filter(({ at }) => at >= started);
    const items = moved.map((item) => ({ ...toQueueRow(item), state: item.state }));
    if (summary || items.length > 0 || options.json || options.jsonV1)
      printReport(command, { ...result, items }, options, () => [...formatItems(moved), ...(summary ? [summary] : [])]);
  }
  const result = await run().catch(async (error: unknown) => {
    await show({ outcome: 'failed' }).catch(() => {});
    throw error;
  });
  await show(result);
  return result;
}

export function runTick(options: WorkspaceOptions & { dryRun?: boolean }): Promise<number> {
  return runUnattended(options, async (loop) => {
    if (options.dryRun) {
      const plan = await dryRun(loop);
      printReport('tick', plan, options, () => formatDryRun(plan));
      return 0;
    }
    const { outcome } = await reportItems(loop, ['tick', options], async () => {
      const outcome = await tick(loop);
      return { outcome, summary: TICK_SUMMARIES[outcome] };
    });
    return outcome === 'capped' ? UNATTENDED_EXIT_CODES.capped : 0;
  });
}

export function runRatchet(
  options: WorkspaceOptions & Omit<RatchetRequest, 'target'> & { target: string },
): Promise<number> {
  const { metric, direction, hint } = options;
  const target = parseNumber(options.target.replace(/%$/, ''));
  if (target === undefined)
    throw new UsageError('--target must be a plain number, as in `--target 0` or `--target 87.5`.');
  if (metric.trim() === '') throw new UsageError('--metric needs a command that prints a number.');
  return runUnattended(options, async (loop) => {
    const { outcome } = await reportItems(loop, ['ratchet', options], async () => {
      const { reached, ...result } = await ratchet(loop, { metric, target, direction, hint });
      const summary = `${reached ? 'Reached the target' : 'Gave up'}: the metric is at ${result.best}, and the target is ${target}.`;
      return { outcome: reached ? 'reached' : 'gave-up', ...result, summary };
    });
    return outcome === 'reached' ? 0 : UNATTENDED_EXIT_CODES.capped;
  });
}

export function runSpar(options: WorkspaceOptions & { since?: string }): Promise<number> {
  return runUnattended(options, async (loop) => {
    await reportItems(loop, ['spar', options], async () => {
      const found = (await spar(loop, options.since)).state !== 'dropped';
      return { outcome: found ? 'done' : 'quiet', summary: found ? TICK_SUMMARIES.done : 'No bug was found.' };
    });
    return 0;
  });
}

export function runCompost(options: WorkspaceOptions): Promise<number> {
  return runUnattended(options, async (loop) => {
    const result = await compost(loop);
    printReport('compost', result, options, () => formatCompost(result));
    return 0;
  });
}
