// What routing saves: npm run bench:cost -- [--conversations N] [--seed N] [--prompts FILE] [--pace NAME]...
// bench/README.md gives the method.
import { resolve } from 'node:path';
import { isDeepStrictEqual, parseArgs } from 'node:util';
import { TIERS } from '../src/core/model.ts';
import { getErrorMessage, UsageError } from '../src/lib/errors.ts';
import { shippedPath } from '../src/lib/package.ts';
import { findModel, priceUsd } from '../test/support/anthropic/models.ts';
import { wholeNumber } from './flags.ts';
import { readPrompts } from './prompts.ts';
import { type Billed, type Pace, replay } from './replay.ts';
import { type Arms, report } from './report.ts';
import { conversationsOf, type HumanTurn } from './workload.ts';

const WARM: Pace = { request: 1, turn: 0 };
const PAUSED: Pace = { request: 10, turn: 600 };
/** A pinned model is never idle for five minutes at the steady pace, so its bill is the warm one. */
const PACES = new Map([
  ['warm', { title: 'Warm: no cache expires', routed: WARM, pinned: WARM }],
  ['steady', { title: 'Steady: idle models go cold', routed: { request: 10, turn: 120 }, pinned: WARM }],
  ['paused', { title: 'Paused: every cache expires between turns', routed: PAUSED, pinned: PAUSED }],
]);

function readOptions() {
  const { values } = parseArgs({
    options: {
      conversations: { type: 'string', default: '20' },
      seed: { type: 'string', default: '1' },
      prompts: { type: 'string', default: shippedPath('bench', 'prompts.jsonl') },
      pace: { type: 'string', multiple: true, default: [...PACES.keys()] },
    },
  });
  return {
    count: wholeNumber('conversations', values.conversations, 1_000),
    seed: wholeNumber('seed', values.seed, 1_000_000_000),
    // npm runs scripts from the project's root, wherever it was called.
    prompts: readPrompts(resolve(process.env.INIT_CWD ?? '', values.prompts)),
    paces: values.pace.map((name) => {
      const pace = PACES.get(name);
      if (!pace) throw new UsageError(`--pace takes one of ${[...PACES.keys()].join(', ')}.`);
      return pace;
    }),
  };
}

async function replayAll(conversations: HumanTurn[][], model: string, pace: Pace): Promise<Billed[][]> {
  const bills: Billed[][] = [];
  for (const turns of conversations) bills.push(await replay(turns, model, pace));
  return bills;
}

/**
 * A pinned conversation uses the same tokens on every tier, so one tier's replay is priced again for the others.
 * The first conversation is played on each, to check that.
 */
async function pinnedArms(conversations: HumanTurn[][], pace: Pace): Promise<Arms> {
  const played = await replayAll(conversations, 'opus', pace);
  const arms: Arms = new Map();
  for (const tier of TIERS) {
    const [sample = []] = tier === 'opus' ? played : await replayAll(conversations.slice(0, 1), tier, pace);
    const model = findModel(sample[0]?.model ?? '');
    if (!model) throw new Error(`The simulator has no prices for the ${tier} tier.`);
    const priced = played.map((bill) =>
      bill.map((request) => ({ ...request, tier, model: model.id, usd: priceUsd(request.usage, model) })),
    );
    if (!isDeepStrictEqual(priced[0], sample)) throw new Error(`Pins on ${tier} and opus use different tokens.`);
    arms.set(tier, priced);
  }
  return arms;
}

async function main(): Promise<void> {
  const { count, seed, prompts, paces } = readOptions();
  const conversations = conversationsOf(count, prompts, seed);
  const turns = conversations.flat();
  const requests = turns.length + turns.flatMap(({ steps }) => steps).length;
  console.log(`${count} conversations, ${turns.length} human turns, ${requests} requests an arm, seed ${seed}.`);
  console.log('Every arm is given the same tokens, and answer quality is not measured.');

  const pinnedAt = new Map<Pace, Arms>();
  for (const { title, routed, pinned } of paces) {
    const baselines = pinnedAt.get(pinned) ?? (await pinnedArms(conversations, pinned));
    pinnedAt.set(pinned, baselines);
    console.log(report(title, await replayAll(conversations, 'auto', routed), baselines));
  }
}

await main().catch((error: unknown) => {
  console.error(getErrorMessage(error));
  process.exitCode = 1;
});
