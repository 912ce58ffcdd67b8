// The edits and checks in the new part of an agent's history, as events.

import { identifyAgent } from '../agents/index.ts';
import type { Message, RequestHeaders, ToolUseBlock } from '../core/hub.ts';
import type { WorkspaceLocation } from '../core/tool-effect.ts';
import type { CheckStart, WorkChange, WorkEvent } from '../core/work.ts';
import { digest } from '../lib/hash.ts';
import { trackShellDirectory } from '../transcript/shell-directory.ts';
import { selectToolSpecs } from '../transcript/tool-calls.ts';
import { type TracedEffect, traceEffects } from '../transcript/trace-effects.ts';
import { markLaterEdits, readChanges } from './acts.ts';
import { callKeys } from './journal.ts';
import { type Runners, runsUnknownProgram } from './shell/read.ts';

/** Of a history that is seen for the first time, only so many of the last messages are read. */
const FIRST_SEEN_MESSAGES = 24;

export interface TrafficInput {
  messages: Message[];
  /** The index of the first message that has not been read before. */
  from: number;
  headers: RequestHeaders;
  conversation: string;
  subagent?: string;
  site: WorkspaceLocation;
  /** When the request before this one came, or 0 if this history has not been seen before. */
  startedAt: number;
  /** The results came with a person's new turn, and so may be of any age since `startedAt`. */
  resumed?: boolean;
  now: number;
}

interface TrafficStep extends TracedEffect {
  changes: WorkChange[];
}

/** Some models number their calls anew in every answer. A repeat gets a name of its own; the first keeps its id. */
function nameRepeatedCalls(messages: Message[], uses: ToolUseBlock[]): Map<ToolUseBlock, string> {
  const counts = new Map(uses.map(({ id }) => [id, 0]));
  const wanted = new Set(uses);
  const names = new Map<ToolUseBlock, string>();
  for (const message of uses.length > 0 ? messages : []) {
    if (message.role !== 'assistant' || typeof message.content === 'string') continue;
    for (const block of message.content) {
      if (block.type !== 'tool_use' || !counts.has(block.id)) continue;
      const count = counts.get(block.id) ?? 0;
      counts.set(block.id, count + 1);
      // A compaction starts the count again, so the input is part of the name.
      if (count > 0 && wanted.has(block)) names.set(block, `${count}:${digest(JSON.stringify(block.input ?? null))}`);
    }
  }
  return names;
}

/** The steps in groups that may have run at the same time. */
function groupConcurrentSteps(steps: TrafficStep[]): TrafficStep[][] {
  const groups: TrafficStep[][] = [];
  for (const step of steps) {
    const group = groups.at(-1);
    if (group && step.overlaps && group[0]?.round === step.round) group.push(step);
    else groups.push([step]);
  }
  return groups;
}

/** What a command writes while another's check runs is put after that check. An edit tool is over too soon to matter. */
function orderEvents(group: TrafficStep[], eventsOf: (step: TrafficStep) => WorkEvent[]): WorkEvent[] {
  const checking = group.filter(({ changes }) => changes.some(({ type }) => type === 'evidence'));
  const first: WorkEvent[] = [];
  const last: WorkEvent[] = [];
  for (const step of group) {
    const races = step.effect.kind === 'shell' && checking.some((other) => other !== step);
    for (const event of eventsOf(step)) (races && event.type === 'mutation' ? last : first).push(event);
  }
  return [...first, ...last];
}

/** The checks of a command in the background share a run, which starts in front of the first of them. */
function withRun({ effect, late, changes }: TrafficStep, run: string): WorkChange[] {
  const running = effect.kind === 'shell' && effect.exit.kind === 'running';
  const firstCheck = changes.findIndex(({ type }) => type === 'evidence');
  if (firstCheck < 0 || !(running || late)) return changes;
  const { writesBefore, writesAfter } = changes[firstCheck] as CheckStart;
  const named = changes.map((change) => (change.type === 'evidence' ? { ...change, run } : change));
  return late ? named : named.toSpliced(firstCheck, 0, { type: 'started', run, writesBefore, writesAfter });
}

/**
 * A history that is seen for the first time may be of any age, so its passes prove nothing about the work as it is now.
 * They only take back the failures that came before them in that history.
 */
