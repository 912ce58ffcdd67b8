// A tick's inputs (commits, violated goals, open ledger items and the signals' output), and which of them are new.

import { dirname, relative } from 'node:path';
import { git } from '../../adviser/git/run.ts';
import { wrapInTag } from '../../adviser/prompts.ts';
import { LOOP_FILE } from '../../evidence/gate.ts';
import { readLedgers } from '../../evidence/ledger.ts';
import { UsageError } from '../../lib/errors.ts';
import { digest } from '../../lib/hash.ts';
import type { LoopContext } from '../context.ts';
import { withCheckoutCopy } from '../git/checkout-copy.ts';
import { checkGoals, mirrorGoals, readWatchedGoals, type VerifiedGoal } from '../goals/goals.ts';
import { notifyOncePerDay } from '../notify.ts';
import { runSandboxed } from '../sandbox/run-command.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import { describeExit } from '../sandbox/supervise.ts';
import { openJournal, toWorkspaceStore } from '../state/journals.ts';
import { truncateMiddle } from '../truncate.ts';

/** The owner of the commands that a tick runs before it has an item. */
export const INPUTS_OWNER = 'news';
const SAFE_LOG_ARGS = [
  'log',
  '--ignore-missing',
  '--no-show-signature',
  '--no-color',
  '--no-ext-diff',
  '--no-textconv',
];
const MAX_DETAILED_COMMITS = 20;
const MAX_COMMITS = 300;
/**
 * Triage uses the cheap tier, so it reads more than Fable does. An input that does not fit stays new for the next tick.
 */
const MAX_PROMPT_CHARS = { triage: { each: 70_000, all: 140_000 }, conduct: { each: 8000, all: 32_000 } };
/** From output longer than this, the lines that the last run also printed are left out. */
const LONG_OUTPUT_CHARS = 4000;
/** These differ between two runs with the same result, so fingerprints ignore them. */
const TIMES_AND_DURATIONS =
  /\d{4}-\d\d-\d\d[T ][\d:.]+Z?|\b\d\d?:\d\d:\d\d\b|(?:key )?\b(?:\d+|an?) \w+ ago\b|duration_ms\W+[\d.]+|\b\d[\d.]{0,20} ?(?:[mµn]?s|secs?|seconds)\b/g;

export interface TriageInput {
  kind: 'commits' | 'goal' | 'ledger' | 'signal';
  /** Identifies the input. It is new when its `fingerprint` differs from the last one stored under this key. */
  key: string;
  fingerprint: string;
  text: string;
}

/** The last fingerprint of each input, by its key. */
export type SeenFingerprints = Record<string, string>;

const openSeenJournal = (loop: LoopContext) => openJournal<SeenFingerprints>(toWorkspaceStore(loop), 'loop-seen');

export async function loadSeen(loop: LoopContext): Promise<SeenFingerprints> {
  return (await openSeenJournal(loop).entries({}))[0]?.value ?? {};
}

/** `unread` inputs stay new. An input that has gone is forgotten, so that it is new if it comes back. */
export function markSeen(
  loop: LoopContext,
  inputs: TriageInput[],
  unread: TriageInput[],
  seen: SeenFingerprints,
): Promise<void> {
  const fingerprints = inputs.map((each) => [each.key, unread.includes(each) ? seen[each.key] : each.fingerprint]);
  const journal = openSeenJournal(loop);
  return journal.save(journal.entry('seen', Object.fromEntries(fingerprints)));
}

/** Shows the latest commits in detail and older new ones by their subjects. The first tick reads only the latest. */
export async function readCommitInput(loop: LoopContext, head: string, seen: SeenFingerprints): Promise<TriageInput> {
  const range = [head, ...(seen.commits ? [`^${seen.commits}`] : []), '--'];
  const log = (...flags: string[]) => git(loop, [...SAFE_LOG_ARGS, ...flags, ...range]);
  const latest = await log(`-${MAX_DETAILED_COMMITS}`, '--format=commit %h %s%n%w(0,2,2)%b', '--stat=100,60,10');
  const older = seen.commits
    ? await log(`--skip=${MAX_DETAILED_COMMITS}`, `-${MAX_COMMITS - MAX_DETAILED_COMMITS}`, '--format=commit %h %s')
    : '';
  return { kind: 'commits', key: 'commits', fingerprint: head, text: `${latest}\n${older}`.trim() };
}

