// What routing costs: npm run bench:cost -- [--sessions FILE]. bench/README.md gives the method and the options.
import { availableParallelism } from 'node:os';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { getErrorMessage, UsageError } from '../src/lib/errors.ts';
import { shippedPath } from '../src/lib/package.ts';
import { runJobs } from './cost/pool.ts';
import { JUDGE_MODES } from './cost/replay.ts';
import { formatReport, type Report, summariseArm } from './cost/report.ts';
import { ARMS } from './cost/rig.ts';
import { readSessions, selectHalf } from './cost/sessions.ts';
import { generateSessions } from './cost/workload.ts';
import { wholeNumber } from './flags.ts';
import { readPrompts } from './prompts.ts';
import { seeded, shuffle } from './random.ts';

const OWN_SESSIONS = 20;

function parseChoice<T extends string>(flag: string, text: string, choices: readonly T[]): T {
  const choice = choices.find((one) => one === text);
  if (!choice) throw new UsageError(`--${flag} takes one of ${choices.join(', ')}.`);
  return choice;
}

function parseShare(flag: string, text: string): number {
  if (/^\d*\.?\d+$/.test(text) && Number(text) <= 1) return Number(text);
  throw new UsageError(`--${flag} takes a share from 0 to 1, such as 0.1.`);
}

/** npm runs scripts from the project's root, wherever it was called. */
const fromCaller = (path: string) => resolve(process.env.INIT_CWD ?? '', path);

function readOptions() {
  const { values } = parseArgs({
    options: {
      sessions: { type: 'string' },
      half: { type: 'string' },
      conversations: { type: 'string' },
      seed: { type: 'string', default: '1' },
      prompts: { type: 'string' },
      arms: { type: 'string', default: ARMS.join() },
      judge: { type: 'string', default: 'on' },
      'judge-wrong': { type: 'string', default: '0' },
      workers: { type: 'string', default: String(Math.min(8, availableParallelism())) },
      json: { type: 'boolean' },
    },
  });
  if (values.sessions !== undefined && values.prompts !== undefined) {
    throw new UsageError(
      '--prompts gives words to the built-in workload, and --sessions has its own. Use one of them.',
    );
  }
  const seed = wholeNumber('seed', values.seed, 1_000_000_000);
  const count =
    values.conversations === undefined ? undefined : wholeNumber('conversations', values.conversations, 1_000);
  const asked = values.arms.split(',').map((arm) => parseChoice('arms', arm.trim(), ARMS));
  const promptsFile = fromCaller(values.prompts ?? shippedPath('bench', 'prompts.jsonl'));
  const all =
    values.sessions === undefined
      ? generateSessions(count ?? OWN_SESSIONS, readPrompts(promptsFile), seed)
      : readSessions(fromCaller(values.sessions));
  const half = values.half === undefined ? all : selectHalf(all, parseChoice('half', values.half, ['even', 'odd']));
  return {
    // The longest go first, so that the workers finish together.
    sessions: shuffle(half, seeded(seed))
      .slice(0, count)
      .sort((a, b) => b.requests.length - a.requests.length),
    // Every ratio needs the direct arm.
    arms: ARMS.filter((arm) => arm === 'direct' || asked.includes(arm)),
    judge: {
      mode: parseChoice('judge', values.judge, JUDGE_MODES),
      wrong: parseShare('judge-wrong', values['judge-wrong']),
      seed,
    },
    workers: wholeNumber('workers', values.workers, 64),
    json: values.json,
  };
}

async function main(): Promise<void> {
  const { sessions, arms, judge, workers, json } = readOptions();
  const jobs = arms.flatMap((arm) => sessions.map((session) => ({ arm, session, judge })));
  const results = await runJobs(jobs, workers);
  const getResults = (wanted: string) => results.filter((_, index) => jobs[index]?.arm === wanted);
  const summaries = arms.map((arm) => [arm, summariseArm(getResults(arm), getResults('direct'))] as const);
  const report = { sessions: sessions.length, arms: Object.fromEntries(summaries) } as Report;
  console.log(json ? JSON.stringify(report, null, 2) : formatReport(report));
  if (results.some(({ failures }) => failures.length > 0)) process.exitCode = 1;
}

await main().catch((error: unknown) => {
  console.error(getErrorMessage(error));
  process.exitCode = 1;
});
