// What a person waits for: an agent's steps to a distant provider, directly and through tiergate.
import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import type { AgentPlan, StepTiming } from './agent.ts';
import { placeAtDistance } from './distance.ts';
import type { OnFault } from './load.ts';
import { STEP_KINDS, type StepKind } from './script.ts';
import { type Server, start, tiergate } from './servers.ts';
import { median } from './statistics.ts';

const PAUSE_MS = 8000;
/** About as long as a step and the pause after it. The agents start at even intervals within it, so they take turns. */
const CYCLE_MS = 9000;
const AGENTS_PER_ARM = 3;
const ARMS = ['direct', 'direct, kept open', 'tiergate', 'tiergate, judge on'] as const;

export type Arm = (typeof ARMS)[number];

export interface FirstTokenFigures {
  kind: StepKind;
  arm: Arm;
  /** Medians. */
  firstTokenMs: number;
  lastByteMs: number;
  samples: number;
}

export async function measureFirstToken(mock: Server, workspace: string, rounds: number, onFault: OnFault) {
  console.error('first-token…');
  const { env, openAddress } = await placeAtDistance(mock.port);
  const arms = Array.from({ length: AGENTS_PER_ARM }, () => ARMS).flat();
  const proxies: Server[] = [];
  const plan: AgentPlan = { workspace, rounds, pauseMs: PAUSE_MS, agents: [] };
  for (const [index, arm] of arms.entries()) {
    let url = await openAddress();
    // Each agent has a proxy of its own, or the others would keep its connection and its code warm.
    if (arm.startsWith('tiergate')) {
      const program = tiergate(url);
      const settings = arm === 'tiergate' ? program.settings : undefined;
      const proxy = await start({ ...program, settings, env: { ...program.env, ...env } });
      proxies.push(proxy);
      url = proxy.url;
    }
    plan.agents.push({ url, keepsOpen: arm === 'direct, kept open', startMs: (index * CYCLE_MS) / arms.length });
  }

  const agent = fileURLToPath(new URL('agent.js', import.meta.url));
  const { stdout } = await promisify(execFile)(process.execPath, [agent, JSON.stringify(plan)], { env });
  await Promise.all(proxies.map((proxy) => proxy.stop()));
  const steps = (JSON.parse(stdout) as StepTiming[][]).flatMap((timings, index) =>
    timings.map((timing) => ({ ...timing, arm: arms[index] })),
  );
  for (const { arm, fault } of steps) if (fault) onFault('first-token', `${arm}: ${fault}`);
  const { judged } = (await (await fetch(mock.url)).json()) as { judged: number };
  const messages = AGENTS_PER_ARM * rounds;
  if (judged !== messages) onFault('first-token', `the judge was asked about ${judged} of ${messages} messages`);

  return STEP_KINDS.flatMap((kind) =>
    ARMS.map((arm): FirstTokenFigures => {
      const own = steps.filter((step) => step.kind === kind && step.arm === arm && !step.fault);
      const [firstTokenMs, lastByteMs] = [own.map((step) => step.firstTokenMs), own.map((step) => step.lastByteMs)];
      return { kind, arm, firstTokenMs: median(firstTokenMs), lastByteMs: median(lastByteMs), samples: own.length };
    }),
  );
}
