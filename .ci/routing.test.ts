// The intent model is what its script builds, and routing meets its bars on real prompts that nothing was tuned on.
import { execFileSync } from 'node:child_process';
import { createHash, randomUUID } from 'node:crypto';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, test } from 'vitest';
import { loadConfig } from '../src/config/load.ts';
import { INTENTS } from '../src/core/turn.ts';
import { shippedPath } from '../src/lib/package.ts';
import { MODEL_FILE } from '../src/routing/classifier/intent-model.ts';
import { findExpectedTiers, scoreBothWays } from '../src/routing/evaluate.ts';
import { loadRouter } from '../src/routing/router.ts';
import { runCli, scratchHome } from '../test/support/cli.ts';
import { agent } from '../test/support/clients.ts';
import { readJudged, verdict, withJudge } from '../test/support/judge.ts';
import { startProxy } from '../test/support/proxy.ts';

const sha256 = (data) => createHash('sha256').update(data).digest();
const readRows = (folder) =>
  readFileSync(new URL(`../../shared/${folder}/dev.jsonl`, import.meta.url), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
const prompts = readRows('routing');

let expectedTiers: ReturnType<typeof findExpectedTiers>;
beforeEach(() => {
  expectedTiers = findExpectedTiers(loadRouter(loadConfig({ env: { TIERGATE_HOME: scratchHome() } })));
});

const ownerOf = ({ source, owner = source }) => owner.split('/')[0].toLowerCase();

/** The classifier's split. Its errors may be studied on the other part only. */
const isReported = (row) => sha256(ownerOf(row))[0] % 2 === 1;

test('the model is rebuilt byte for byte, in 3 MB or less', () => {
  const rebuilt = join(scratchHome(), 'intents.model');
  execFileSync(process.execPath, [shippedPath('dist', 'training', 'train.js'), rebuilt]);
  const shipped = readFileSync(shippedPath(...MODEL_FILE));
  expect(sha256(readFileSync(rebuilt)).toString('hex'), 'Run `npm run train`.').toBe(sha256(shipped).toString('hex'));
  expect(shipped.length).toBeLessThanOrEqual(3_000_000);
});

test('no example is an evaluation prompt, stock phrases aside', () => {
  const wordsOf = (text) => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  const evaluated = new Set(prompts.map(({ text }) => wordsOf(text).join(' ')));
  const folder = shippedPath('training', 'examples');
  const copies = readdirSync(folder)
    .flatMap((name) => readFileSync(join(folder, name), 'utf8').split('\n'))
    .map((line) => wordsOf(line.replaceAll('\\n', ' ')))
    .filter((words) => words.length > 5 && evaluated.has(words.join(' ')));
  expect(copies.length).toBe(0);
});

test('the bars hold on the reported part', async () => {
  const file = join(scratchHome(), 'reported.jsonl');
  const lines = prompts.filter(isReported).map((prompt) => JSON.stringify(prompt));
  writeFileSync(file, lines.join('\n'));
  const { intent, tier, wronglyCheap } = JSON.parse((await runCli(['eval', file, '--json'])).stdout);
  expect.soft(intent.lenient.accuracy).toBeGreaterThanOrEqual(0.65);
  expect.soft(tier.lenient.macroF1).toBeGreaterThanOrEqual(0.62);
  expect.soft(wronglyCheap.share).toBeLessThanOrEqual(0.01);
});

/** The judge's split. When to ask it was tuned on the owners at even places in sorted order. */
function splitByOwner(rows) {
  const owners = [...new Set(rows.map(ownerOf))].sort();
  const takeHalf = (parity) => rows.filter((row) => owners.indexOf(ownerOf(row)) % 2 === parity);
  return { tuned: takeHalf(0), untuned: takeHalf(1) };
}

/** A proxy whose judge is on by default. `say` gives the tier that answered, and whether the judge was asked. */
async function startJudged(routing = {}) {
  const settings = { routing: { judge: undefined, ...routing }, budgets: { dailyUsd: null } };
  const proxy = await startProxy({ settings, clock: { judgeMs: 20_000 } });
  return {
    proxy,
    open: () => agent(proxy, { stream: false, headers: { 'x-tiergate-conversation': randomUUID() } }),
    async say(client, text, judgeReply) {
      proxy.claude.calls.length = 0;
      proxy.claude.respond = withJudge(() => judgeReply);
      const { status, header } = await client.say(text);
      expect(status).toBe(200);
      return { tier: header('tier'), isAsked: proxy.claude.calls.some(({ body }) => readJudged(body)) };
    },
  };
}

const shareOf = (rows, holds) => rows.filter(holds).length / rows.length;
const percent = (share) => (100 * share).toFixed(1);

/** A first message has no conversation to continue, so Sonnet is right for a follow-up. */
const toFirstTier = (intent) => expectedTiers[intent === 'continue' ? 'execute' : intent];

async function sendFirstMessages(rows, judge, routing) {
  const { open, say } = await startJudged(routing);
  const sent = [];
  for (const row of rows) sent.push({ ...row, ...(await say(open(), row.text, judge(row))) });
  return sent;
}

function scoreTiers(name, sent) {
  const { strict, lenient } = scoreBothWays(
    sent.map(({ intent, also, tier }) => ({ labels: [intent, ...also].map(toFirstTier), got: tier })),
  );
  const asked = shareOf(sent, ({ isAsked }) => isAsked);
  console.log(
    `${name}: macro-F1 ${percent(lenient.macroF1)} lenient and ${percent(strict.macroF1)} strict, ` +
      `asking on ${percent(asked)}% of ${sent.length}`,
  );
  return { macroF1: lenient.macroF1, asked };
}

test('with a stand-in judge, first messages reach the right tier', async () => {
  const sent = await sendFirstMessages(prompts, ({ second }) => verdict(second));
  const parts = { ...splitByOwner(sent), "the classifier's reported part": sent.filter(isReported) };
  for (const [name, part] of Object.entries(parts)) {
    const { macroF1, asked } = scoreTiers(name, part);
    expect.soft(macroF1, name).toBeGreaterThanOrEqual(0.85);
    expect.soft(asked, name).toBeLessThanOrEqual(0.65);
  }
});

/** For about `share` of the prompts, the judge names another intent, drawn evenly. The text decides both draws. */
function answerWrongly(share, { text, second }) {
  const draws = sha256(text);
  const others = INTENTS.filter((intent) => intent !== second);
  return verdict(draws.readUInt16BE(0) / 2 ** 16 < share ? others[draws.readUInt16BE(2) % others.length] : second);
}

test('a judge that is often wrong still beats none, and one that is down changes no route', async () => {
  const { untuned } = splitByOwner(prompts);
  const off = await sendFirstMessages(untuned, () => ({}), { judge: false });
  const withoutJudge = scoreTiers('untuned, judge off', off).macroF1;
  expect.soft(withoutJudge).toBeGreaterThanOrEqual(0.66);

  for (const share of [0.1, 0.2]) {
    const sent = await sendFirstMessages(untuned, (row) => answerWrongly(share, row));
    expect.soft(scoreTiers(`untuned, judge ${100 * share}% wrong`, sent).macroF1).toBeGreaterThan(withoutJudge);
  }

  const down = await sendFirstMessages(untuned, () => ({ status: 529 }));
  expect.soft(down.map(({ tier }) => tier)).toEqual(off.map(({ tier }) => tier));
  expect.soft(scoreTiers('untuned, judge down', down).asked).toBeLessThanOrEqual(0.05);
});

test.each(['balanced', 'thrifty', 'best'])(
  "%s: a judge that is right finds the sessions' plans and reviews",
  async (profile) => {
    const { open, say, proxy } = await startJudged({ profile });
    for (const [name, sessions] of Object.entries(splitByOwner(readRows('sessions')))) {
      const turns = [];
      for (const { requests } of sessions) {
        const client = open();
        for (const { text, label } of requests.filter((request) => request.kind === 'human' && request.label)) {
          turns.push({ label, ...(await say(client, text, verdict(label))), rule: (await proxy.last()).rule });
        }
      }
      const decisions = turns.filter(({ label }) => expectedTiers[label] === 'fable');
      const found = shareOf(decisions, ({ rule }) => rule === 'decision');
      const asked = shareOf(turns, ({ isAsked }) => isAsked);
      console.log(
        `${profile}, ${name}: ${percent(found)}% of ${decisions.length} plans and reviews found, ` +
          `asking on ${percent(asked)}% of ${turns.length}`,
      );
      expect.soft(found, name).toBeGreaterThanOrEqual(0.92);
      expect.soft(asked, name).toBeLessThanOrEqual(0.65);
    }
  },
);
