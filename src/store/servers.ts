// The settings that each running server uses. They can differ from what a command reads: the server may have other
// variables or another file, or may have rejected an edit.
import type { Config } from '../core/config.ts';
import { escapeName, type Sql } from './engine.ts';
import type { Store } from './store.ts';

export interface SettingsStatus {
  /** Why the current files were rejected. */
  error?: string;
  /** The settings that were edited, but apply only after a restart. */
  needsRestart: string[];
}

export interface ServerSettings extends SettingsStatus {
  hostname: string;
  url: string;
  file?: string;
  caps: Pick<Config['budgets'], 'daily' | 'monthly' | 'conversation' | 'tierDaily'>;
  /** The models of each tier. */
  tiers: Record<string, string>;
}

const SERVERS_JOURNAL = 'servers';

export function summariseSettings({
  file,
  budgets,
  catalogue,
}: Config): Pick<ServerSettings, 'file' | 'caps' | 'tiers'> {
  const { daily, monthly, conversation, tierDaily } = budgets;
  const tiers = Object.fromEntries(
    Object.entries(catalogue.tierLists).map(([tier, models]) => [tier, models.map(({ id }) => id).join(' or ')]),
  );
  return { file, caps: { daily, monthly, conversation, tierDaily }, tiers };
}

/** The entry is open, so the store closes it when this process ends, however it ends. */
export function publishServer(store: Store, value: ServerSettings, at: number): Promise<void> {
  const id = `server/${value.hostname}/${value.url}`;
  return store.journal('', SERVERS_JOURNAL).save({ id, at, topic: '', run: '', open: true, value });
}

/** It needs no open store, and does not tell whether the entry's writer is still alive. */
export async function hasOpenServerEntry(sql: Sql): Promise<boolean> {
  const query = 'SELECT 1 FROM journal WHERE book = ? AND holder IS NOT NULL LIMIT 1';
  return (await sql.all(query, escapeName(sql, `${SERVERS_JOURNAL}/`))).length > 0;
}

/** The server with the highest daily cap comes first, since it is the last to stop spending. */
export async function listRunningServers(store: Store): Promise<ServerSettings[]> {
  const entries = await store.journal<ServerSettings>('', SERVERS_JOURNAL).entries({});
  const daily = ({ caps }: ServerSettings) => caps.daily ?? Number.MAX_SAFE_INTEGER;
  return entries.flatMap(({ open, value }) => (open ? [value] : [])).sort((a, b) => daily(b) - daily(a));
}

/** The caps that a report should show: a running server's, or with none running, those of the settings. */
export function getEffectiveBudgets(
  { budgets }: Pick<Config, 'budgets'>,
  [server]: ServerSettings[],
): Config['budgets'] {
  if (!server) return budgets;
  const { daily, monthly, conversation, tierDaily } = server.caps;
  return { ...budgets, daily, monthly, conversation, tierDaily };
}
