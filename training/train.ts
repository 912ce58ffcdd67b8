// Rebuilds the intent model from the examples: `npm run train`, or `npm run train -- FILE` to write it elsewhere.
// It blends logistic regression with naive Bayes. Order, random numbers and arithmetic are fixed, and so are the bytes.
import { readFileSync, writeFileSync } from 'node:fs';
import { INTENTS, type Intent } from '../src/core/turn.ts';
import { shippedPath } from '../src/lib/package.ts';
import { extractFeatures, type Feature } from '../src/routing/classifier/features.ts';
import {
  encodeModel,
  findKnownFeatures,
  type IntentModel,
  MODEL_FILE,
  softmax,
} from '../src/routing/classifier/intent-model.ts';

const EPOCHS = 8;
const LEARNING_RATE = 0.3;
/** The share of an example's features that is hidden at each step, so that no one word carries it. */
const DROPOUT = 0.3;
/** The chance that a whole kind of feature is hidden, so that each kind learns to do without the others. */
const KIND_DROPOUT = 0.3;
const KINDS = ['word', 'pair', 'letters', 'opening', 'group', 'both', 'request'];
const BAYES_SHARE = 0.6;
const BAYES_SMOOTHING = 2;
/** How much more a rare intent's example counts: 0 is no more, and 1 is by the square root of its rarity. */
const BALANCE = 0.5;
/** Scores are divided by this, so that confidence matches accuracy on real prompts. See bench/README.md. */
const TEMPERATURE = 2.9;
/** Added to an intent's score. Without it, real prompts get the first three too seldom and the last too often. */
const BIAS_ADJUSTMENTS: Partial<Record<Intent, number>> = { polish: 0.25, debug: 0.3, continue: 0.3, summarize: -0.3 };
const COLUMNS = INTENTS.length;

interface TrainingExample {
  column: number;
  text: string;
  features: Feature[];
}

function readExamples(): TrainingExample[] {
  return INTENTS.flatMap((intent, column) =>
    readLines(intent).map((text) => ({ column, text, features: extractFeatures(text) })),
  );
}

function readLines(name: string): string[] {
  const lines = readFileSync(shippedPath('training', 'examples', `${name}.txt`), 'utf8').split(/\r?\n/);
  return lines.filter((line) => line.trim() !== '').map((line) => line.replaceAll('\\n', '\n'));
}

/** Real requests come wrapped in remarks, so each example is also learnt between some that leave its intent alone. */
function withAsides(examples: TrainingExample[]): TrainingExample[] {
  const random = createSeededRandom();
  const pickLine = (lines: string[]) => lines[Math.floor(random() * lines.length)];
  const asides = readLines('asides');
  const afterthoughts = readLines('afterthoughts');
  return examples
    .filter(({ column }) => !['chat', 'continue'].includes(INTENTS[column] ?? ''))
    .map(({ column, text }) => {
      const endings = random() < 0.4 ? afterthoughts : asides;
      const parts = [random() < 0.7 && pickLine(asides), text, random() < 0.6 && pickLine(endings)];
      const wrapped = parts.filter(Boolean).join('\n');
      return { column, text: wrapped, features: extractFeatures(wrapped) };
    });
}

/** A follow-up is often two remarks, such as "that worked, go on", so each is also learnt beside another. */
function pairFollowUps(examples: TrainingExample[]): TrainingExample[] {
  const random = createSeededRandom();
  const followUps = examples.filter(({ column }) => INTENTS[column] === 'continue');
  return followUps.map(({ column, text }) => {
    const paired = `${text}. ${followUps[Math.floor(random() * followUps.length)]?.text}`;
    return { column, text: paired, features: extractFeatures(paired) };
  });
}

/** The features that two examples or more have, by their ids in rising order. */
function listRecurringFeatures(examples: TrainingExample[]): Feature[] {
  const seen = new Set<number>();
  const recurring = new Map<number, Feature>();
  for (const feature of examples.flatMap(({ features }) => features)) {
    if (seen.has(feature.id)) recurring.set(feature.id, feature);
    seen.add(feature.id);
  }
  return [...recurring.values()].sort((a, b) => a.id - b.id);
}

/** Numbers from 0 up to 1, by xorshift. */
function createSeededRandom(): () => number {
  let state = 2463534242;
  return () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 4294967296;
  };
}

