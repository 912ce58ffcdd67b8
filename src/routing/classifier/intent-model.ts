// The trained linear model, and its file: a line of JSON, the features' ids in rising order as 32-bit little-endian
// numbers, and then one signed byte for each feature and intent.

import { INTENTS } from '../../core/turn.ts';
import type { Feature } from './features.ts';

export interface IntentModel {
  /** Each feature's row in `weights`, by its id. */
  rows: { get(id: number): number | undefined };
  /** A row has a column for each of INTENTS. */
  weights: Int8Array;
  /** What a weight of 1 is worth. */
  unit: number;
  bias: number[];
  /** The stems that have a feature of their own. */
  stems: Set<string>;
}

/** A feature that the model has weights for. */
export interface KnownFeature {
  feature: Feature;
  row: number;
}

export const MODEL_FILE = ['policies', 'intents.model'];

const ID_BYTES = 4;

export function encodeModel({ rows, weights, unit, bias, stems }: IntentModel & { rows: Map<number, number> }): Buffer {
  const head = JSON.stringify({ intents: INTENTS, unit, bias, stems: [...stems].sort() });
  const ids = Buffer.alloc(rows.size * ID_BYTES);
  for (const [id, row] of rows) ids.writeInt32LE(id, row * ID_BYTES);
  return Buffer.concat([Buffer.from(`${head}\n`), ids, new Uint8Array(weights)]);
}

/** An interpolation search, so that loading builds no table. Ids are hashes, so two guesses come within a few rows. */
function findRow(ids: DataView, id: number): number | undefined {
  const last = ids.byteLength / ID_BYTES - 1;
  const rowsPerId = last / 2 ** 32;
  let row = ((id + 2 ** 31) * rowsPerId) | 0;
  row = Math.min(last, Math.max(0, (row + (id - readId(ids, row)) * rowsPerId) | 0));
  while (row > 0 && readId(ids, row) > id) row--;
  while (row < last && readId(ids, row) < id) row++;
  return readId(ids, row) === id ? row : undefined;
}

function readId(ids: DataView, row: number): number {
  return ids.getInt32(row * ID_BYTES, true);
}

export function decodeModel(bytes: Buffer): IntentModel {
  const start = bytes.indexOf('\n') + 1;
  const head = JSON.parse(bytes.toString('utf8', 0, start)) as { unit: number; bias: number[]; stems: string[] };
  const count = (bytes.length - start) / (ID_BYTES + INTENTS.length);
  const ids = new DataView(bytes.buffer, bytes.byteOffset + start, count * ID_BYTES);
  const weights = new Int8Array(bytes.buffer, ids.byteOffset + ids.byteLength, count * INTENTS.length);
  const rows = { get: (id: number) => findRow(ids, id) };
  return { rows, weights, unit: head.unit, bias: head.bias, stems: new Set(head.stems) };
}

export function findKnownFeatures({ rows }: Pick<IntentModel, 'rows'>, features: Feature[]): KnownFeature[] {
  const known: KnownFeature[] = [];
  for (const feature of features) {
    const row = rows.get(feature.id);
    if (row !== undefined) known.push({ feature, row });
  }
  return known;
}

/** What a feature adds to the score of the intent in `column`. */
export function scoreFeature({ weights, unit }: IntentModel, { feature, row }: KnownFeature, column: number): number {
  return (weights[row * INTENTS.length + column] ?? 0) * unit * feature.value;
}

/** The probability of each of INTENTS. */
export function predictProbabilities(model: IntentModel, features: KnownFeature[]): number[] {
  const { weights, unit } = model;
  const scores = [...model.bias];
  const columns = scores.length;
  for (const { feature, row } of features) {
    const value = unit * feature.value;
    for (let column = 0; column < columns; column++) {
      scores[column] = (scores[column] as number) + (weights[row * columns + column] as number) * value;
    }
  }
  return softmax(scores);
}

export function softmax(scores: number[]): number[] {
  const top = Math.max(...scores);
  const odds = scores.map((score) => exp(score - top));
  const total = odds.reduce((sum, one) => sum + one, 0);
  return odds.map((one) => one / total);
}

/** e to the power of `x`, for x of 0 or less. `Math.exp` may differ in its last bit from one machine to another. */
function exp(x: number): number {
  if (x < -40) return 0;
  const small = x / 1024;
  let result = 1 + small * (1 + (small / 2) * (1 + small / 3));
  for (let times = 0; times < 10; times++) result *= result;
  return result;
}
