// A simulator, and for every arm but the direct one a real proxy in front of it, on one virtual clock.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startServer } from '../../routes/server.ts';
import { createLogger } from '../../src/cli/logger.ts';
import { loadConfig } from '../../src/config/load.ts';
import { PROFILES } from '../../src/core/rule.ts';
import type { Simulator } from '../../test/support/simulator-types.ts';
import { startAnthropic } from '../../test/support/simulators.ts';
import { createVirtualClock, type VirtualClock } from './virtual-clock.ts';

export const ARMS = ['direct', 'pinned', ...PROFILES] as const;
export type Arm = (typeof ARMS)[number];

export const API_KEY = 'sk-test-anthropic';
/** On a busy machine the stand-in judge must not miss its deadline, or the bill would depend on the load. */
const JUDGE_MS = 60_000;

export interface Rig {
  arm: Arm;
  url: string;
  /** What the client asks for. */
  model: string;
  upstream: Simulator;
  clock: VirtualClock;
  close(): Promise<void>;
}

export async function startRig(arm: Arm, judgeIsOff: boolean): Promise<Rig> {
  const clock = createVirtualClock(Date.now());
  const upstream = await startAnthropic({ apiKey: API_KEY, now: clock.now });
  const home = mkdtempSync(join(tmpdir(), 'tiergate-bench-'));
  const settings = { budgets: { dailyUsd: null }, routing: judgeIsOff ? { judge: false } : {} };
  writeFileSync(join(home, 'tiergate.yaml'), JSON.stringify(settings));
  const env = {
    TIERGATE_HOME: home,
    TIERGATE_ANTHROPIC_BASE_URL: upstream.url,
    TIERGATE_LOG_LEVEL: 'error',
    ANTHROPIC_API_KEY: API_KEY,
  };
  const isRouted = arm !== 'direct' && arm !== 'pinned';
  const config = loadConfig({ port: '0', profile: isRouted ? arm : undefined, env });
  const { now, monotonic, schedule } = clock;
  const options = { clock: { now, monotonic, schedule, judgeMs: JUDGE_MS } };
  const proxy = arm === 'direct' ? undefined : await startServer(config, createLogger(config, process.stderr), options);
  return {
    arm,
    url: (proxy ?? upstream).url,
    model: isRouted ? 'auto' : String(config.catalogue.tiers.opus?.id),
    upstream,
    clock,
    async close() {
      await proxy?.close();
      await upstream.close();
      rmSync(home, { recursive: true, force: true });
    },
  };
}
