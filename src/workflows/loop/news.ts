// What a tick reads, and which of it the last tick had not seen.

import { dirname, relative } from 'node:path';
import { UsageError } from '../../core/errors.ts';
import { digest } from '../../core/hash.ts';
import { LOOP_FILE } from '../../evidence/gate.ts';
import { readLedgers } from '../../evidence/ledger.ts';
import { git } from '../git.ts';
import { tagged } from '../prompts.ts';
import { endingOf } from '../supervise.ts';
import { bookOf, shelfOf } from './books.ts';
import { inCheckoutCopy } from './checkout-copy.ts';
import { runConfined } from './commands.ts';
import { checkGoals, mirrorGoals, type Verified, watchedGoals } from './goals/goals.ts';
import type { Loop } from './loop.ts';
import type { Sandbox } from './sandbox/sandbox.ts';
import { bothEnds } from './text.ts';
import { wakeDaily } from './wake.ts';

/** The owner of the commands that a tick runs before it has an item. */
export const NEWS_OWNER = 'news';
const PLAIN_LOG = ['log', '--ignore-missing', '--no-show-signature', '--no-color', '--no-ext-diff', '--no-textconv'];
const FULL_COMMITS = 20;
const MOST_COMMITS = 300;
/** Reading is cheap for triage, and dear for Fable. What triage has no room for stays new, for the next tick. */
const ROOM = { triage: { each: 70_000, all: 140_000 }, conduct: { each: 8000, all: 32_000 } };
/** In longer output, the lines that were there the last time are left out. */
const LONG_OUTPUT = 4000;
/** Times and durations, which differ between two runs that say the same. */
const PASSING_DETAIL =
  /\d{4}-\d\d-\d\d[T ][\d:.]+Z?|\b\d\d?:\d\d:\d\d\b|(?:about )?\b(?:\d+|an?) \w+ ago\b|duration_ms\W+[\d.]+|\b\d[\d.]{0,20} ?(?:[mµn]?s|secs?|seconds)\b/g;

export interface Notice {
  kind: 'commits' | 'goal' | 'ledger' | 'signal';
  /** Names what it is about. It is new when its `print` differs from the last under this name. */
  about: string;
  print: string;
  text: string;
}

/** The last print of each thing. */
export type Seen = Record<string, string>;

const seenIn = (loop: Loop) => bookOf<Seen>(shelfOf(loop), 'loop-seen');

export async function lastSeen(loop: Loop): Promise<Seen> {
  return (await seenIn(loop).entries({}))[0]?.value ?? {};
}

/** `unread` stay new. What has gone is forgotten, so that it is new if it comes back. */
export function markSeen(loop: Loop, notices: Notice[], unread: Notice[], seen: Seen): Promise<void> {
  const prints = notices.map((each) => [each.about, unread.includes(each) ? seen[each.about] : each.print]);
  const book = seenIn(loop);
  return book.save(book.entry('seen', Object.fromEntries(prints)));
}

/** The first tick reads only the latest. After that, those too many to be shown whole are shown by their subjects. */
export async function commitNotice(loop: Loop, head: string, seen: Seen): Promise<Notice> {
  const range = [head, ...(seen.commits ? [`^${seen.commits}`] : []), '--'];
  const log = (...flags: string[]) => git(loop, [...PLAIN_LOG, ...flags, ...range]);
  const latest = await log(`-${FULL_COMMITS}`, '--format=commit %h %s%n%w(0,2,2)%b', '--stat=100,60,10');
  const older = seen.commits
    ? await log(`--skip=${FULL_COMMITS}`, `-${MOST_COMMITS - FULL_COMMITS}`, '--format=commit %h %s')
    : '';
  return { kind: 'commits', about: 'commits', print: head, text: `${latest}\n${older}`.trim() };
}

