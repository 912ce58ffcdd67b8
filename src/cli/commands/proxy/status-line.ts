// The command through which an agent under `run` shows who answered. It asks the run's proxy, because the agent's
// environment may lack the store's address.
import { once } from 'node:events';
import { get, type IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';
import { RUN_TOKEN_VARIABLE } from '../../../agents/shared/launch.ts';
import { parseObject } from '../../../lib/json.ts';
import { print, toPrintable } from '../../output.ts';

const TIMEOUT_MS = 3000;

async function askProxy(url: string, conversation: string): Promise<string> {
  const request = get(`${url}/tiergate/session?${new URLSearchParams({ conversation })}`, {
    headers: { 'x-api-key': process.env[RUN_TOKEN_VARIABLE] ?? '' },
    signal: AbortSignal.timeout(TIMEOUT_MS),
    agent: false,
  });
  const [reply] = (await once(request, 'response')) as [IncomingMessage];
  const line = parseObject(await text(reply))?.line;
  if (line === null) return 'tiergate: no request in this session yet';
  return typeof line === 'string' ? line : `tiergate: no status, since the proxy answered ${reply.statusCode}`;
}

/** It always succeeds, since an agent hides the person's own status line along with one that fails. */
export async function showStatusLine(url: string, { field }: { field?: string }): Promise<void> {
  const session = parseObject(await text(process.stdin))?.session_id;
  if (typeof session !== 'string') return;
  const line = toPrintable(await askProxy(url, session).catch(() => 'tiergate: the proxy does not answer'));
  print([field ? JSON.stringify({ [field]: line }) : line]);
}
