// Finds a call that an agent repeats although it fails, with nothing in between that could change the result.
import { isDeepStrictEqual } from 'node:util';
import type { ToolUseBlock } from '../core/hub.ts';
import type { RepeatedCall } from '../core/route.ts';
import { isObject } from '../lib/json.ts';
import { readRoundsBackwards, type ToolExchange, type ToolRound } from '../transcript/rounds.ts';
import { type CallHistory, hasHumanInput, hashCall, listSignificantInput, readPastCall } from './past-calls.ts';

const MAX_ROUNDS = 12;
/** With more calls than this in one reply, the others are not looked at, so that the work stays bounded. */
const MAX_CALLS_PER_ROUND = 16;

function isSameCall(a: ToolUseBlock, b: ToolUseBlock): boolean {
  return a.name === b.name && isDeepStrictEqual(listSignificantInput(a.input), listSignificantInput(b.input));
}

/** The newest rounds since the person last spoke, newest first. */
function listRounds({ messages }: CallHistory, limit: number): ToolRound[] {
  const rounds: ToolRound[] = [];
  for (const round of readRoundsBackwards(messages, messages.length)) {
    if (rounds.length === limit || hasHumanInput(messages, round)) break;
    rounds.push({ ...round, calls: round.calls.slice(-MAX_CALLS_PER_ROUND) });
  }
  return rounds;
}

/** How many rounds ago each failure of the current run was. */
function listFailureAges(history: CallHistory, rounds: ToolRound[], { use }: ToolExchange): number[] {
  const ages = new Set<number>();
  for (const [age, { calls }] of rounds.entries()) {
    for (const exchange of calls.toReversed()) {
      const isSame = isSameCall(exchange.use, use);
      const { outcome, mayHaveChanged } = readPastCall(history, exchange);
      if (isSame ? outcome !== 'failed' : mayHaveChanged) return [...ages];
      if (isSame) ages.add(age);
    }
  }
  return [...ages];
}

function hasCommand({ use }: ToolExchange): boolean {
  return isObject(use.input) && 'command' in use.input;
}

/** Whether the call was made in an earlier round too, with nothing since that could change its result. */
function isRetry(history: CallHistory, rounds: ToolRound[], { use }: ToolExchange): boolean {
  const isSame = (other: ToolExchange) => isSameCall(other.use, use);
  const age = rounds.findIndex(({ calls }, index) => index > 0 && calls.some(isSame));
  const between = rounds.slice(1, Math.max(age, 0)).flatMap(({ calls }) => calls);
  // An edit is quick to read, and usually settles it, so commands are read last.
  between.sort((a, b) => Number(hasCommand(a)) - Number(hasCommand(b)));
  return age > 0 && !between.some((other) => readPastCall(history, other).mayHaveChanged);
}

/** Of the newest round's calls, the one that has failed most often in a row, if any has failed before. */
export function findRepeatedCall(history: CallHistory): RepeatedCall | undefined {
  const rounds = listRounds(history, MAX_ROUNDS);
  // Reading a check's output costs far more than the rest, and most calls are no retries.
  return rounds[0]?.calls
    .filter((exchange) => isRetry(history, rounds, exchange))
    .map((exchange) => ({ hash: hashCall(exchange.use), ages: listFailureAges(history, rounds, exchange) }))
    .filter(({ ages }) => ages.length > 1)
    .sort((a, b) => b.ages.length - a.ages.length)[0];
}

/** Whether the call with this hash succeeded in the newest round. */
export function hasCallSucceeded(history: CallHistory, hash: string): boolean {
  const [newest] = listRounds(history, 1);
  const same = newest?.calls.findLast(({ use }) => hashCall(use) === hash);
  return same !== undefined && readPastCall(history, same).outcome === 'succeeded';
}

/** What a step's newest calls mean for escalation. `escalatedBy` is the hash of a call that has caused one. */
export function readCallSignals(history: CallHistory, escalatedBy: string | undefined) {
  return {
    repeatedCall: findRepeatedCall(history),
    hasCallSucceeded: escalatedBy !== undefined && hasCallSucceeded(history, escalatedBy),
  };
}