function withoutOldPasses(events: WorkEvent[]): WorkEvent[] {
  const passes = events.flatMap((event, index) =>
    event.type === 'evidence' && event.result === 'pass' ? { ...event, index } : [],
  );
  return events.flatMap((event, index): WorkEvent | WorkEvent[] => {
    if (event.type !== 'evidence' || event.result === 'unknown') return event;
    const isLiftedBy = ({ name, covers }: (typeof passes)[number]) =>
      name === event.name || event.partOf?.some((suite) => covers?.includes(suite));
    const stands = event.result === 'fail' && !passes.some((pass) => pass.index > index && isLiftedBy(pass));
    return stands ? event : { ...event, result: 'unknown', detail: 'it ran before tiergate saw this conversation' };
  });
}

export function readTraffic(
  runners: Runners,
  traffic: TrafficInput,
): { events: WorkEvent[]; mayHaveWritten(): boolean } {
  const { messages, headers, conversation, subagent, site, startedAt, resumed, now } = traffic;
  const from = startedAt === 0 ? Math.max(traffic.from, messages.length - FIRST_SEEN_MESSAGES) : traffic.from;
  const sender = identifyAgent(headers);
  // A subagent's shell starts afresh for every call.
  const keptDirectory =
    sender?.traffic.tools.shell.directoryReset && !subagent ? trackShellDirectory(messages, sender) : undefined;
  const steps = traceEffects(messages, from, selectToolSpecs(sender)).map((done): TrafficStep => {
    const { effect, round, call } = done;
    const placed = effect.kind === 'shell' && keptDirectory ? { ...effect, cwd: keptDirectory(round, call) } : effect;
    return { ...done, changes: readChanges(runners, placed, site) };
  });

  const uses = steps.flatMap(({ call, changes }) => (changes.length > 0 ? [call.use] : []));
  const repeats = nameRepeatedCalls(messages, uses);
  const counts = new Map<string, number>();

  function eventsOf(step: TrafficStep): WorkEvent[] {
    const { call, position, late } = step;
    const repeat = repeats.get(call.use);
    const suffix = repeat ? `#${repeat}` : '';
    const run = digest(conversation, call.use.id, suffix, String(position));
    return withRun(step, run).map((change, index) => {
      const counter = `${call.use.id}${suffix}/${change.type}`;
      const count = counts.get(counter) ?? 0;
      if (!late) counts.set(counter, count + 1);
      // The commands of one script end at different times, so each counts its late results apart.
      const part = late ? `late${index}${position > 0 ? `.${position}` : ''}` : `${change.type}${count}`;
      return {
        ...change,
        at: now,
        by: conversation,
        subagent,
        keys: callKeys(conversation, call.use.id, part + suffix),
      };
    });
  }

  const groups = groupConcurrentSteps(steps);
  const mayWrite = ({ effect }: TrafficStep) => effect.kind === 'shell' && runsUnknownProgram(runners, effect.command);
  const hasCheck = steps.some(({ changes }) => changes.some(({ type }) => type === 'evidence'));
  const writers = hasCheck && steps.length > 1 ? steps.filter(mayWrite) : [];
  const groupOf = (step: TrafficStep) => groups.findIndex((group) => group.includes(step));

  function timedEventsOf(step: TrafficStep): WorkEvent[] {
    const others = writers.filter((writer) => writer !== step).map(groupOf);
    const at = others.length > 0 ? groupOf(step) : 0;
    return eventsOf(step).map((event) => {
      if (event.type !== 'evidence' && event.type !== 'started') return event;
      const writesBefore = event.writesBefore || others.some((other) => other <= at) || undefined;
      const writesAfter = event.writesAfter || resumed || others.some((other) => other >= at) || undefined;
      return { ...event, startedAt, ranFrom: startedAt, writesBefore, writesAfter };
    });
  }

  const events = markLaterEdits(groups.flatMap((group) => orderEvents(group, timedEventsOf)));
  return {
    events: startedAt === 0 ? withoutOldPasses(events) : events,
    mayHaveWritten: () => events.length > 0 || steps.some(mayWrite),
  };
}
