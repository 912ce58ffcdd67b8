import { expect, test } from 'vitest';
import { pairedDifferenceInterval } from '../../src/lib/statistics.ts';

const factorial = (count) => (count < 2 ? 1 : count * factorial(count - 1));

/** The exact chance that the interval holds the true difference. */
function computeCoverage(pairs, win, loss) {
  let covered = 0;
  for (let wins = 0; wins <= pairs; wins++) {
    for (let losses = 0; wins + losses <= pairs; losses++) {
      const ties = pairs - wins - losses;
      const ways = factorial(pairs) / (factorial(wins) * factorial(losses) * factorial(ties));
      const { low, high } = pairedDifferenceInterval(wins, losses, pairs);
      if (low <= win - loss && win - loss <= high)
        covered += ways * win ** wins * loss ** losses * Math.max(0, 1 - win - loss) ** ties;
    }
  }
  return covered;
}

test.for([1, 2, 3, 4, 5, 6, 8, 10, 15, 20, 30])('with %i pairs it holds the truth 95 times in 100', (pairs) => {
  let least = 1;
  for (let wins = 0; wins <= 25; wins++)
    for (let losses = 0; losses <= Math.min(wins, 25 - wins); losses++)
      least = Math.min(least, computeCoverage(pairs, wins / 25, losses / 25));
  expect(least).toBeGreaterThanOrEqual(0.95);
});

test('six tasks are the fewest that can show a difference', () => {
  expect(pairedDifferenceInterval(5, 0, 5).low).toBeLessThan(0);
  expect(pairedDifferenceInterval(6, 0, 6).low).toBeGreaterThan(0);
  expect(pairedDifferenceInterval(0, 6, 6).high).toBeLessThan(0);
  expect(pairedDifferenceInterval(0, 0, 0)).toEqual({ low: -1, high: 1 });
});

test('with many pairs it is the normal interval', () => {
  const { low, high } = pairedDifferenceInterval(3000, 2000, 10_000);
  expect(low).toBeCloseTo(0.1 - 1.96 * 0.007, 3);
  expect(high).toBeCloseTo(0.1 + 1.96 * 0.007, 3);
});
