// One run of the routing helper, and the requests to it.
import type {
  BackgroundMessage,
  HelperMessage,
  HelperMethods,
  HostCall,
  PluginMessage,
} from '../../shared/helper-protocol.ts';
import type { SelfCommand } from '../../shared/install.ts';
import type { Host } from './host.ts';
import { callModel, streamModel } from './model-calls.ts';

/** The helper has no use for a credential, so it inherits none. */
const NO_CREDENTIALS = { ANTHROPIC_API_KEY: '', ANTHROPIC_AUTH_TOKEN: '', CLAUDE_CODE_OAUTH_TOKEN: '' };
/** Claude Code takes 4 MiB in one write. With the `u` flag, no character is cut in two. */
const WRITE_PIECES = /[\s\S]{1,500000}/gu;

export interface HelperProcess {
  token: unknown;
  nextId: number;
  /** What is yet to be written, and how to tell the writer of more. */
  unsent: string[];
  wakeWriter(): void;
  /** By request id. */
  waiting: Map<number, (message: HelperMessage) => void>;
  /** The calls that are part of no request, by their ids. */
  backgroundCalls: Map<number, AbortController>;
  /** Why it ended, once it has. */
  ending?: string;
  /** For each thread, the signatures of the messages that this run of the helper has. */
  threads: Map<string, string[]>;
}

export async function startHelper($: Host, { program, flags, env }: SelfCommand): Promise<HelperProcess> {
  const argv = [...program, 'routing-helper', ...flags];
  const { token } = await $.process.open({ argv, env: { ...env, ...NO_CREDENTIALS } });
  const helper: HelperProcess = {
    token,
    nextId: 0,
    unsent: [],
    wakeWriter() {},
    waiting: new Map(),
    backgroundCalls: new Map(),
    threads: new Map(),
  };
  void writeMessages($, helper);
  void readMessages($, helper)
    .catch(() => 'its output could not be read')
    .then((ending) => {
      helper.ending = ending;
      helper.wakeWriter();
      for (const [id, resolve] of helper.waiting) resolve({ id, error: ending });
      for (const call of helper.backgroundCalls.values()) call.abort();
    });
  return helper;
}

/** Returns why the helper ended. */
async function readMessages($: Host, helper: HelperProcess): Promise<string> {
  const { token, waiting, backgroundCalls } = helper;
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
      const message: HelperMessage | BackgroundMessage = JSON.parse(line);
      if ('backgroundCall' in message) void callInBackground($, helper, message.id, message.backgroundCall);
      else if ('cancel' in message) backgroundCalls.get(message.id)?.abort();
      else waiting.get(message.id)?.(message);
    }
  }
}

/** Claude Code refuses the writes of a hook that the person has interrupted, so they are all made from this loop. */
async function writeMessages($: Host, helper: HelperProcess): Promise<void> {
  while (!helper.ending) {
    const text = helper.unsent.shift();
    // If a write fails, the helper has ended, and the reader reports why.
    if (text) await $.process.send({ token: helper.token, text }).catch(() => {});
    else await new Promise<void>((resolve) => Object.assign(helper, { wakeWriter: resolve }));
  }
}

function write(helper: HelperProcess, message: PluginMessage): void {
  helper.unsent.push(...(`${JSON.stringify(message)}\n`.match(WRITE_PIECES) ?? []));
  helper.wakeWriter();
}

async function callInBackground($: Host, helper: HelperProcess, id: number, call: HostCall): Promise<void> {
  const stop = new AbortController();
  helper.backgroundCalls.set(id, stop);
  write(helper, { id, callResult: await streamModel($, call, stop.signal) });
  helper.backgroundCalls.delete(id);
}

function exchange($: Host, helper: HelperProcess, message: PluginMessage, timeoutMs: number): Promise<HelperMessage> {
  const { id } = message;
  const { waiting, ending } = helper;
  if (ending) return Promise.resolve({ id, error: ending });
  return new Promise((resolve) => {
    const timer = $.clock.after(timeoutMs, () => finish({ id, error: 'its helper process did not answer in time' }));
    function finish(reply: HelperMessage): void {
      timer.cancel();
      waiting.delete(id);
      resolve(reply);
    }
    waiting.set(id, finish);
    write(helper, message);
  });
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
