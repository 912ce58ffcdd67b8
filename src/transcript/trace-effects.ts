// Lists the edits and commands in the new part of a history. A command's result can arrive late, when it ran in the
// background or its call paused. Such a result is traced back to the call that started the command.
import type { AgentToolSpec, BackgroundUpdate, CompletedToolCall, ReportedEffect } from '../agents/shared/tools.ts';
import type { Message } from '../core/hub.ts';
import type { ToolEffect } from '../core/tool-effect.ts';
import { readNotifications, readRoundsBackwards, type ToolExchange, type ToolRound } from './rounds.ts';
import { readToolReports, toCompletedCall } from './tool-calls.ts';

/** An edit or a command, with the call that started it. */
export interface TracedEffect {
  effect: ToolEffect;
  round: ToolRound;
  call: ToolExchange;
  /** Its index among the effects of its call. One script can have several. */
  position: number;
  /** It was reported before, while it was still running. */
  late: boolean;
  /** It may have started before the previous one had ended. */
  overlaps: boolean;
}

type EffectOrigin = Pick<TracedEffect, 'round' | 'call'>;

interface BackgroundJob {
  /** Cleared when the job ends, so that it is reported only once. */
  started?: TracedEffect;
  output: string;
}

interface ReplayState {
  specs: AgentToolSpec[];
  /** The effects whose results are in the new messages. */
  effects: TracedEffect[];
  jobsById: Map<string, BackgroundJob>;
  jobsByCall: Map<string | undefined, BackgroundJob>;
  pausedCalls: Map<string, { call: CompletedToolCall; origin: EffectOrigin }>;
  /** A new result belongs to a call from before the rounds that were replayed. */
  needsEarlierRounds: boolean;
}

function trackIfRunning(state: ReplayState, started: TracedEffect, report: ReportedEffect): void {
  if (report.kind !== 'shell' || report.exit.kind !== 'running') return;
  const job = { started, output: report.output };
  state.jobsByCall.set(started.call.use.id, job);
  if (report.job) state.jobsById.set(report.job, job);
}

function applyUpdate(state: ReplayState, update: BackgroundUpdate, isNew: boolean): void {
  const job = state.jobsById.get(update.job) ?? state.jobsByCall.get(update.callId);
  if (!job) {
    state.needsEarlierRounds ||= isNew;
    return;
  }
  job.output += update.output;
  const { started } = job;
  if (update.exit.kind === 'running' || started?.effect.kind !== 'shell') return;
  job.started = undefined;
  const effect = { ...started.effect, output: job.output, exit: update.exit };
  if (isNew) state.effects.push({ ...started, effect, late: true, overlaps: false });
}

/** `late` is set for a paused call that is read again with the rest of its output. */
function applyCall(
  state: ReplayState,
  call: CompletedToolCall,
  origin: EffectOrigin,
  { late, isNew }: { late: boolean; isNew: boolean },
): void {
  const pauseId = findPauseSpec(state)?.readPauseId(call);
  if (pauseId) state.pausedCalls.set(pauseId, { call, origin });
  if (pauseId && late) return;
  const isConcurrent = !late && state.specs.some((spec) => spec.isConcurrent?.(call));
  let followsCommand = false;
  for (const [position, report] of readToolReports(call, state.specs).entries()) {
    if (report.kind === 'update') applyUpdate(state, report, isNew);
    else {
      const overlaps = (position === 0 && isConcurrent) || report.overlaps === true;
      const traced = { ...origin, effect: report, position, late, overlaps };
      trackIfRunning(state, traced, report);
      // An edit with no command before it was done when its call paused, and was reported then.
      const endedAfterPause = report.kind === 'edit' ? followsCommand : report.exit.kind !== 'running';
      if (isNew && (!late || endedAfterPause)) state.effects.push(traced);
    }
    followsCommand ||= report.kind !== 'edit';
  }
}

function findPauseSpec({ specs }: ReplayState): AgentToolSpec['pauses'] {
  return specs.find(({ pauses }) => pauses)?.pauses;
}

function applyExchange(state: ReplayState, origin: EffectOrigin, isNew: boolean): void {
  const call = toCompletedCall(origin.call.use, origin.call.result);
  const pauses = findPauseSpec(state);
  const awaitedId = pauses?.readAwaitedId(call);
  if (!pauses || !awaitedId) {
    applyCall(state, call, origin, { late: false, isNew });
    return;
  }
  const paused = state.pausedCalls.get(awaitedId);
  if (paused) applyCall(state, pauses.resume(paused.call, call), paused.origin, { late: true, isNew });
  else state.needsEarlierRounds ||= isNew;
}

function applyNotifications(state: ReplayState, message: Message, isNew: boolean): void {
  for (const text of readNotifications(message)) {
    // For an unknown agent every spec is tried, and one that finds an exit code has the right format.
    const updates = state.specs.flatMap(({ readNotification }) => readNotification?.(text) ?? []);
    const update = updates.find(({ exit }) => exit.kind === 'code') ?? updates[0];
    if (update) applyUpdate(state, update, isNew);
  }
}

/** `rounds` are oldest first. */
function replayRounds(messages: Message[], rounds: ToolRound[], from: number, specs: AgentToolSpec[]): ReplayState {
  const state: ReplayState = {
    specs,
    effects: [],
    jobsById: new Map(),
    jobsByCall: new Map(),
    pausedCalls: new Map(),
    needsEarlierRounds: false,
  };
  for (const round of rounds) {
    for (const call of round.calls) applyExchange(state, { round, call }, call.at >= from);
    for (const [offset, message] of messages.slice(round.from, round.to).entries()) {
      applyNotifications(state, message, round.from + offset >= from);
    }
  }
  return state;
}

/**
 * The effects whose results are in the messages from index `from` on. Earlier rounds are read only to find the call of
 * a late result, four times as many at each try, so the work stays linear in the history's length.
 */
export function traceEffects(messages: Message[], from: number, specs: AgentToolSpec[]): TracedEffect[] {
  const rounds: ToolRound[] = [];
  let minRounds = 0;
  for (const round of readRoundsBackwards(messages, messages.length)) {
    rounds.push(round);
    if (round.from > from || rounds.length < minRounds) continue;
    const { effects, needsEarlierRounds } = replayRounds(messages, rounds.toReversed(), from, specs);
    if (!needsEarlierRounds) return effects;
    minRounds = rounds.length * 4;
  }
  return replayRounds(messages, rounds.reverse(), from, specs).effects;
}
