// What the simulator is scripted to answer in a plan's conversation.
import { verdict } from '../support/adviser.ts';

const EMPTY = { summary: 'Because.', steps: [], risks: [], checkpoints: [], assumptions: [], fixes: [] };

export const says = (word, more = {}) => verdict({ ...EMPTY, verdict: word, ...more });
export const PLAN = says('PLAN', { steps: ['Multiply by the quantity in src/cart.ts'], risks: ['No quantity'] });
export const SHIP = says('SHIP');
export const fixes = (count) => says('FIX-THEN-SHIP', { fixes: Array.from({ length: count }, (_, n) => `Fix ${n}`) });
export const TASK = 'Count quantities in the cart total';

/** The text of a call's last message. */
export function asked({ body }) {
  const { content } = body.messages.at(-1);
  return typeof content === 'string' ? content : content.map(({ text }) => text).join('');
}

/** A reply that is held back until `release` is called, and a promise of the call's arrival. */
export function held(claude, reply) {
  let release = () => {};
  const released = new Promise((resolve) => {
    release = () => resolve(undefined);
  });
  const arrived = new Promise((resolve) => {
    claude.respond = () => {
      resolve(undefined);
      return { ...reply, delayMs: released };
    };
  });
  return { arrived, release };
}
