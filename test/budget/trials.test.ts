import { test } from 'vitest';
import { burst, faults } from './trials.ts';

test('a burst over two servers stays under the cap, uses most of it, and warns once', () =>
  burst('sqlite', { requests: 30, capUsd: 1 }));

test('upstream errors and a kill lose no spend and leave nothing held', () =>
  faults('sqlite', { requests: 120, kills: 1, seed: 1 }));
