// The workloads, in rounds, against servers that stay up as real ones do.
import { type Ask, faultOf, send } from './client.ts';
import type { Server } from './servers.ts';
import { inTurn, median, quantile } from './statistics.ts';
import type { Workload } from './workloads.ts';

export type OnFault = (where: string, fault: string) => void;

export interface LoadFigures {
  workload: string;
  server: string;
  meanKb: number;
  /** The median of the rounds, and each round. */
  cpuMs: number;
  cpuMsByRound: number[];
  /** What the server's child processes used besides, per request of a client that is alone. */
  childCpuMs: number;
  /** During the warm-up, which includes compiling the code. */
  warmingCpuMs: number;
  perSecond: number;
  addedP50Ms: number;
  addedP99Ms: number;
  firstByteMs: number;
  /** How many requests the three latencies rest on. */
  samples: number;
  failed: number;
}

interface Plan {
  workspace: string;
  rounds: number;
  seconds: number;
  onFault: OnFault;
}

/** One workload on one server. Its clients carry their conversations on from round to round. */
function trial(workload: Workload, server: Server, { workspace, seconds, onFault }: Plan) {
  const clients = Array.from({ length: workload.clients }, (_, index) => workload.client(index, workspace));
  const loaded: { cpuMs: number; perSecond: number; meanKb: number }[] = [];
  const alone: { ms: number; firstByteMs: number }[] = [];
  let warmingCpuMs = 0;
  let childCpuMs = 0;
  let failed = 0;

  /** Returns the good answers. Requests in flight at the end are waited for. */
  async function drive(nextAsks: (() => Ask)[], goesOn: (sent: number) => boolean, thorough = false) {
    const good: { ms: number; firstByteMs: number; bytes: number }[] = [];
    let sent = 0;
    async function loop(nextAsk: () => Ask) {
      do {
        const ask = nextAsk();
        const reply = await send(server, ask);
        const fault = faultOf(server, ask, reply, thorough);
        const bytes = ask.body.reduce((sum, piece) => sum + piece.length, 0);
        if (fault) {
          failed++;
          onFault(`${workload.name} on ${server.name}`, fault);
        } else good.push({ ms: reply.ms, firstByteMs: reply.firstByteMs, bytes });
      } while (goesOn(++sent));
    }
    await Promise.all(nextAsks.map(loop));
    return good;
  }

  function forPhases(phases: number) {
    const deadline = performance.now() + phases * seconds * 1000;
    return () => performance.now() < deadline;
  }

  const latency = (share: number) =>
    quantile(
      alone.map(({ ms }) => ms),
      share,
    );

  return {
    latency,
    /** By count and not by time, because V8 compiles a function after so many calls. */
    async warmUp() {
      const before = await server.read('usage');
      const good = await drive(clients, (sent) => sent < workload.warmUp, true);
      warmingCpuMs = ((await server.read('usage')).cpuMs - before.cpuMs) / good.length;
    },
    async underLoad() {
      const [before, started] = [await server.read('usage'), performance.now()];
      const good = await drive(clients, forPhases(1));
      const perSecond = (1000 * good.length) / (performance.now() - started);
      const cpuMs = ((await server.read('usage')).cpuMs - before.cpuMs) / good.length;
      loaded.push({ cpuMs, perSecond, meanKb: good.reduce((sum, { bytes }) => sum + bytes, 0) / good.length / 1000 });
    },
    async oneAtATime() {
      let turn = 0;
      const nextAsk = () => (clients[turn++ % clients.length] as () => Ask)();
      const before = await server.read('usage');
      for (const answer of await drive([nextAsk], forPhases(0.5))) alone.push(answer);
      childCpuMs += (await server.read('usage')).childCpuMs - before.childCpuMs;
    },
    figures: (direct: (share: number) => number): LoadFigures => ({
      workload: workload.name,
      server: server.name,
      meanKb: median(loaded.map(({ meanKb }) => meanKb)),
      cpuMs: median(loaded.map(({ cpuMs }) => cpuMs)),
      cpuMsByRound: loaded.map(({ cpuMs }) => cpuMs),
      childCpuMs: childCpuMs / alone.length,
      warmingCpuMs,
      perSecond: median(loaded.map(({ perSecond }) => perSecond)),
      addedP50Ms: latency(0.5) - direct(0.5),
      addedP99Ms: latency(0.99) - direct(0.99),
      firstByteMs: median(alone.map(({ firstByteMs }) => firstByteMs)),
      samples: alone.length,
      failed,
    }),
  };
}

export async function measureLoad(workloads: Workload[], proxies: Server[], mock: Server, plan: Plan) {
  const figures: LoadFigures[] = [];
  for (const workload of workloads) {
    console.error(`${workload.name}…`);
    const direct = trial(workload, mock, plan);
    const trials = proxies.map((proxy) => trial(workload, proxy, plan));
    for (const each of trials) await each.warmUp();
    for (let round = 0; round < plan.rounds; round++) {
      for (const each of inTurn(trials, round)) {
        await each.underLoad();
        await each.oneAtATime();
      }
      await direct.oneAtATime();
    }
    figures.push(...trials.map((each) => each.figures(direct.latency)));
  }
  return figures;
}
