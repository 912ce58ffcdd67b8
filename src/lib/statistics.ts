/** The range that holds the true value with 95% confidence. */
export interface Interval {
  low: number;
  high: number;
}

/** The standard normal quantile for a two-sided 95% interval. */
export const Z_95 = 1.959964;

/** Sums over trials that each have an amount, such as a cost, and that succeed or fail. */
interface AmountSums {
  trials: number;
  successes: number;
  sum: number;
  sumOfSquares: number;
  /** The amounts of the trials that succeeded. */
  sumOfSuccesses: number;
}

/**
 * The interval for the whole amount divided by the successes, both of which vary. It uses the delta method on the ratio's
 * logarithm, which keeps it above zero. It needs a success and two trials.
 */
export function ratioInterval({ trials, successes, sum, sumOfSquares, sumOfSuccesses }: AmountSums): Interval {
  if (sum === 0) return { low: 0, high: 0 };
  const ratio = sum / successes;
  const residuals = Math.max(0, sumOfSquares - 2 * ratio * sumOfSuccesses + ratio ** 2 * successes);
  const factor = Math.exp((Z_95 * Math.sqrt((residuals * trials) / (trials - 1))) / sum);
  return { low: ratio / factor, high: ratio * factor };
}

/**
 * Wilson's score interval for a proportion. Unlike the normal approximation, it stays honest with few trials, and with no
 * successes or no failures. With no trials it is the whole range from 0 to 1.
 */
export function wilsonInterval(successes: number, trials: number): Interval {
  if (trials === 0) return { low: 0, high: 1 };
  const squared = Z_95 ** 2;
  const centre = (successes + squared / 2) / (trials + squared);
  const margin = (Z_95 * Math.sqrt((successes * (trials - successes)) / trials + squared / 4)) / (trials + squared);
  // Rounding would otherwise leave the ends a hair inside or outside 0 and 1.
  return { low: successes === 0 ? 0 : centre - margin, high: successes === trials ? 1 : centre + margin };
}

function findLowestDifference(wins: number, losses: number, pairs: number): number {
  let [rejected, accepted] = [-1, (wins - losses) / pairs];
  while (accepted - rejected > 1e-9) {
    const difference = (rejected + accepted) / 2;
    // The likeliest chance of a loss, given this difference, is the root of a quadratic.
    const linear = (2 * pairs - wins + losses) * difference - wins - losses;
    const spread = difference * (1 - difference);
    const loss = (Math.sqrt(Math.max(0, linear ** 2 + 8 * pairs * losses * spread)) - linear) / (4 * pairs);
    const excess = wins - losses - pairs * difference - 1;
    if (excess > Z_95 * Math.sqrt(pairs * (2 * loss + spread))) rejected = difference;
    else accepted = difference;
  }
  return rejected;
}

/**
 * The interval for the difference of two success rates on the same `pairs` cases, of which only the first side passed
 * `wins` and only the second `losses`. It is Tango's score interval, with the continuity correction that few pairs need.
 */
export function pairedDifferenceInterval(wins: number, losses: number, pairs: number): Interval {
  if (pairs === 0) return { low: -1, high: 1 };
  return { low: findLowestDifference(wins, losses, pairs), high: -findLowestDifference(losses, wins, pairs) };
}
