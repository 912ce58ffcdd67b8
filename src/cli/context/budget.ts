import { createBudget } from '../../budget/budget.ts';
import { loadConfig } from '../../config/load.ts';
import type { Config } from '../../core/config.ts';
import { checkServer, findServersDespiteFile } from '../../doctor/servers.ts';
import { UsageError } from '../../lib/errors.ts';
import type { ReportSources } from '../../reports/cost.ts';
import { openStore } from '../../store/open.ts';
import { getEffectiveBudgets, listRunningServers } from '../../store/servers.ts';
import { type GlobalOptions, printMessage } from '../output.ts';

/** If the settings file is invalid, a running server is still spending, so the reports must still find its store. */
async function loadSettings({ config: file }: GlobalOptions): Promise<{ config: Config; loaded: boolean }> {
  try {
    return { config: loadConfig({ env: process.env, file }), loaded: true };
  } catch (error) {
    const found = error instanceof UsageError && (await findServersDespiteFile(process.env));
    if (!found) throw error;
    return { config: found.config, loaded: false };
  }
}

/** Opens the store for one command. While a server has it open too, the caps are that server's. */
export async function withBudgetContext(
  options: GlobalOptions,
  work: (context: ReportSources & { timezone: string; config: Config }) => Promise<void>,
): Promise<void> {
  const { config, loaded } = await loadSettings(options);
  const store = await openStore(config.store);
  try {
    const servers = await listRunningServers(store);
    for (const { status, detail, fix } of servers.map((server) => checkServer(server, loaded ? config : undefined))) {
      if (status === 'warn') printMessage(`${detail} ${fix}`);
    }
    const budget = createBudget({ store, budgets: getEffectiveBudgets(config, servers) });
    const timezone = (await budget.calendar()).zoneAt(Date.now());
    const context = { store, budget, timezone, config, catalogue: config.catalogue };
    await work(context).finally(budget.close);
  } finally {
    await store.close();
  }
}
