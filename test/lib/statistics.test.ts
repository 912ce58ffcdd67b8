import { expect, test } from 'vitest';
import { wilsonInterval } from '../../src/lib/statistics.ts';

// The worked examples of Newcombe (1998), "Two-sided confidence intervals for the single proportion".
test.each([
  [81, 263, 0.2553, 0.3662],
  [15, 148, 0.0624, 0.1605],
  [0, 20, 0, 0.1611],
  [1, 29, 0.0061, 0.1718],
  [29, 29, 0.883, 1],
  [0, 0, 0, 1],
])('the Wilson interval of %i in %i is %f to %f', (successes, trials, low, high) => {
  expect(wilsonInterval(successes, trials)).toEqual({ low: expect.closeTo(low, 4), high: expect.closeTo(high, 4) });
});
