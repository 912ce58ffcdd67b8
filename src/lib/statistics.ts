/** The range that holds the true value with 95% confidence. */
export interface Interval {
  low: number;
  high: number;
}

/** The standard normal quantile for a two-sided 95% interval. */
export const Z_95 = 1.959964;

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
