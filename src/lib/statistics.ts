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
