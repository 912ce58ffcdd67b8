// A trial's data. All of it is plain JSON, and is stored.
import type { Tier } from '../core/model.ts';
import type { Profile } from '../core/rule.ts';
import type { LoopSettings } from '../loop/settings.ts';

export interface TrialTask {
  /** It is given to other harnesses, so by default it does not name the solution. */
  id: string;
  prompt: string;
  /** The commit that the worker starts from. */
  base: string;
  /** The commit that solved the task, and that holds its hidden tests. */
  solution?: string;
  /** Further hidden files, by path. */
  files: Record<string, string>;
  setup: string[];
  test: string[];
  /** How many tests a passing run must show. */
  minTests?: number;
}

export interface TrialArm {
  name: string;
  /** With neither a profile nor a tier, the arm routes as the user's settings say. */
  profile?: Profile;
  tier?: Tier;
  /** Absent, it follows the user's settings. */
  contracts?: boolean;
}

/** Hashes of what an arm's results depend on. */
export type ArmVersions = Record<'contracts' | 'rules' | 'models', string>;

export interface Trial {
  /** Names the account that holds the budget. */
  id: string;
  name: string;
  worker: LoopSettings['worker'];
  /** The first is the baseline. */
  arms: (TrialArm & { versions: ArmVersions })[];
  tasks: TrialTask[];
  /** The task file, which a worker must not see. */
  file?: string;
  /** A hash of the options that it was started with, by option. */
  startedWith: Record<string, string>;
}

/** Only `solved` and `missed` are verdicts. A run that was stopped or broke says nothing about its arm, and is run again. */
export interface TrialVerdict {
  outcome: 'solved' | 'missed' | 'stopped' | 'broken';
  reason?: string;
}

export interface TrialRun extends TrialVerdict {
  task: string;
  arm: string;
  /** Absent if another harness did not give it. */
  costUsd?: number;
  /** The worker's requests, by tier. Absent for another harness's run. */
  requests?: Record<string, number>;
  /** Set when a cap stopped it, so that no further run should start. */
  overBudget?: boolean;
  /** The agent's finished work, while it has not been judged. */
  commit?: string;
}

export function isJudged(run: TrialRun | undefined): run is TrialRun {
  return run?.outcome === 'solved' || run?.outcome === 'missed';
}
