// The routing helper: a process that makes the decisions for a plugin inside an agent, for as long as that runs. The
// agent calls the models itself, so no credential comes here.
import { createInterface } from 'node:readline';
import type { Logger } from 'pino';
import type {
  BackgroundMessage,
  HelperMessage,
  HelperMethods,
  HostCallResult,
  PluginMessage,
  ProtocolVersion,
} from '../agents/shared/helper-protocol.ts';
import type { Config } from '../core/config.ts';
import { NO_USAGE } from '../core/record.ts';
import { REQUEST_ID_HEADER } from '../gateway/headers.ts';
import { getErrorMessage } from '../lib/errors.ts';
import type { CallHost } from './host-calls.ts';
import { findRouted } from './routed-answers.ts';
import { openSession, type RoutingSession } from './session.ts';
import { abandonSteps, checkModel, endAttempt, prepareStep, startStep } from './steps.ts';
import type { CallInBackground } from './workflow-calls.ts';
import { listenForWorkflows } from './workflow-socket.ts';

const PROTOCOL_VERSION: ProtocolVersion = 1;
const PROXY_CHECK_MS = 1_000;

export interface HelperOptions {
  /** Every call is billed, whatever the agent's login. */
  billed?: boolean;
  /** The plugin makes the calls of `plan`, `review` and `consult`. */
  workflows: boolean;
}

/** Whether the agent's base URL is that of a tiergate proxy, which routes the session itself. */
async function isProxy(baseUrl: string | undefined): Promise<boolean> {
  if (!baseUrl) return false;
  const signal = AbortSignal.timeout(PROXY_CHECK_MS);
  const reply = await fetch(`${baseUrl.replace(/\/$/, '')}/health`, { signal, redirect: 'manual' }).catch(
    () => undefined,
  );
  await reply?.body?.cancel();
  return reply?.headers.has(REQUEST_ID_HEADER) ?? false;
}

async function answer(
  session: RoutingSession,
  request: Extract<PluginMessage, { method: string }>,
  callHost: CallHost,
): Promise<HelperMethods[keyof HelperMethods]['result']> {
  switch (request.method) {
    case 'open':
      if (request.params.hasApiKey) session.payer.noteApiKey();
      if (request.params.version === PROTOCOL_VERSION) return { isProxied: await isProxy(request.params.baseUrl) };
      throw new Error('its plugin is from another version of tiergate, which `tiergate install` replaces');
    case 'findRouted':
      return findRouted(session, request.params);
    case 'prepare':
      return prepareStep(session, request.params, callHost);
    case 'start':
      return startStep(session, request.params, callHost);
    case 'check':
      return checkModel(session, request.params, callHost);
    case 'end':
      return endAttempt(session, request.params, callHost);
  }
}

/** Returns once standard input has ended or `signal` has fired, and everything is on record. */
export async function serveRouting(
  config: Config,
  log: Logger,
  signal: AbortSignal,
  { billed, workflows }: HelperOptions,
): Promise<void> {
  const session = await openSession(config, log, billed);
  const write = (message: HelperMessage | BackgroundMessage) => process.stdout.write(`${JSON.stringify(message)}\n`);
  // The agent may have gone, which the end of standard input also shows.
  process.stdout.on('error', () => {});
  const calls = new Map<number, (result: HostCallResult) => void>();
  let lastBackgroundId = 0;
  const callInBackground: CallInBackground = (backgroundCall, cancelled) =>
    new Promise((resolve) => {
      if (cancelled.aborted) return resolve({ usage: NO_USAGE });
      const id = --lastBackgroundId;
      calls.set(id, resolve);
      cancelled.addEventListener('abort', () => calls.has(id) && write({ id, cancel: true }));
      write({ id, backgroundCall });
    });
  // Routing needs no socket, so it goes on without one.
  const listening = workflows ? listenForWorkflows(session, callInBackground) : undefined;
  const closeSocket = await listening?.catch((error: unknown) =>
    log.error(`The adviser cannot use this session. ${getErrorMessage(error)}`),
  );

  for await (const line of createInterface({ input: process.stdin, signal })) {
    const message: PluginMessage = JSON.parse(line);
    const { id } = message;
    if ('callResult' in message) {
      calls.get(id)?.(message.callResult);
      calls.delete(id);
      continue;
    }
    const callHost: CallHost = (call) =>
      new Promise((resolve) => {
        calls.set(id, resolve);
        write({ id, call });
      });
    answer(session, message, callHost).then(
      (result) => write({ id, result }),
      (error: unknown) => write({ id, error: getErrorMessage(error) }),
    );
  }
  process.stdin.destroy();
  const closed = closeSocket?.();
  for (const [id, resolve] of calls) if (id < 0) resolve({ usage: NO_USAGE });
  await closed;
  await abandonSteps(session);
  await session.recorder.flush();
  await session.services.close();
}
