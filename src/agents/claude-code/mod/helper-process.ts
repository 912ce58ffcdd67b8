// One run of the routing helper, and the requests to it.
import type { HelperMessage, HelperMethods, HostCall, PluginMessage } from '../../shared/helper-protocol.ts';
import type { SelfCommand } from '../../shared/install.ts';
import { type Host, toUsage } from './host.ts';

/** The helper has no use for a credential, so it inherits none. */
const NO_CREDENTIALS = { ANTHROPIC_API_KEY: '', ANTHROPIC_AUTH_TOKEN: '', CLAUDE_CODE_OAUTH_TOKEN: '' };
/** Claude Code takes 4 MiB in one write. With the `u` flag, no character is cut in two. */
const WRITE_PIECES = /[\s\S]{1,500000}/gu;

export interface HelperProcess {
  token: unknown;
  nextId: number;
  /** By request id. */
  waiting: Map<number, (message: HelperMessage) => void>;
  /** Why it ended, once it has. */
  ending?: string;
  /** For each thread, the signatures of the messages that this run of the helper has. */
  threads: Map<string, string[]>;
}

export async function startHelper($: Host, { program, flags, env }: SelfCommand): Promise<HelperProcess> {
  const argv = [...program, 'routing-helper', ...flags];
  const { token } = await $.process.open({ argv, env: { ...env, ...NO_CREDENTIALS } });
  const helper: HelperProcess = { token, nextId: 0, waiting: new Map(), threads: new Map() };
  void readMessages($, helper)
    .catch(() => 'its output could not be read')
    .then((ending) => {
      helper.ending = ending;
      for (const [id, resolve] of helper.waiting) resolve({ id, error: ending });
    });
  return helper;
}

/** Returns why the helper ended. */
async function readMessages($: Host, { token, waiting }: HelperProcess): Promise<string> {
  let unread = '';
  let complaint = '';
  for (;;) {
    const piece = await $.process.read({ token });
    if ('exit' in piece) return /^tiergate: (.*)/m.exec(complaint)?.[1] ?? 'its helper process has ended';
    if (piece.stream === 'stderr') {
      complaint = piece.text;
      continue;
    }
    const lines = (unread + piece.text).split('\n');
    unread = lines.pop() ?? '';
    for (const line of lines) {
      const message: HelperMessage = JSON.parse(line);
      waiting.get(message.id)?.(message);
    }
  }
}

function exchange($: Host, helper: HelperProcess, message: PluginMessage, timeoutMs: number): Promise<HelperMessage> {
  const { id } = message;
  const { token, waiting, ending } = helper;
  if (ending) return Promise.resolve({ id, error: ending });
  return new Promise((resolve) => {
    const timer = $.clock.after(timeoutMs, () => finish({ id, error: 'its helper process did not answer in time' }));
    function finish(reply: HelperMessage): void {
      timer.cancel();
      waiting.delete(id);
      resolve(reply);
    }
    waiting.set(id, finish);
    // If a write fails, the helper has ended, and the reader reports why.
    for (const text of `${JSON.stringify(message)}\n`.match(WRITE_PIECES) ?? []) {
      $.process.send({ token, text }).catch(() => {});
    }
  });
}

async function callModel($: Host, call: HostCall) {
  // It rejects, where it would otherwise report a 403, for a model that the organisation's settings do not allow.
  const { text, status, usage } = await $.model.complete(call).catch(() => ({
    text: undefined,
    status: 403,
    usage: { input_tokens: 0, output_tokens: 0, cache_read_input_tokens: 0, cache_creation_input_tokens: 0 },
  }));
  return { text, status: status ?? undefined, usage: toUsage(usage) };
}

/** Rejects with the cause if the helper fails, or is silent for `timeoutMs`. */
export async function askHelper<Method extends keyof HelperMethods>(
  $: Host,
  helper: HelperProcess,
  request: { method: Method; params: HelperMethods[Method]['params'] },
  timeoutMs: number,
): Promise<HelperMethods[Method]['result']> {
  const id = helper.nextId++;
  let reply = await exchange($, helper, { id, ...request } as PluginMessage, timeoutMs);
  while ('call' in reply) {
    reply = await exchange($, helper, { id, callResult: await callModel($, reply.call) }, timeoutMs);
  }
  if ('error' in reply) throw new Error(reply.error);
  return reply.result as HelperMethods[Method]['result'];
}
