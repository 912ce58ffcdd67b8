// The tables that the benchmark prints.
import { toPrintable } from '../../src/cli/output.ts';
import { formatTable } from '../../src/cli/table.ts';
import type { FirstTokenFigures } from './first-token.ts';
import type { LoadFigures } from './load.ts';
import { barsOf, type Results } from './results.ts';

/** With fewer, the 99th percentile would be the slowest request. */
const P99_SAMPLES = 100;

function figure(value: number | undefined): string {
  if (value === undefined || !Number.isFinite(value)) return '-';
  return value.toFixed(Number.isInteger(value) || Math.abs(value) >= 100 ? 0 : Math.abs(value) >= 10 ? 1 : 2);
}

/** The first `names` columns hold words, and the rest figures. */
function section(heading: string[], rows: (string | number | undefined)[][], names = 1): string[] {
  const cells = rows.map((row) => row.map((cell) => (typeof cell === 'string' ? cell : figure(cell))));
  return rows.length > 0 ? ['', ...formatTable([heading, ...cells], [...heading.keys()].slice(names))] : [];
}

function loadSection(load: LoadFigures[]): string[] {
  const pipeMs = (name: string) => load.find(({ workload, server }) => workload === name && server === 'pipe')?.cpuMs;
  const rows = load.map((row) => [
    row.workload,
    row.server,
    Math.round(row.meanKb),
    row.cpuMs,
    `${figure(Math.min(...row.cpuMsByRound))}-${figure(Math.max(...row.cpuMsByRound))}`,
    row.cpuMs / (pipeMs(row.workload) ?? Number.NaN),
    row.childCpuMs,
    row.warmingCpuMs,
    row.perSecond,
    row.addedP50Ms,
    row.samples > P99_SAMPLES ? row.addedP99Ms : undefined,
    row.firstByteMs,
    row.failed,
  ]);
  const heading = [
    'KB',
    'CPU ms',
    'range',
    '/ pipe',
    'children',
    'warming',
    'req/s',
    '+p50 ms',
    '+p99 ms',
    '1st byte ms',
    'failed',
  ];
  return section(['workload', 'server', ...heading], rows, 2);
}

function processSection({ starts, peaks, open }: Results): string[] {
  const servers = new Set([...starts, ...peaks, ...open].map(({ server }) => server));
  const rows = [...servers].map((name) => {
    const own = ({ server }: { server: string }) => server === name;
    const [start, streams] = [starts.find(own), open.find(own)];
    return [name, start?.ms, start?.idleMb, peaks.find(own)?.peakMb, streams?.open, streams?.failed, streams?.peakMb];
  });
  return section(['server', 'start ms', 'idle MB', 'peak MB', 'open streams', 'failed', 'their peak MB'], rows);
}

function firstTokenSection(figures: FirstTokenFigures[]): string[] {
  const rows = figures.map(({ kind, arm, firstTokenMs, lastByteMs, samples }) => {
    const direct = figures.find((row) => row.kind === kind && row.arm === 'direct');
    const firstTokenRatio = direct && firstTokenMs / direct.firstTokenMs;
    return [kind, arm, firstTokenMs, firstTokenRatio, lastByteMs, direct && lastByteMs / direct.lastByteMs, samples];
  });
  return section(['step', 'way', '1st token ms', '/ direct', 'last byte ms', '/ direct', 'steps'], rows, 2);
}

export function report(results: Results): string[] {
  const commands = results.commands.map(({ command, ms, ratio }) => [command, ms, ratio]);
  const long = results.long.map((row) => [row.server, row.dialect, row.ms, row.longestWaitMs, row.share]);
  const bars = barsOf(results).map(({ name, most, goal, measured, met }) => [
    name,
    most,
    goal,
    measured,
    met ? 'met' : 'NOT MET',
  ]);
  return [
    ...loadSection(results.load),
    ...processSection(results),
    ...section(['server', '16,000 messages in', 'ms', "another's longest wait ms", 'share'], long, 2),
    ...firstTokenSection(results.firstToken),
    ...section(['command', 'ms', '/ node -e 0'], commands),
    ...results.failures.flatMap(({ where, count, first }) => [
      '',
      `FAILED ${count} times: ${where}: ${toPrintable(first)}`,
    ]),
    ...section(['bar', 'at most', 'heading for', 'measured', ''], bars),
  ];
}
