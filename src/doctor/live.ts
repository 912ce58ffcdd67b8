// The paid checks. They go through a proxy of their own, whose cap is the cost that was announced.
import type { Logger } from 'pino';
import { startServer } from '../../routes/server.ts';
import type { Config } from '../core/config.ts';
import type { Model } from '../core/model.ts';
import { formatUsd, toNanos, toUsd } from '../core/money.ts';
import { createRunConfig } from '../launch/run-config.ts';
import { type DoctorFinding, type DoctorResult, notChecked, toFailure } from './finding.ts';
import { checkStreaming, checkToolLoop, computeLiveCeiling, countLiveCalls } from './live-checks.ts';
import { createLiveClient } from './live-client.ts';

export interface LiveReport {
  findings: DoctorFinding[];
  /** Absent when no call was made. */
  spend?: { model: string; ceilingUsd: number; costUsd: number };
}

interface LiveCheckDeps {
  log: Logger;
  signal: AbortSignal;
  say(text: string): void;
}

function toLiveFindings(streaming: DoctorResult, tools = streaming, cache = tools, refresh = cache): DoctorFinding[] {
  return Object.entries({ streaming, tools, cache, refresh }).map(([name, verdict]) => ({
    check: `live:${name}`,
    ...verdict,
  }));
}

/** The tier that does most of the work, and else the cheapest. */
function chooseModel({ catalogue: { tiers } }: Config): Model | undefined {
  return [tiers.sonnet, tiers.cheap, tiers.opus, tiers.fable].find((model) => model?.provider.usable);
}

async function callModel(config: Config, model: Model, { log, signal, say }: LiveCheckDeps): Promise<LiveReport> {
  const ceilingUsd = Math.ceil(100 * toUsd(computeLiveCeiling(model))) / 100;
  const own = createRunConfig(config, toNanos(ceilingUsd));
  // The model stays pinned and the skill changes, whatever the settings say.
  const routing = { ...config.routing, routeModels: [] };
  const server = await startServer({ ...own, routing, limits: {}, contracts: { enabled: true, dirs: [] } }, log);
  let findings: DoctorFinding[];
  try {
    const price = `${formatUsd(ceilingUsd)}${model.priceKnown ? '' : ' at an assumed price'}`;
    say(
      `making ${countLiveCalls(model)} paid calls to ${model.id}. They cost at most ${price}, and count against your budget.`,
    );
    const client = createLiveClient(server.url, own.server.authToken ?? '', signal);
    const streaming = await checkStreaming(client, model);
    if (streaming.status === 'fail') {
      findings = toLiveFindings(streaming, notChecked('The first call failed.'));
    } else {
      const { tools, cache, refresh } = await checkToolLoop(client, model);
      findings = toLiveFindings(streaming, tools, cache, refresh);
    }
  } finally {
    await server.close(0);
  }
  return { findings, spend: { model: model.id, ceilingUsd, costUsd: toUsd(server.metered().cost) } };
}

/** `earlier` are the free checks, some of whose failures would make a paid call pointless. */
export async function checkLive(
  config: Config | undefined,
  earlier: DoctorFinding[],
  createDeps: (config: Config) => LiveCheckDeps,
): Promise<LiveReport> {
  const skipped = (detail: string, fix?: string) => ({ findings: toLiveFindings(notChecked(detail, fix)) });
  if (!config) return skipped('The settings do not load.');
  const model = chooseModel(config);
  if (!model) return skipped('No tier can be called.', 'Set its key, or in forwarding mode set `tiers`.');
  const needed = ['store', `upstream:${model.provider.name}`];
  const obstacle = earlier.find(({ check, status }) => status === 'fail' && needed.includes(check));
  if (obstacle) return skipped(`The check ${obstacle.check} failed.`);
  return callModel(config, model, createDeps(config)).catch((error: unknown) => ({
    findings: toLiveFindings(toFailure(error)),
  }));
}