export function readLedgerInputs(loop: LoopContext): TriageInput[] {
  try {
    return readLedgers(loop.root).flatMap(({ path, items }) =>
      items.flatMap(({ state, text, check }): TriageInput | [] => {
        const line = `${relative(loop.root, path)}: ${text}${check ? ` (check: ${check})` : ''}`;
        return state === 'open' ? { kind: 'ledger', key: digest('ledger', line), fingerprint: 'open', text: line } : [];
      }),
    );
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    loop.say(`The ledger is not read: ${error.message}`);
    return [];
  }
}

function toGoalInputs(verified: VerifiedGoal[]): TriageInput[] {
  const violated = verified.filter(({ status }) => status === 'VIOLATED');
  return violated.map(({ name, predicate, output }) => ({
    kind: 'goal',
    key: digest('goal', name),
    fingerprint: digest(predicate),
    text: `The goal ${name} is violated.\n$ ${predicate}\n${output}`,
  }));
}

async function readSignalInput(
  loop: LoopContext,
  sandbox: Sandbox,
  command: string,
  seen: SeenFingerprints,
): Promise<TriageInput> {
  const key = digest('signal', command);
  const result = await runSandboxed(loop, sandbox, command, {
    owner: INPUTS_OWNER,
    kind: 'report',
    extraVariables: loop.settings.signalEnv,
  });
  if (result.code === null || result.code === 127) {
    const problem = `The signal \`${command}\` ${describeExit(result)}, so it is not read.`;
    if (!(await notifyOncePerDay(loop, 'stalled', problem))) loop.say(problem);
    return { kind: 'signal', key, fingerprint: seen[key] ?? '', text: '' };
  }
  const hashLine = (line: string) => digest(line.replace(TIMES_AND_DURATIONS, '').replace(/\s+/g, '')).slice(0, 8);
  const lines = result.output.split('\n');
  // Sorted, because tests that run side by side finish in any order.
  const fingerprint = [result.code, ...[...new Set(lines.map(hashLine))].sort()].join(' ');
  const old = new Set(
    result.output.length > LONG_OUTPUT_CHARS && seen[key] !== fingerprint ? seen[key]?.split(' ') : [],
  );
  const shown = lines.filter((line) => !old.has(hashLine(line)));
  const note = shown.length < lines.length ? `; ${lines.length - shown.length} lines are as before, and left out` : '';
  const isSilent = result.code === 0 && result.output.trim() === '';
  return {
    kind: 'signal',
    key,
    fingerprint,
    text: isSilent ? '' : `$ ${command}\n${shown.join('\n')}\n(exit code ${result.code}${note})`,
  };
}

/** Goals and signals run on HEAD, so that uncommitted work raises no items. The most urgent inputs come first. */
export async function readInputs(loop: LoopContext, head: string, seen: SeenFingerprints): Promise<TriageInput[]> {
  const { signals } = loop.settings;
  const goals = readWatchedGoals(loop);
  const inputs: TriageInput[] = [];
  if (goals.length + signals.length > 0) {
    // The .tiergate folder is copied with its uncommitted changes, since the settings are also read from the checkout.
    await withCheckoutCopy(loop, INPUTS_OWNER, dirname(LOOP_FILE), async (sandbox) => {
      inputs.push(...toGoalInputs(await checkGoals(loop, sandbox, INPUTS_OWNER, goals)));
      for (const command of signals) inputs.push(await readSignalInput(loop, sandbox, command, seen));
    });
  }
  await mirrorGoals(loop);
  return [...inputs, await readCommitInput(loop, head, seen), ...readLedgerInputs(loop)];
}

export function selectNewInputs(inputs: TriageInput[], seen: SeenFingerprints): TriageInput[] {
  return inputs.filter(({ key, fingerprint, text }) => text !== '' && seen[key] !== fingerprint);
}

/** Formats as many inputs as fit in the stage's prompt, and returns the rest as `unread`. */
export function formatInputs(
  stage: keyof typeof MAX_PROMPT_CHARS,
  inputs: TriageInput[],
): { text: string; unread: TriageInput[] } {
  const unread: TriageInput[] = [];
  let text = '';
  for (const input of inputs.filter((each) => each.text !== '')) {
    const part = `${wrapInTag(input.kind, truncateMiddle(input.text, MAX_PROMPT_CHARS[stage].each))}\n`;
    if (text.length + part.length > MAX_PROMPT_CHARS[stage].all) unread.push(input);
    else text += part;
  }
  return { text, unread };
}
