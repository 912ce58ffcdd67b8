// What a run found, and how that stands against the bars.
import type { Arm, FirstTokenFigures } from './first-token.ts';
import { OPEN_STREAMS } from './fresh.ts';
import type { LoadFigures } from './load.ts';
import type { LongHistoryFigures } from './long-history.ts';
import type { StepKind } from './script.ts';

export interface Results {
  load: LoadFigures[];
  /** The most that each server held during the workloads. */
  peaks: { server: string; peakMb: number }[];
  starts: { server: string; ms: number; idleMb: number }[];
  open: { server: string; open: number; failed: number; peakMb: number }[];
  long: LongHistoryFigures[];
  firstToken: FirstTokenFigures[];
  /** The first is the empty Node process. */
  commands: { command: string; ms: number; ratio: number }[];
  failures: { where: string; count: number; first: string }[];
}

type Limits = [most: number, goal?: number];

export interface Bar {
  name: string;
  most: number;
  /** Where the project is heading, if that is beyond the bar. */
  goal?: number;
  measured: number;
  met: boolean;
}

/** Leaves out the bars whose parts were not run. A part with a failure meets none. */
export function barsOf({ load, peaks, starts, open, long, firstToken, commands, failures }: Results): Bar[] {
  const bars: Bar[] = [];
  function add(
    name: string,
    [most, goal]: Limits,
    value: number | undefined,
    base: number | undefined,
    parts: string[],
  ) {
    if (value === undefined || base === undefined) return;
    const sound = !failures.some(({ where }) => parts.includes(where));
    bars.push({ name, most, goal, measured: value / base, met: sound && value / base <= most });
  }
  function cpu(name: string, limits: Limits, workload: string, base: string, server = 'portkey') {
    const ms = (of: string, on: string) => load.find((row) => row.workload === of && row.server === on)?.cpuMs;
    add(name, limits, ms(workload, 'tiergate'), ms(base, server), [`${workload} on tiergate`, `${base} on ${server}`]);
  }
  function versus<Row extends { server: string }>(
    name: string,
    rows: Row[],
    of: (row: Row) => number,
    parts: string[],
  ) {
    const [ours, theirs] = ['tiergate', 'portkey'].map((server) => rows.find((row) => row.server === server));
    const where = parts.flatMap((part) => [`${part} on tiergate`, `${part} on portkey`]);
    add(`${name} / Portkey's`, [1], ours && of(ours), theirs && of(theirs), where);
  }
  function wait(name: string, kind: StepKind, until: 'firstTokenMs' | 'lastByteMs', base: Arm) {
    const ms = (arm: Arm) => firstToken.find((row) => row.kind === kind && row.arm === arm)?.[until];
    add(`${name} / ${base}`, [1.05, 1], ms('tiergate'), ms(base), ['first-token']);
  }

  cpu("CPU, 1 KB / Portkey's", [1, 0.5], '1kb', '1kb');
  cpu("CPU, 400 KB in Chat / Portkey's", [0.5, 0.25], 'chat', 'chat');
  cpu("CPU, 400 KB in Messages / Portkey's in Chat", [0.5, 0.25], 'messages', 'chat');
  cpu("CPU, 400 KB first seen in Chat / Portkey's", [1, 0.5], 'chat-cold', 'chat-cold');
  cpu("CPU, 400 KB first seen in Messages / Portkey's in Chat", [1, 0.5], 'messages-cold', 'chat-cold');
  cpu("CPU, 500 chunks at once / Portkey's", [0.4, 0.25], 'burst', 'burst');
  cpu("CPU, 500 chunks paced / Portkey's", [1 / 3], 'paced', 'paced');
  cpu('CPU, 4 MB / 400 KB, in Chat', [12], 'chat-4mb', 'chat', 'tiergate');
  cpu('CPU, 4 MB / 400 KB, in Messages', [12], 'messages-4mb', 'messages', 'tiergate');
  for (const { dialect, share } of long.filter(({ server }) => server === 'tiergate')) {
    add(`Another's wait / 16,000 messages, in ${dialect}`, [0.1], share, 1, ['long on tiergate']);
  }
  wait('First token of a tool step', 'text', 'firstTokenMs', 'direct');
  wait('First token of a tool step', 'text', 'firstTokenMs', 'direct, kept open');
  wait('First token, in a step that opens with a call', 'call', 'firstTokenMs', 'direct');
  wait('Whole call, in a step that opens with one', 'call', 'lastByteMs', 'direct');
  versus('Start to first answer', starts, ({ ms }) => ms, ['start']);
  versus('Idle memory', starts, ({ idleMb }) => idleMb, ['start']);
  const workloads = load.map(({ workload }) => workload);
  versus('Peak memory', peaks, ({ peakMb }) => peakMb, workloads);
  const streams = open.find(({ server }) => server === 'tiergate');
  const lost = streams && Math.max(streams.failed, OPEN_STREAMS - streams.open);
  add('1,000 open streams, failed', [0], lost, 1, []);
  add('1,000 open streams, peak MB', [300], streams?.peakMb, 1, ['open on tiergate']);
  for (const { command, ratio } of commands.slice(1)) add(`${command} / node -e 0`, [3, 2], ratio, 1, [command]);
  return bars;
}
