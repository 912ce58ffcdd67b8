// The trained weights, and their file: a line of JSON with the features in sorted order, then
// one signed byte for each feature and intent.

import { INTENTS } from '../../core/turn.ts';
import { type FeatureRows, rowsOf } from './feature-rows.ts';
import type { Feature } from './features.ts';
import type { FeatureTerm } from './terms.ts';

export interface IntentModel {
  /** Each feature's row in `weights`. */
  rows: FeatureRows;
  /** A row has a column for each of INTENTS. */
  weights: Int8Array;
  /** What a weight of 1 is worth. */
  unit: number;
  bias: number[];
}

export const MODEL_FILE = ['policies', 'intents.model'];

export function encodeModel({ rows, weights, unit, bias }: IntentModel): Buffer {
  const head = JSON.stringify({ intents: INTENTS, unit, bias, features: [...rows.keys()] });
  return Buffer.concat([Buffer.from(`${head}\n`), new Uint8Array(weights.buffer, weights.byteOffset, weights.length)]);
}

export function decodeModel(bytes: Buffer): IntentModel {
  const end = bytes.indexOf('\n');
  const head = JSON.parse(bytes.toString('utf8', 0, end)) as { unit: number; bias: number[]; features: string[] };
  const weights = new Int8Array(bytes.buffer, bytes.byteOffset + end + 1, bytes.length - end - 1);
  return { rows: rowsOf(head.features), weights, unit: head.unit, bias: head.bias };
}

/** A process has one model, so a term can keep its row. */
function rowOf(rows: FeatureRows, term: FeatureTerm): number {
  term.row ??= rows.get(term.name) ?? -1;
  return term.row;
}

/** How far a feature speaks for the intent in `column`. One that the model never saw says nothing. */
export function scoreFeature({ rows, weights, unit }: IntentModel, { term, value }: Feature, column: number): number {
  const row = rowOf(rows, term);
  return row < 0 ? 0 : (weights[row * INTENTS.length + column] ?? 0) * unit * value;
}

/** e to the power of `x`, for x of 0 or less. `Math.exp` may differ in its last bit from one machine to another. */
function exp(x: number): number {
  if (x < -40) return 0;
  const small = x / 1024;
  let result = 1 + small * (1 + (small / 2) * (1 + small / 3));
  for (let times = 0; times < 10; times++) result *= result;
  return result;
}

export function softmax(scores: number[]): number[] {
  const top = Math.max(...scores);
  const odds = scores.map((score) => exp(score - top));
  const total = odds.reduce((sum, one) => sum + one, 0);
  return odds.map((one) => one / total);
}

/** The probability of each of INTENTS. */
export function predictProbabilities({ rows, weights, unit, bias }: IntentModel, features: Feature[]): number[] {
  const scores = Float64Array.from(bias);
  for (const { term, value } of features) {
    const row = rowOf(rows, term);
    if (row < 0) continue;
    for (let column = 0; column < scores.length; column++) {
      scores[column] = (scores[column] ?? 0) + (weights[row * scores.length + column] ?? 0) * unit * value;
    }
  }
  return softmax([...scores]);
}