export function ledgerNotices(loop: Loop): Notice[] {
  try {
    return readLedgers(loop.root).flatMap(({ path, items }) =>
      items.flatMap(({ state, text, check }): Notice | [] => {
        const line = `${relative(loop.root, path)}: ${text}${check ? ` (check: ${check})` : ''}`;
        return state === 'open' ? { kind: 'ledger', about: digest('ledger', line), print: 'open', text: line } : [];
      }),
    );
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    loop.say(`The ledger is not read: ${error.message}`);
    return [];
  }
}

function goalNotices(verified: Verified[]): Notice[] {
  const violated = verified.filter(({ status }) => status === 'VIOLATED');
  return violated.map(({ name, predicate, output }) => ({
    kind: 'goal',
    about: digest('goal', name),
    print: digest(predicate),
    text: `The goal ${name} is violated.\n$ ${predicate}\n${output}`,
  }));
}

async function signalNotice(loop: Loop, sandbox: Sandbox, command: string, seen: Seen): Promise<Notice> {
  const about = digest('signal', command);
  const ran = await runConfined(loop, sandbox, command, {
    owner: NEWS_OWNER,
    kind: 'report',
    named: loop.settings.signalEnv,
  });
  if (ran.code === null || ran.code === 127) {
    const problem = `The signal \`${command}\` ${endingOf(ran)}, so it is not read.`;
    if (!(await wakeDaily(loop, 'stalled', problem))) loop.say(problem);
    return { kind: 'signal', about, print: seen[about] ?? '', text: '' };
  }
  const printOf = (line: string) => digest(line.replace(PASSING_DETAIL, '').replace(/\s+/g, '')).slice(0, 8);
  const lines = ran.output.split('\n');
  // Sorted, because tests that run side by side finish in any order.
  const print = [ran.code, ...[...new Set(lines.map(printOf))].sort()].join(' ');
  const old = new Set(ran.output.length > LONG_OUTPUT && seen[about] !== print ? seen[about]?.split(' ') : []);
  const shown = lines.filter((line) => !old.has(printOf(line)));
  const note = shown.length < lines.length ? `; ${lines.length - shown.length} lines are as before, and left out` : '';
  const isSilent = ran.code === 0 && ran.output.trim() === '';
  return {
    kind: 'signal',
    about,
    print,
    text: isSilent ? '' : `$ ${command}\n${shown.join('\n')}\n(exit code ${ran.code}${note})`,
  };
}

/** Runs the goals and the signals on HEAD, since work in progress is no news. The most pressing come first. */
export async function readNotices(loop: Loop, head: string, seen: Seen): Promise<Notice[]> {
  const { signals } = loop.settings;
  const goals = watchedGoals(loop);
  const notices: Notice[] = [];
  if (goals.length + signals.length > 0) {
    // The loop's own folder is taken as it stands, as its settings are.
    await inCheckoutCopy(loop, NEWS_OWNER, dirname(LOOP_FILE), async (sandbox) => {
      notices.push(...goalNotices(await checkGoals(loop, sandbox, NEWS_OWNER, goals)));
      for (const command of signals) notices.push(await signalNotice(loop, sandbox, command, seen));
    });
  }
  await mirrorGoals(loop);
  return [...notices, await commitNotice(loop, head, seen), ...ledgerNotices(loop)];
}

export function newAmong(notices: Notice[], seen: Seen): Notice[] {
  return notices.filter(({ about, print, text }) => text !== '' && seen[about] !== print);
}

/** As many as fit, as part of a prompt. */
export function promptPartFor(reader: keyof typeof ROOM, notices: Notice[]): { text: string; unread: Notice[] } {
  const unread: Notice[] = [];
  let text = '';
  for (const notice of notices.filter((each) => each.text !== '')) {
    const part = `${tagged(notice.kind, bothEnds(notice.text, ROOM[reader].each))}\n`;
    if (text.length + part.length > ROOM[reader].all) unread.push(notice);
    else text += part;
  }
  return { text, unread };
}