/** Stochastic gradient descent, averaged over the later epochs. The row after the last feature's is the bias. */
function fitLogisticRegression(examples: TrainingExample[], rows: Map<number, number>): Float64Array {
  const random = createSeededRandom();
  const sizes = INTENTS.map((_, column) => examples.filter((example) => example.column === column).length);
  const prepared = examples.map(({ column, features }) => ({
    column,
    importance: 1 + BALANCE * (Math.sqrt(examples.length / COLUMNS / (sizes[column] ?? 1)) - 1),
    cells: findKnownFeatures({ rows }, features).map(({ feature: { kind, value }, row }) => ({
      kind,
      at: row * COLUMNS,
      value: value / (1 - DROPOUT),
    })),
  }));
  const bias = { at: rows.size * COLUMNS, value: 0.2 };
  const weights = new Float64Array((rows.size + 1) * COLUMNS);
  const average = new Float64Array(weights.length);

  for (let epoch = 0; epoch < EPOCHS; epoch++) {
    const shuffled = prepared.map((example) => ({ example, key: random() })).sort((a, b) => a.key - b.key);
    for (const { example } of shuffled) {
      const hidden = KINDS.filter(() => random() < KIND_DROPOUT);
      const cells = [bias, ...example.cells.filter(({ kind }) => !hidden.includes(kind) && random() >= DROPOUT)];
      const scores = INTENTS.map((_, column) => {
        let score = 0;
        for (const { at, value } of cells) score += (weights[at + column] ?? 0) * value;
        return score;
      });
      softmax(scores).forEach((probability, column) => {
        const step = LEARNING_RATE * example.importance * (Number(column === example.column) - probability);
        if (Math.abs(step) < 1e-4) return;
        for (const { at, value } of cells) weights[at + column] = (weights[at + column] ?? 0) + step * value;
      });
    }
    if (epoch < EPOCHS / 2) continue;
    weights.forEach((weight, at) => {
      average[at] = (average[at] ?? 0) + weight / (EPOCHS / 2);
    });
  }
  return average.map((weight, at) => (at >= bias.at ? weight * bias.value : weight));
}

/** The natural logarithm, by square roots, which unlike `Math.log` are the same on every machine. */
function log(x: number): number {
  let root = x;
  for (let times = 0; times < 20; times++) root = Math.sqrt(root);
  return (root - 1) * 1048576;
}

/** How much commoner each feature is in an intent than in all. It also credits words that regression finds redundant. */
function fitNaiveBayes(examples: TrainingExample[], rows: Map<number, number>): number[] {
  const counts = Array.from(rows, () => INTENTS.map(() => 0));
  for (const { column, features } of examples) {
    for (const known of findKnownFeatures({ rows }, features)) {
      const row = counts[known.row];
      if (row) row[column] = (row[column] ?? 0) + known.feature.value;
    }
  }
  const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
  const totals = INTENTS.map((_, column) => sum(counts.map((row) => row[column] ?? 0)));
  const scales = totals.map((total) => sum(totals) / total);
  return counts.flatMap((row) =>
    row.map((count, column) => log((count * (scales[column] ?? 0) + BAYES_SMOOTHING) / (sum(row) + BAYES_SMOOTHING))),
  );
}

function quantise(fitted: Float64Array, rows: Map<number, number>): Omit<IntentModel, 'stems'> {
  const exact = fitted.subarray(0, rows.size * COLUMNS);
  const unit = exact.reduce((most, weight) => Math.max(most, Math.abs(weight)), 0) / 127;
  const weights = Int8Array.from(exact, (weight) => Math.round(weight / unit));
  return { rows, weights, unit, bias: [...fitted.subarray(exact.length)] };
}

const examples = readExamples();
const recurring = listRecurringFeatures(examples);
const rows = new Map(recurring.map(({ id }, row) => [id, row]));
const stems = new Set(recurring.filter(({ kind }) => kind === 'word').map(({ key }) => key));
const bayes = fitNaiveBayes(examples, rows);
const fitted = fitLogisticRegression([...examples, ...withAsides(examples), ...pairFollowUps(examples)], rows);
const blended = fitted.map((weight, at) => (weight + BAYES_SHARE * (bayes[at] ?? 0)) / TEMPERATURE);
const model = quantise(blended, rows);
const bias = INTENTS.map((intent, column) => (model.bias[column] ?? 0) + (BIAS_ADJUSTMENTS[intent] ?? 0));
const bytes = encodeModel({ ...model, rows, stems, bias: bias.map((score) => Math.round(score * 1000) / 1000) });
writeFileSync(process.argv[2] ?? shippedPath(...MODEL_FILE), bytes);
console.log(`${examples.length} examples, ${rows.size} features, ${bytes.length} bytes`);
