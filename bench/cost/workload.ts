// The benchmark's own sessions. The sizes and odds were counted in 97 real sessions, which bench/README.md describes.
// They know nothing of the router, and are never to be adjusted for the sake of a ratio.
import { INTENTS, type Intent } from '../../src/core/turn.ts';
import type { Prompts } from '../prompts.ts';
import { type Random, seeded, shuffle } from '../random.ts';
import type { RequestShape, Session } from './sessions.ts';

/** Each distribution is given by its values at these quantiles, and is geometric between them. */
const QUANTILES = [0, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97, 1];
const DISTRIBUTIONS = {
  turns: [2, 2, 3, 4, 7, 15, 50, 79],
  requestsPerTurn: [1, 1, 2, 5, 11, 24, 49, 73],
  requestsPerSubagent: [2, 5, 8, 10, 13, 18, 27, 68],
  callsPerAnswer: [1, 1, 1, 1, 1, 2, 4, 6],
  firstPrompt: [5_000, 11_600, 21_000, 28_200, 34_100, 43_200, 61_900, 72_200],
  firstSubagentPrompt: [4_800, 7_200, 7_200, 7_400, 26_700, 72_500, 76_300, 76_400],
  output: [30, 78, 110, 184, 384, 776, 1_540, 4_500],
  results: [10, 13, 36, 104, 598, 2_270, 7_030, 25_000],
  secondsBeforeTurn: [2, 19, 39, 87, 253, 769, 6_160, 50_000],
  secondsBeforeStep: [1, 4, 5, 7, 12, 22, 61, 400],
};

/** How many of 762 model-labelled turns had each intent, and the share of those in which a file was edited. */
const MIX: Record<Intent, [count: number, edits: number]> = {
  execute: [193, 0.7],
  debug: [114, 0.41],
  continue: [90, 0.42],
  release: [75, 0.28],
  plan: [67, 0.1],
  discover: [55, 0.16],
  polish: [50, 0.82],
  review: [33, 0.24],
  verify: [22, 0.41],
  research: [16, 0.12],
  chat: [16, 0],
  simplify: [13, 0.54],
  test: [10, 0.9],
  security: [4, 0.75],
  summarize: [4, 0.5],
};
/** Most turns with these intents are answered with no tool call. */
const MOSTLY_TALK: Intent[] = ['plan', 'research', 'chat'];

const CHANCES = { talk: 0.55, planMode: 0.2, brokenPrefix: 0.16, subagent: 0.015, editStep: 0.35, readStep: 0.6 };
const COMPACTION = { aboveTokens: 170_000, summaryTokens: 3_000, restoredTokens: 20_000 };
/** What the agent adds to each message, and the most that a broken prefix at a turn's start takes out. */
const FRAMING_TOKENS = 120;
const DROPPED_TOKENS = 3_000;

function draw(name: keyof typeof DISTRIBUTIONS, random: Random): number {
  const at = random();
  const above = QUANTILES.findIndex((quantile) => quantile > at);
  const [from, to] = QUANTILES.slice(above - 1) as [number, number];
  const [low, high] = DISTRIBUTIONS[name].slice(above - 1) as [number, number];
  return Math.round(low * (high / low) ** ((at - from) / (to - from)));
}

/** Evenly spaced through the mix, so that even a short run has its proportions. */
function dealIntents(count: number, random: Random): Intent[] {
  const all = INTENTS.flatMap((intent) => Array<Intent>(MIX[intent][0]).fill(intent));
  const offset = random();
  const dealt = Array.from({ length: count }, (_, n) => all[Math.floor(((n + offset) * all.length) / count)] as Intent);
  return shuffle(dealt, random);
}

