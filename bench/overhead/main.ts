// What tiergate adds to a request, beside a byte pipe and Portkey. bench/README.md gives the method.
// npm run bench -- [--rounds N] [--seconds S] [--only NAME,…] [--portkey FOLDER] [--json]
import { availableParallelism, cpus } from 'node:os';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { print } from '../../src/cli/output.ts';
import { UsageError } from '../../src/lib/errors.ts';
import { VERSION } from '../../src/lib/package.ts';
import { wholeNumber } from '../flags.ts';
import { measureCommands } from './commands.ts';
import { measureFirstToken } from './first-token.ts';
import { measureOpenStreams, measureStarts } from './fresh.ts';
import { measureLoad } from './load.ts';
import { measureLongHistory } from './long-history.ts';
import { hasOnlyLoopback, installPortkey, PORTKEY_VERSION, portkey, runConfined } from './portkey.ts';
import { report } from './report.ts';
import { barsOf, type Results } from './results.ts';
import { runProgram, scratchFolder, scratchWorkspace } from './scratch.ts';
import { mock, pipe, type Server, start, tiergate } from './servers.ts';
import { WORKLOADS } from './workloads.ts';

const PARTS = [...WORKLOADS.map(({ name }) => name), 'start', 'open', 'long', 'first-token', 'commands'];
const WITHOUT_PEERS = ['first-token', 'commands'];
const SERVERS = ['tiergate', 'pipe', 'portkey'];
const EXPOSED =
  'Portkey listens on every interface while this runs: no loopback-only network namespace could be made here ' +
  '(that takes Linux, unshare and ip). On a network that you do not trust, use --only tiergate,pipe.';

function readFlags() {
  const { values } = parseArgs({
    options: {
      rounds: { type: 'string', default: '3' },
      seconds: { type: 'string', default: '2' },
      only: { type: 'string' },
      portkey: { type: 'string' },
      json: { type: 'boolean' },
    },
  });
  const seconds = Number(values.seconds);
  if (!(seconds > 0 && seconds <= 600)) throw new UsageError('--seconds takes a number above 0, up to 600.');
  const only = values.only?.split(',') ?? [];
  if (!only.every((name) => PARTS.includes(name) || SERVERS.includes(name))) {
    throw new UsageError(`--only takes names out of ${[...PARTS, ...SERVERS].join(', ')}, separated by commas.`);
  }
  const chosen = (names: string[]) => (names.some((name) => only.includes(name)) ? only : names);
  const runs = (name: string) => chosen(PARTS.includes(name) ? PARTS : SERVERS).includes(name);
  return { ...values, rounds: wholeNumber('rounds', values.rounds, 100), seconds, runs };
}

async function measure({ rounds, seconds, runs }: ReturnType<typeof readFlags>, portkeyFolder: string) {
  const results: Results = {
    load: [],
    peaks: [],
    starts: [],
    open: [],
    long: [],
    firstToken: [],
    commands: [],
    failures: [],
  };
  function onFault(where: string, first: string): void {
    const known = results.failures.find((failure) => failure.where === where);
    if (known) known.count++;
    else results.failures.push({ where, count: 1, first });
  }
  // These go first, because a larger parent takes longer to start a process.
  if (runs('commands')) results.commands = measureCommands(rounds, onFault);

  const workspace = scratchWorkspace();
  const upstream = await start(mock(workspace));
  const all = [tiergate(upstream.url), pipe(upstream.url), portkey(portkeyFolder, upstream.url)];
  const programs = all.filter(({ name }) => runs(name));
  if (runs('start')) results.starts = await measureStarts(programs, rounds, onFault);

  const workloads = WORKLOADS.filter(({ name }) => runs(name));
  const proxies: Server[] = workloads.length > 0 ? await Promise.all(programs.map(start)) : [];
  results.load = await measureLoad(workloads, proxies, upstream, { workspace, rounds, seconds, onFault });
  for (const proxy of proxies) {
    results.peaks.push({ server: proxy.name, peakMb: (await proxy.read('usage')).peakMb });
    await proxy.stop();
  }
  for (const program of runs('open') ? programs : []) {
    results.open.push(await measureOpenStreams(program, upstream, onFault));
  }
  for (const program of runs('long') ? programs : []) {
    results.long.push(...(await measureLongHistory(program, workspace, rounds, onFault)));
  }
  if (runs('first-token')) results.firstToken = await measureFirstToken(upstream, workspace, rounds, onFault);
  return results;
}

await runProgram(async () => {
  const flags = readFlags();
  const needsPortkey = flags.runs('portkey') && PARTS.some((part) => !WITHOUT_PEERS.includes(part) && flags.runs(part));
  const folder = resolve(process.env.INIT_CWD ?? '', flags.portkey ?? scratchFolder());
  if (needsPortkey) installPortkey(folder);
  const exposed = needsPortkey && !hasOnlyLoopback();
  if (exposed) {
    const code = await runConfined([...process.argv.slice(1), '--portkey', folder]);
    if (code !== undefined) return code === 0;
    console.error(EXPOSED);
  }

  const results = await measure(flags, folder);
  const { rounds, seconds } = flags;
  const versions = { tiergate: VERSION, portkey: PORTKEY_VERSION, node: process.versions.node };
  const machine = `${process.platform}, ${availableParallelism()} cores of ${cpus()[0]?.model}`;
  const title = `tiergate ${VERSION}, Portkey ${PORTKEY_VERSION}, Node ${versions.node}; ${machine}; ${rounds} × ${seconds} s`;
  const data = { versions, machine, rounds, seconds, exposed, ...results, bars: barsOf(results) };
  print(flags.json ? [JSON.stringify(data, null, 2)] : [title, ...report(results)]);
  return results.failures.length === 0;
});
