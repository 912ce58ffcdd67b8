import { reads, verdict } from '../support/adviser.ts';

export const QUESTION = 'Should total use reduce or a loop?';
export const PACKET = '# Why blocked\nBoth work.\n\n## Options\n1. Keep reduce\n2. Use a for loop\n';
export const SOUND = {
  recommendation: 'Keep reduce.',
  justification: 'It is one line.',
  confidence: 0.95,
  falsifier: 'A caller passes total() more than 100,000 items.',
  evidence: ['src/cart.ts:2'],
  unverified: [],
  taste: false,
  reversible: true,
  veto: null,
};

/** An adviser that reads the first two lines of the cart, and then answers. */
export const answers = (fields = {}) => [reads('src/cart.ts', 1, 2), verdict({ ...SOUND, ...fields })];
