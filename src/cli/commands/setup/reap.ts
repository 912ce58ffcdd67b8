import { loadConfig } from '../../../config/load.ts';
import { reapTeammates } from '../../../hooks/reap.ts';
import { openStore } from '../../../store/open.ts';
import { printReport, type ReportOptions, toPrintable } from '../../output.ts';
import { alignColumns } from '../../table.ts';

export async function reap(options: ReportOptions & { dryRun?: boolean }): Promise<number> {
  const store = await openStore(loadConfig({ env: process.env, file: options.config }).store);
  const found = await reapTeammates(store, process.env, options.dryRun).finally(() => store.close());
  const panes = found.map(({ panePid: _, startedAt, ...pane }) => ({
    ...pane,
    startedAt: new Date(startedAt).toISOString(),
  }));
  printReport('reap', { panes }, options, () =>
    panes.length === 0
      ? ['No tmux pane holds a teammate of Claude Code.']
      : alignColumns(panes.map(({ action, pane, teammate, reason }) => [action, pane, toPrintable(teammate), reason])),
  );
  return panes.some(({ action }) => action === 'failed') ? 1 : 0;
}
