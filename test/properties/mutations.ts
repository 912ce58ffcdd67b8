import fc from 'fast-check';
import type { Json } from '../support/simulator-types.ts';

const ODD = [
  undefined,
  null,
  true,
  0,
  -1,
  1.5,
  1e300,
  '',
  'x',
  'text',
  'constructor',
  [],
  [null],
  [[]],
  ['x'],
  [{}],
  {},
];

/** Puts an odd value at one place in a JSON value. */
export const mutation = fc.record({
  place: fc.noBias(fc.nat(10_000)),
  value: fc.constantFrom<Json>(...ODD, { type: 'text' }, { toString: null }),
});

function placesIn(parent: Json): [Json, string][] {
  if (typeof parent !== 'object' || parent === null) return [];
  return Object.keys(parent).flatMap((key) => [[parent, key], ...placesIn(parent[key])]);
}

export function mutate(original: Json, mutations: { place: number; value: Json }[]): Json {
  const copy = JSON.parse(JSON.stringify(original));
  for (const { place, value } of mutations) {
    const places = placesIn(copy);
    const [parent, key] = places[place % places.length] ?? [{}, ''];
    parent[key] = structuredClone(value);
  }
  return copy;
}
