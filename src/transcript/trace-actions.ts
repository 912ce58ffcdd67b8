// What the new part of a history did, with each late result traced back to the call that began its command.

import type { AgentToolSpec, BackgroundUpdate, CompletedToolCall, ReportedAction } from '../agents/shared/tools.ts';
import type { Message } from '../core/hub.ts';
import type { ToolEffect } from '../core/tool-effect.ts';
import { readNotifications, readRoundsBackwards, type ToolExchange, type ToolRound } from './rounds.ts';
import { readToolReports, toCompletedCall } from './tool-calls.ts';

/** An act, and where in the history it was begun. */
export interface TracedAction {
  act: ToolEffect;
  round: ToolRound;
  call: ToolExchange;
  /** Its place among the acts of its call. */
  place: number;
  /** The act was reported before, when it had not ended. */
  late: boolean;
  /** It may have begun before the one in front of it had ended. */
  overlaps: boolean;
}

type ActionOrigin = Pick<TracedAction, 'round' | 'call'>;

interface BackgroundJob {
  /** Absent once it has ended. */
  begun?: TracedAction;
  output: string;
}

/** Reads the rounds, oldest first. `complete` is false if something new refers to a call from before them. */
function replayRounds(messages: Message[], rounds: ToolRound[], from: number, habits: AgentToolSpec[]) {
  const done: TracedAction[] = [];
  const jobs = new Map<string, BackgroundJob>();
  const jobsByCall = new Map<string | undefined, BackgroundJob>();
  const paused = new Map<string, { call: CompletedToolCall; origin: ActionOrigin }>();
  const pauses = habits.find((tools) => tools.pauses)?.pauses;
  let complete = true;

  function hear({ job: name, callId, output, exit }: BackgroundUpdate, isNew: boolean): void {
    const job = jobs.get(name) ?? jobsByCall.get(callId);
    if (!job) {
      complete &&= !isNew;
      return;
    }
    job.output += output;
    const { begun } = job;
    if (exit.kind === 'running' || begun?.act.kind !== 'shell') return;
    job.begun = undefined;
    if (isNew) done.push({ ...begun, act: { ...begun.act, output: job.output, exit }, late: true, overlaps: false });
  }

  function track(begun: TracedAction, deed: ReportedAction): void {
    if (deed.kind !== 'shell' || deed.exit.kind !== 'running') return;
    const job = { begun, output: deed.output };
    jobsByCall.set(begun.call.use.id, job);
    if (deed.job) jobs.set(deed.job, job);
  }

  function read(call: CompletedToolCall, origin: ActionOrigin, late: boolean, isNew: boolean): void {
    const pause = pauses?.pausedAs(call);
    if (pause) paused.set(pause, { call, origin });
    if (pause && late) return;
    const besideOthers = !late && habits.some(({ overlaps }) => overlaps?.(call));
    let waited = false;
    for (const [place, report] of readToolReports(call, habits).entries()) {
      if (report.kind === 'news') hear(report, isNew);
      else {
        const overlaps = (place === 0 && besideOthers) || report.overlaps === true;
        const part = { ...origin, act: report, place, late, overlaps };
        track(part, report);
        // An edit that had no command to wait for was over before its call paused.
        const isNews = !late || (report.kind === 'edit' ? waited : report.exit.kind !== 'running');
        if (isNew && isNews) done.push(part);
      }
      waited ||= report.kind !== 'edit';
    }
  }

  for (const round of rounds) {
    for (const answered of round.calls) {
      const call = toCompletedCall(answered.use, answered.result);
      const isNew = answered.at >= from;
      const awaited = pauses?.waitsFor(call);
      const earlier = awaited && paused.get(awaited);
      if (!awaited) read(call, { round, call: answered }, false, isNew);
      else if (earlier && pauses) read(pauses.resumed(earlier.call, call), earlier.origin, true, isNew);
      else complete &&= !isNew;
    }
    for (const [offset, message] of messages.slice(round.from, round.to).entries()) {
      for (const text of readNotifications(message)) {
        // Of several agents' readings, the one that found an exit code is the right one.
        const readings = habits.flatMap(({ notification }) => notification?.(text) ?? []);
        const news = readings.find(({ exit }) => exit.kind === 'code') ?? readings[0];
        if (news) hear(news, round.from + offset >= from);
      }
    }
  }
  return { done, complete };
}

/** The acts whose results are in the messages from `from` on. It reads further back only to find a late result's call. */
export function traceActions(messages: Message[], from: number, habits: AgentToolSpec[]): TracedAction[] {
  const rounds: ToolRound[] = [];
  let wanted = 0;
  for (const round of readRoundsBackwards(messages, messages.length)) {
    rounds.push(round);
    if (round.from > from || rounds.length < wanted) continue;
    const { done, complete } = replayRounds(messages, rounds.toReversed(), from, habits);
    if (complete) return done;
    wanted = rounds.length * 4;
  }
  return replayRounds(messages, rounds.reverse(), from, habits).done;
}
