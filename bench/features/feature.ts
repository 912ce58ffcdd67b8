// What a group of features gives the benchmark, and how a feature is timed at both sizes.
import type { Simulator } from '../../test/support/simulators.ts';
import { inTurn, median } from '../overhead/statistics.ts';

const RUNS = 3;

export interface Feature {
  name: string;
  /** The size of its input, in words. */
  input: string;
  /** How often it is timed, after one run that is not. With `once`, only that first run is made and timed. */
  runs?: number | 'once';
  /** Throws if the answer is wrong. Returns the milliseconds that a user would have waited. */
  run(): Promise<number>;
}

export interface Setup {
  /** 1 for the usual size, and 10 for ten times that. */
  scale: number;
  /** Where the inputs that are slow to make are kept. */
  inputs: string;
  /** The records in a store of the usual size. */
  requests: number;
  postgres?: string;
  /** Runs `close` once the group has been measured, the last one first. */
  defer(close: () => unknown): void;
}

export type Group = (setup: Setup) => Promise<Feature[]>;

export const count = (amount: number, unit: string) => `${amount.toLocaleString('en')} ${unit}`;

/** Times `act`, less what the `upstream` spent on its calls, and then gives its result to `check`. */
export async function time<Result>(
  act: () => Promise<Result>,
  check: (result: Result) => unknown,
  upstream?: Simulator,
): Promise<number> {
  const started = performance.now();
  const result = await act();
  const ms = performance.now() - started;
  await check(result);
  return (upstream?.calls.splice(0) ?? []).reduce((left, call) => left - call.busyMs, ms);
}

/** The median time of each. They take turns, so that a change in the machine's load falls on all. */
export async function measure(features: Feature[]): Promise<number[]> {
  const { runs = RUNS } = features[0] ?? {};
  const sides = features.map(({ run }) => ({ run, times: [] as number[] }));
  for (let round = 0; round <= (runs === 'once' ? 0 : runs); round++) {
    for (const { run, times } of inTurn(sides, round)) times.push(await run());
  }
  return sides.map(({ times }) => median(runs === 'once' ? times : times.slice(1)));
}
