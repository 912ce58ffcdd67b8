// How long another client waits while a server reads a very long history that it has never seen.
import { chatWire, messagesWire, type Wire } from '../../test/support/clients.ts';
import { seeded } from '../random.ts';
import { type Ask, faultOf, send } from './client.ts';
import { historyOf } from './conversation.ts';
import type { OnFault } from './load.ts';
import { type Program, type Server, start } from './servers.ts';
import { median } from './statistics.ts';
import { smallAsk } from './workloads.ts';

const MESSAGES = 16_000;
const WARM_UP_REQUESTS = 200;
const WIRES = { Chat: chatWire, Messages: messagesWire };

export interface LongHistoryFigures {
  server: string;
  dialect: string;
  /** The medians of the rounds. `share` is that of each round's longest wait over its long request's time. */
  ms: number;
  longestWaitMs: number;
  share: number;
}

async function measureOn(server: Server, wire: Wire, workspace: string, rounds: number, onFault: OnFault) {
  async function time(ask: Ask): Promise<number> {
    const reply = await send(server, ask);
    const fault = faultOf(server, ask, reply, false);
    if (fault) onFault(`long on ${server.name}`, fault);
    return reply.ms;
  }
  for (let sent = 0; sent < WARM_UP_REQUESTS; sent++) await time(smallAsk('text'));

  const measured: { ms: number; longestWaitMs: number }[] = [];
  for (let round = 0; round < rounds; round++) {
    let ms: number | undefined;
    const long = time(historyOf(wire, workspace, MESSAGES, seeded(round + 1))).then((taken) => (ms = taken));
    let longestWaitMs = 0;
    while (ms === undefined) longestWaitMs = Math.max(longestWaitMs, await time(smallAsk('text')));
    measured.push({ ms: await long, longestWaitMs });
  }
  return {
    ms: median(measured.map(({ ms }) => ms)),
    longestWaitMs: median(measured.map(({ longestWaitMs }) => longestWaitMs)),
    share: median(measured.map(({ ms, longestWaitMs }) => longestWaitMs / ms)),
  };
}

export async function measureLongHistory(program: Program, workspace: string, rounds: number, onFault: OnFault) {
  const figures: LongHistoryFigures[] = [];
  for (const [dialect, wire] of Object.entries(WIRES)) {
    const server = await start(program);
    figures.push({ server: program.name, dialect, ...(await measureOn(server, wire, workspace, rounds, onFault)) });
    await server.stop();
  }
  return figures;
}