function generateRequests(turns: { label: Intent; text: string }[], random: Random): RequestShape[] {
  const requests: RequestShape[] = [];
  const happens = (name: keyof typeof CHANCES) => random() < CHANCES[name];
  const callTools = (name: string) => Array<string>(draw('callsPerAnswer', random)).fill(name);
  const firstPrompt = draw('firstPrompt', random);
  let subagents = 0;

  /** Adds the request that follows `last` in its thread. */
  function add(last: RequestShape | undefined, fields: Partial<RequestShape>): RequestShape {
    const res = last?.tools.length ? draw('results', random) : 0;
    const request: RequestShape = {
      gap: draw('secondsBeforeStep', random),
      kind: 'step',
      prompt: last ? last.prompt + last.out + res + FRAMING_TOKENS : firstPrompt,
      res,
      out: draw('output', random),
      tools: [],
      edited: last?.tools.includes('Edit'),
      ...fields,
    };
    requests.push(request);
    return request;
  }

  function runSubagent(): void {
    const own = { kind: 'subagent', sub: ++subagents } as const;
    let last = add(undefined, { ...own, role: 'explore', prompt: draw('firstSubagentPrompt', random) });
    for (let left = draw('requestsPerSubagent', random); left > 1; left--) {
      Object.assign(last, { tools: callTools('Read'), ro: true });
      last = add(last, own);
    }
  }

  function chooseTools(edits: boolean): Partial<RequestShape> {
    if (happens('subagent')) return { tools: ['Agent'] };
    if (edits && happens('editStep')) return { tools: callTools('Edit') };
    return happens('readStep') ? { tools: callTools('Read'), ro: true } : { tools: callTools('Bash') };
  }

  function takeStep(last: RequestShape, plan: boolean): RequestShape {
    if (last.tools.includes('Agent')) runSubagent();
    if (last.prompt < COMPACTION.aboveTokens) return add(last, { plan });
    add(last, { kind: 'compaction', out: COMPACTION.summaryTokens, plan });
    return add(undefined, { prompt: firstPrompt + COMPACTION.restoredTokens, keep: Math.round(firstPrompt / 2), plan });
  }

  /** An agent changes its system prompt, or drops the last turn's reasoning, about equally often. */
  function breakPrefix(last: RequestShape): Partial<RequestShape> {
    if (random() < 0.5) return { keep: 0 };
    const prompt = Math.max(firstPrompt + FRAMING_TOKENS, last.prompt - Math.round(random() * DROPPED_TOKENS));
    return { prompt, keep: Math.max(0, prompt - DROPPED_TOKENS) };
  }

  let last: RequestShape | undefined;
  for (const turn of turns) {
    const plan = turn.label === 'plan' && happens('planMode');
    const broken = last && happens('brokenPrefix') ? breakPrefix(last) : {};
    last = add(last, { kind: 'human', gap: last ? draw('secondsBeforeTurn', random) : 0, plan, ...turn, ...broken });
    if (MOSTLY_TALK.includes(turn.label) && happens('talk')) continue;
    const edits = !plan && random() < MIX[turn.label][1];
    for (let left = draw('requestsPerTurn', random); left > 1; left--) {
      last = takeStep(Object.assign(last, chooseTools(edits)), plan);
    }
    if (plan) last = add(Object.assign(last, { tools: ['ExitPlanMode'] }), { approved: true });
  }
  return requests;
}

export function generateSessions(count: number, prompts: Prompts, seed: number): Session[] {
  const random = seeded(seed);
  // Words have their own generator, so that other prompts get the same work.
  const wording = seeded(seed + 1);
  const unused: Partial<Prompts> = {};
  function takeWords(label: Intent) {
    if (!unused[label]?.length) unused[label] = shuffle(prompts[label], wording);
    return { label, text: unused[label].pop() as string };
  }

  const lengths = Array.from({ length: count }, () => draw('turns', random));
  const intents = dealIntents(
    lengths.reduce((total, length) => total + length),
    random,
  );
  return lengths.map((length, index) => {
    const own = intents.splice(0, length);
    // Nobody opens with "go on".
    const opening = own.findIndex((intent) => intent !== 'continue');
    const turns = [...own.slice(opening), ...own.slice(0, opening)].map(takeWords);
    return { id: `session-${index + 1}`, requests: generateRequests(turns, random) };
  });
}
