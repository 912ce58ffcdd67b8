// The trained linear model, and its file: a line of JSON with the features' names in sorted order, and then one signed
// byte for each feature and intent.

import { INTENTS } from '../../core/turn.ts';
import { type Feature, toFeatureName } from './features.ts';

export interface IntentModel {
  /** Each feature's row in `weights`, by its name. */
  rows: Map<string, number>;
  /** A row has a column for each of INTENTS. */
  weights: Int8Array;
  /** What a weight of 1 is worth. */
  unit: number;
  bias: number[];
}

/** A feature that the model has weights for. */
export interface KnownFeature {
  feature: Feature;
  row: number;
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
  const rows = new Map<string, number>();
  for (const name of head.features) rows.set(name, rows.size);
  return { rows, weights, unit: head.unit, bias: head.bias };
}

export function findKnownFeatures({ rows }: Pick<IntentModel, 'rows'>, features: Feature[]): KnownFeature[] {
  const known: KnownFeature[] = [];
  for (const feature of features) {
    const row = rows.get(toFeatureName(feature));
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
  const scores = model.bias.map((bias, column) =>
    features.reduce((score, feature) => score + scoreFeature(model, feature, column), bias),
  );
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
