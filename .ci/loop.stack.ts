// The rig's --proxy command. A tick brings its own proxy, so this is the simulator, and a port that gives its calls.
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { startPostgres } from '../test/support/postgres.ts';
import { startAnthropic } from '../test/support/simulators.ts';
import { tickReply } from './loop.script.ts';

const [folder] = process.argv.slice(2);
const { port, callsPort, worker, agent, postgresFolder } = JSON.parse(readFileSync(join(folder, 'stack.json'), 'utf8'));

const simulator = await startAnthropic({ port, respond: (body) => tickReply(body, worker, agent) });
createServer((_request, response) => response.end(JSON.stringify(simulator.calls))).listen(callsPort, '127.0.0.1');
if (postgresFolder) writeFileSync(join(folder, 'store-url'), (await startPostgres(postgresFolder)).url);
