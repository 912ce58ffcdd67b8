// What a tick would read and what a day is likely to cost. None of its commands is run, and no model is called.

import { WorkflowError } from '../../adviser/context.ts';
import { toNanos, toUsd } from '../../core/money.ts';
import { UsageError } from '../../lib/errors.ts';
import type { LoopContext } from '../context.ts';
import { ASSUMED_TOKENS, estimateStageCost } from '../estimate.ts';
import { isWatched } from '../goals/folder.ts';
import { listGoals } from '../goals/goals.ts';
import { checkReady, readStartingPoint, type StartingPoint } from '../preflight.ts';
import { requireSandbox } from '../sandbox/sandbox.ts';
import { loadSeen, readCommitInput, readLedgerInputs, selectNewInputs } from '../stages/inputs.ts';
import { listTriageModels } from '../stages/triage.ts';
import { listItems } from '../state/items.ts';
import { toWorkspaceStore } from '../state/journals.ts';
import { requireTickModels } from './tick.ts';

/** Assumptions, not measurements. bench/README.md repeats them. */
const ASSUMED_TICKS_WITH_INPUT = 24;
const ASSUMED_ITEMS = 3;

function estimateDailyCost(loop: LoopContext) {
  const { workerTier, dailyUsd } = loop.settings;
  const triage = listTriageModels(loop).reduce(
    (sum, name) => sum + estimateStageCost(loop, name, ASSUMED_TOKENS.triage),
    0,
  );
  const conduct = estimateStageCost(loop, 'fable', ASSUMED_TOKENS.conduct);
  const work = estimateStageCost(loop, workerTier, ASSUMED_TOKENS.work);
  const verify = estimateStageCost(loop, 'fable', ASSUMED_TOKENS.verify);
  const day = ASSUMED_TICKS_WITH_INPUT * triage + ASSUMED_ITEMS * (conduct + work + verify);
  return {
    stageUsd: { triage: toUsd(triage), conduct: toUsd(conduct), work: toUsd(work), verify: toUsd(verify) },
    assumes: { ticksWithNews: ASSUMED_TICKS_WITH_INPUT, items: ASSUMED_ITEMS },
    likelyDailyUsd: toUsd(Math.min(day, toNanos(dailyUsd))),
    dailyUsd,
  };
}

const checkSandbox = ({ services, signal }: LoopContext) => requireSandbox(services.config, signal);

async function listObstacles(loop: LoopContext, start: StartingPoint): Promise<string[]> {
  const found: string[] = [];
  for (const check of [checkReady, checkSandbox, requireTickModels]) {
    try {
      await check(loop, start);
    } catch (error) {
      if (!(error instanceof UsageError || error instanceof WorkflowError)) throw error;
      found.push(error.message);
    }
  }
  return found;
}

export async function dryRun(loop: LoopContext) {
  const start = await readStartingPoint(loop);
  const seen = await loadSeen(loop);
  const fresh = selectNewInputs([await readCommitInput(loop, start.base, seen), ...readLedgerInputs(loop)], seen);
  const listTexts = (wanted: string) => fresh.flatMap(({ kind, text }) => (kind === wanted ? text : []));
  const { signals, setup, gate, ship, notify, worker, workerTier, env, signalEnv } = loop.settings;
  return {
    reads: {
      commits:
        listTexts('commits')
          .join('')
          .match(/(?<=^commit ).*/gm) ?? [],
      ledger: listTexts('ledger'),
      goals: (await listGoals(loop)).filter(isWatched).map(({ name, predicate }) => ({ name, predicate })),
      signals,
      pending: (await listItems(toWorkspaceStore(loop), 'pending')).map(({ text }) => text),
    },
    runs: { worker, workerTier, setup, gate, ship, notify, env, signalEnv, sandbox: loop.services.config.loop.sandbox },
    estimate: estimateDailyCost(loop),
    obstacles: await listObstacles(loop, start),
  };
}
