// What the dashboard needs beside the reports: how this proxy is set up, and the state of the work.

import type { ClientKey } from '../core/client-key.ts';
import type { Config } from '../core/config.ts';
import { toUsd } from '../core/money.ts';
import { type Spark, spark } from '../evidence/spark.ts';
import { buildStatus, type WorkStatus } from '../evidence/status.ts';
import type { Services } from '../gateway/services.ts';
import { listTierNotices, type TierNotice } from '../gateway/tier-notices.ts';
import { VERSION } from '../lib/package.ts';
import { listLoopWorkspaces, readLoopOverview } from '../loop/state/overview.ts';
import { type CapStop, listCapStops } from '../reports/stops.ts';
import { listRejections, type Rejection } from '../store/rejections.ts';
import type { SettingsStatus } from '../store/servers.ts';
import { type KeyState, readKeyState } from './key-states.ts';
import { describeRules } from './rule-descriptions.ts';

const MAX_SHOWN_WORKSPACES = 12;
const MAX_SHOWN_REJECTIONS = 5;

export interface Overview {
  version: string;
  mode: Config['mode'];
  timezone: string;
  /** Edits that are not in force. Absent for a client key. */
  settings?: SettingsStatus;
  /** The client key that asked. Null for the operator. */
  caller: string | null;
  /** The names that the caller may give as `keyName`. */
  keys: string[];
  keyStates: KeyState[];
  /** The latest requests that were turned away, one for each caller and cause, newest first. */
  rejections: (Omit<Rejection, 'at'> & { at: string })[];
  /** The caps that stopped a conversation today which has not gone on since. */
  stops: CapStop[];
  /** `needs` is the variable that must be set before the tier can answer. */
  tiers: { tier: string; model: string; needs: string | null }[];
  /** Where the settings send work to another model than they name. */
  notices: TierNotice[];
  conversationLimitUsd: number | null;
  /** What each rule and each skill is, by name. */
  rules: Record<string, string>;
  skills: Record<string, { description: string; gates: string[]; intent?: string }>;
  /** Those that changed last, latest first. */
  workspaces: { status: WorkStatus; next: Spark }[];
  /** The unattended loop's queue, trust and goals. They are the operator's, so a key has none. */
  loops: ({ workspace: string } & Awaited<ReturnType<typeof readLoopOverview>>)[];
}

/** `services` are scoped to whoever is asked about, which for the operator may be a key. */
export async function buildOverview(
  services: Services,
  settings: SettingsStatus,
  caller?: ClientKey,
): Promise<Overview> {
  const { config, router, store, budget, observer, clock } = services;
  const { conversation } = config.budgets;
  const now = clock.now();
  const keys = config.server.authToken && !caller ? await store.keys() : [];
  const work = await store.recentWork({ limit: MAX_SHOWN_WORKSPACES });
  const looping = services.key ? [] : await listLoopWorkspaces(store);
  const rejections = await listRejections(store, services.key?.name);
  const calendar = await budget.calendar();
  return {
    version: VERSION,
    mode: config.mode,
    timezone: calendar.zoneAt(now),
    settings: caller ? undefined : settings,
    caller: caller?.name ?? null,
    keys: keys.map(({ name }) => name),
    keyStates: await Promise.all(keys.map((key) => readKeyState(services, key))),
    rejections: rejections
      .slice(0, MAX_SHOWN_REJECTIONS)
      .map((each) => ({ ...each, at: new Date(each.at).toISOString() })),
    stops: await listCapStops(store, calendar.day(now).start, services.key?.name),
    tiers: Object.entries(config.catalogue.tiers).map(([tier, { id, provider }]) => ({
      tier,
      model: id,
      needs: provider.usable ? null : (provider.apiKeyEnv ?? null),
    })),
    notices: listTierNotices(config),
    conversationLimitUsd: conversation === undefined ? null : toUsd(conversation),
    rules: describeRules(router),
    skills: Object.fromEntries(
      [...router.skills.skills].map(([id, { description, gates, intent }]) => [id, { description, gates, intent }]),
    ),
    workspaces: await Promise.all(
      work.map(async ({ workspace }) => {
        const inspected = await observer.inspect(workspace);
        return { status: buildStatus(workspace, inspected, now), next: spark(inspected.state, { now }) };
      }),
    ),
    loops: await Promise.all(
      looping.map(async (workspace) => ({ workspace, ...(await readLoopOverview(store, workspace)) })),
    ),
  };
}
