import { expect, test } from 'vitest';
import { seeded } from '../../bench/random.ts';
import { ratioInterval } from '../../src/lib/statistics.ts';

test('the interval for the cost of a success holds the true cost about 95 times in 100', () => {
  const random = seeded(1);
  // Half of the trials succeed. A success costs 1 on average, and a failure 3, so the true ratio is 4.
  const holds = Array.from({ length: 2000 }, () => {
    const sums = { trials: 100, successes: 0, sum: 0, sumOfSquares: 0, sumOfSuccesses: 0 };
    for (let n = 0; n < sums.trials; n++) {
      const success = Number(random() < 0.5);
      const cost = -Math.log(1 - random()) * (success ? 1 : 3);
      sums.successes += success;
      sums.sum += cost;
      sums.sumOfSquares += cost ** 2;
      sums.sumOfSuccesses += success * cost;
    }
    const { low, high } = ratioInterval(sums);
    return low < 4 && high > 4;
  });
  const share = holds.filter(Boolean).length / holds.length;
  expect(share).toBeGreaterThan(0.93);
  expect(share).toBeLessThan(0.97);
});

test('trials that cost nothing give zero', () => {
  const free = { trials: 30, successes: 20, sum: 0, sumOfSquares: 0, sumOfSuccesses: 0 };
  expect(ratioInterval(free)).toEqual({ low: 0, high: 0 });
});
