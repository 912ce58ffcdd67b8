import fc from 'fast-check';
import { expect, test } from 'vitest';
import { INTENTS } from '../../src/core/turn.ts';
import { decodeModel, encodeModel } from '../../src/routing/classifier/intent-model.ts';

test("a model's file gives each feature its row, and none to any other id, however the ids are spread", () => {
  const ids = fc.uniqueArray(fc.oneof(fc.integer(), fc.nat(50)), { minLength: 1, maxLength: 200 });
  const findsRows = fc.property(ids, fc.array(fc.integer()), (known, others) => {
    const rows = new Map(known.toSorted((a, b) => a - b).map((id, row) => [id, row]));
    const weights = new Int8Array(rows.size * INTENTS.length);
    const decoded = decodeModel(encodeModel({ rows, weights, unit: 1, bias: [], stems: new Set() }));
    const asked = [...known, ...others, -(2 ** 31), 2 ** 31 - 1];
    expect(asked.map(decoded.rows.get)).toEqual(asked.map((id) => rows.get(id)));
  });
  fc.assert(findsRows, { seed: 1 });
});
