// The socket on which `plan`, `review` and `consult` reach the helper. It takes Messages requests that are not streamed.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { json } from 'node:stream/consumers';
import { getAddressFile } from '../adviser/helper-address.ts';
import { COST_HEADER, MODEL_HEADER, SUBSCRIPTION_HEADER } from '../adviser/remote-sender.ts';
import type { HubRequest } from '../core/hub.ts';
import { toUsd } from '../core/money.ts';
import { messages } from '../dialects/messages/dialect.ts';
import { getErrorMessage, RequestError } from '../lib/errors.ts';
import type { RoutingSession } from './session.ts';
import { answerWorkflow, type CallInBackground } from './workflow-calls.ts';

async function respond(
  session: RoutingSession,
  callHost: CallInBackground,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const gone = new AbortController();
  response.on('close', () => gone.abort());
  const readHeader = (name: string) =>
    Buffer.from(String(request.headers[`x-tiergate-${name}`] ?? ''), 'latin1').toString();
  const origin = {
    stage: readHeader('stage'),
    conversation: readHeader('conversation'),
    workspace: readHeader('workspace'),
  };
  try {
    const body = (await json(request)) as HubRequest;
    const { reply, model, cost } = await answerWorkflow(session, callHost, body, origin, gone.signal);
    const covered = !session.payer.isBilled() && { [SUBSCRIPTION_HEADER]: 'true' };
    response.writeHead(200, { [COST_HEADER]: toUsd(cost), [MODEL_HEADER]: model.id, ...covered });
    response.end(JSON.stringify(reply));
  } catch (error) {
    const known = error instanceof RequestError ? error : new RequestError(500, getErrorMessage(error));
    response.writeHead(known.status).end(JSON.stringify(messages.errorBody(known)));
  }
}

/** Returns a function that cancels the calls that are under way, and resolves once they are on record. */
export async function listenForWorkflows(
  session: RoutingSession,
  callHost: CallInBackground,
): Promise<() => Promise<void>> {
  const responding = new Set<Promise<void>>();
  const server = createServer((request, response) => {
    const done = respond(session, callHost, request, response).finally(() => responding.delete(done));
    responding.add(done);
  });
  // Only the user can enter this folder. tiergate's own may have a path that is too long for a socket.
  const folder = mkdtempSync(join(tmpdir(), 'tiergate-helper-'));
  const address = process.platform === 'win32' ? `\\\\.\\pipe\\tiergate-${randomUUID()}` : join(folder, 'socket');
  const file = getAddressFile(session.services.config, process.ppid);

  async function close(): Promise<void> {
    server.close().closeAllConnections();
    rmSync(folder, { recursive: true, force: true });
    try {
      // The agent may have started another helper since.
      if (readFileSync(file, 'utf8') === address) rmSync(file);
    } catch {
      // A file that stays names a socket that is gone, which a workflow checks.
    }
    await Promise.all(responding);
  }

  try {
    await once(server.listen(address), 'listening');
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    writeFileSync(file, address, { mode: 0o600 });
  } catch (error) {
    await close();
    throw error;
  }
  return close;
}
