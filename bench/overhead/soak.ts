// Whether a server keeps anything of the requests that it has served. bench/README.md gives the method.
// npm run bench:soak -- [--requests N]
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { print, toPrintable } from '../../src/cli/output.ts';
import { wholeNumber } from '../flags.ts';
import { seeded } from '../random.ts';
import { runProgram, scratchWorkspace } from './scratch.ts';
import { mock, type Server, start, tiergate } from './servers.ts';
import { type Kind, soakClient } from './soak-traffic.ts';

const CLIENTS = 64;
const STAGES = 10;
/** By the end of these, bounded caches have filled and the code is compiled. */
const WARM_STAGES = 3;
const SETTLE_MS = 1500;
const SHOWN_FAULTS = 5;

async function get<Body>(server: Server, path: string): Promise<Body> {
  const response = await fetch(server.url + path, { headers: { connection: 'close' } });
  if (!response.ok) throw new Error(`${path} answered ${response.status}: ${await response.text()}`);
  return (await response.json()) as Body;
}

/** With no request in flight and no idle connection on either side, whatever is left has been kept. */
async function levelOf(proxy: Server, upstream: Server) {
  await sleep(SETTLE_MS);
  const { budgets } = await get<{ budgets: { heldUsd: number }[] }>(proxy, '/tiergate/cost');
  for (const socket of Object.values(proxy.agent.freeSockets).flat()) socket?.destroy();
  const { answering } = await get<{ answering: number }>(upstream, '/close-idle');
  await sleep(SETTLE_MS);
  return {
    ...(await proxy.read('kept')),
    calls: answering,
    heldUsd: Math.max(...budgets.map(({ heldUsd }) => heldUsd)),
  };
}

type Level = Awaited<ReturnType<typeof levelOf>>;

/** Each column, and the most that it may be at the end, given its level after the warm-up. */
const COLUMNS: [keyof Level, string, (warm: number) => number][] = [
  ['heapMb', 'heap MB', (warm) => warm + 3],
  ['buffersMb', 'buffers MB', (warm) => warm + 3],
  ['rssMb', 'RSS MB', (warm) => warm * 1.25],
  ['sockets', 'sockets', (warm) => warm + 2],
  ['timers', 'timers', (warm) => warm + 2],
  ['calls', 'open calls', () => 0],
  ['heldUsd', 'held USD', () => 0],
];

const line = (cells: (string | number)[]) =>
  cells.map((cell) => String(typeof cell === 'number' ? Number(cell.toPrecision(6)) : cell).padStart(12)).join('');
const shown = (field: keyof Level, value: number) => (field.endsWith('Mb') ? value.toFixed(1) : value);

await runProgram(async () => {
  const { values } = parseArgs({ options: { requests: { type: 'string', default: '50000' } } });
  const requests = wholeNumber('requests', values.requests, 10_000_000);
  const workspace = scratchWorkspace();
  const upstream = await start(mock(workspace));
  const proxy = await start(tiergate(upstream.url));
  const clients = Array.from({ length: CLIENTS }, (_, index) =>
    soakClient(proxy, workspace, seeded(7919 * (index + 1))),
  );
  const counts: Record<Kind, number> = { answered: 0, aborted: 0, refused: 0, failed: 0 };
  const faults: string[] = [];
  const levels: Level[] = [];
  let sent = 0;

  async function runUntil(total: number, client: (typeof clients)[number]): Promise<void> {
    while (sent < total) {
      sent++;
      const { kind, fault } = await client();
      counts[kind]++;
      if (fault) faults.push(fault);
    }
  }

  print([line(['requests', ...COLUMNS.map(([, title]) => title)])]);
  for (let stage = 0; stage <= STAGES; stage++) {
    await Promise.all(clients.map((client) => runUntil((requests * stage) / STAGES, client)));
    const level = await levelOf(proxy, upstream);
    levels.push(level);
    print([
      line([sent, ...COLUMNS.map(([field]) => shown(field, level[field]))]) + (stage === WARM_STAGES ? '  warm' : ''),
    ]);
  }

  const [warm, end] = [levels[WARM_STAGES], levels[STAGES]] as [Level, Level];
  const over = COLUMNS.filter(([field, , most]) => !(end[field] <= most(warm[field]))).map(([, title]) => title);
  const mix = Object.entries(counts).map(([kind, count]) => `${count} ${kind}`);
  print([
    line(['at most', ...COLUMNS.map(([field, , most]) => shown(field, most(warm[field])))]),
    '',
    `${mix.join(', ')}; ${faults.length} not as the upstream's behaviour calls for.`,
    ...faults.slice(0, SHOWN_FAULTS).map((fault) => `  ${toPrintable(fault)}`),
    over.length > 0 ? `NOT back at their level: ${over.join(', ')}.` : 'Everything is back at its level.',
  ]);
  return over.length === 0 && faults.length === 0;
});
