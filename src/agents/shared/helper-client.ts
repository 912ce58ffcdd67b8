// The routing helper, for a plugin that has Node's modules. It fails open: without a working helper, every request here
// gives undefined. Claude Code's mod has no Node, and so has a client of its own.
import { spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import { createInterface } from 'node:readline';
import type { Message } from '../../core/hub.ts';
import type {
  HelperMessage,
  HelperMethods,
  HostCall,
  HostCallResult,
  PluginMessage,
  ThreadUpdate,
} from './helper-protocol.ts';
import type { SelfCommand } from './install.ts';

const START_TIMEOUT_MS = 8_000;
const REQUEST_TIMEOUT_MS = 3_000;
const MAX_STARTS = 3;
/** The helper has no use for a credential, so it inherits none of those that the agent calls Anthropic with. */
const CREDENTIAL_VARIABLE = /^(?:ANTHROPIC|CLAUDE)_\w*(?:KEY|TOKEN)$/i;

export interface HelperHost {
  self: SelfCommand;
  cwd: string;
  /** Where the agent sends its requests for Anthropic's models, and the ids of those that it can call. */
  baseUrl?: string;
  modelIds: string[];
  /** It never rejects. */
  callModel(call: HostCall): Promise<HostCallResult>;
  /** Called for the first failure only. */
  warn(cause: string): void;
}

export interface HelperClient {
  /** Starts a helper unless one is running, or too many have failed. */
  connect(): void;
  ask<Method extends keyof HelperMethods>(
    method: Method,
    buildParams: (run: Pick<HelperRun, 'diffHistory'>) => HelperMethods[Method]['params'],
  ): Promise<HelperMethods[Method]['result'] | undefined>;
  close(): void;
}

interface HelperRun {
  /** Rejects with the cause if the helper fails, or is silent for `timeoutMs`. */
  request(method: keyof HelperMethods, params: unknown, timeoutMs: number): Promise<unknown>;
  /** The part of a thread's history that this run of the helper lacks. */
  diffHistory(thread: string, messages: Message[]): Pick<ThreadUpdate, 'kept' | 'added'>;
  /** The helper records the steps that are under way, and exits. */
  close(): void;
  kill(): void;
}

function startRun({ self, cwd, modelIds, callModel }: HelperHost): HelperRun {
  const [node = '', ...script] = self.program;
  const inherited = Object.entries(process.env).filter(([name]) => !CREDENTIAL_VARIABLE.test(name));
  const args = [...script, 'routing-helper', '--billed', '--no-workflows', '--models', modelIds.join(), ...self.flags];
  const child = spawn(node, args, { cwd, env: { ...Object.fromEntries(inherited), ...self.env }, windowsHide: true });
  const waiting = new Map<number, (message: HelperMessage) => void>();
  const histories = new Map<string, string[]>();
  let nextId = 0;
  let complaint = '';
  let ending: string | undefined;

  function end(cause: string): void {
    ending ??= cause;
    for (const [id, resolve] of waiting) resolve({ id, error: ending });
  }
  child.on('error', () => end('its helper process could not be started'));
  child.on('close', () => end(/^tiergate: (.*)/m.exec(complaint)?.[1] ?? 'its helper process has ended'));
  // If a write fails, the helper has ended, which is reported above.
  child.stdin.on('error', () => {});
  child.stderr.on('data', (text) => {
    complaint = String(text);
  });
  createInterface({ input: child.stdout }).on('line', (line) => {
    try {
      const message: HelperMessage = JSON.parse(line);
      waiting.get(message.id)?.(message);
    } catch {
      end('its output could not be read');
    }
  });
  // An idle helper must not keep the agent from exiting.
  for (const handle of [child, child.stdin, child.stdout, child.stderr]) (handle as Socket).unref?.();

  function exchange(message: PluginMessage, timeoutMs: number): Promise<HelperMessage> {
    const { id } = message;
    if (ending) return Promise.resolve({ id, error: ending });
    return new Promise((resolve) => {
      const timer = setTimeout(() => end('its helper process did not answer in time'), timeoutMs);
      waiting.set(id, (reply) => {
        clearTimeout(timer);
        waiting.delete(id);
        resolve(reply);
      });
      child.stdin.write(`${JSON.stringify(message)}\n`);
    });
  }

  return {
    async request(method, params, timeoutMs) {
      const id = nextId++;
      let reply = await exchange({ id, method, params } as PluginMessage, timeoutMs);
      while ('call' in reply) reply = await exchange({ id, callResult: await callModel(reply.call) }, timeoutMs);
      if ('error' in reply) throw new Error(reply.error);
      return reply.result;
    },
    diffHistory(thread, messages) {
      const known = histories.get(thread) ?? [];
      const texts = messages.map((message) => JSON.stringify(message));
      histories.set(thread, texts);
      const changed = texts.findIndex((text, index) => text !== known[index]);
      const kept = changed < 0 ? texts.length : changed;
      return { kept, added: messages.slice(kept) };
    },
    close() {
      child.stdin.end();
      end('its session has ended');
    },
    kill: () => void child.kill(),
  };
}

export function createHelperClient(host: HelperHost): HelperClient {
  let current: { run: HelperRun; isNeeded: Promise<boolean> } | undefined;
  let starts = 0;
  let hasWarned = false;

  function giveUp(run: HelperRun | undefined, error: unknown): undefined {
    // The session may have ended, or another helper may have started since.
    if (run !== current?.run) return;
    current = undefined;
    run?.close();
    run?.kill();
    if (!hasWarned) host.warn((error instanceof Error ? error.message : String(error)).replace(/\.$/, ''));
    hasWarned = true;
  }

  async function open(run: HelperRun): Promise<boolean> {
    const params: HelperMethods['open']['params'] = { version: 1, baseUrl: host.baseUrl, hasApiKey: true };
    const { isProxied } = (await run.request('open', params, START_TIMEOUT_MS)) as HelperMethods['open']['result'];
    if (isProxied) run.close();
    return !isProxied;
  }

  return {
    connect() {
      if (current || starts >= MAX_STARTS) return;
      starts++;
      try {
        const run = startRun(host);
        current = { run, isNeeded: open(run).catch((error: unknown) => giveUp(run, error) ?? false) };
      } catch (error) {
        giveUp(undefined, error);
      }
    },
    async ask(method, buildParams) {
      const asked = current;
      if (!asked || !(await asked.isNeeded)) return undefined;
      try {
        const result = await asked.run.request(method, buildParams(asked.run), REQUEST_TIMEOUT_MS);
        return result as HelperMethods[typeof method]['result'];
      } catch (error) {
        return giveUp(asked.run, error);
      }
    },
    close() {
      current?.run.close();
      current = undefined;
    },
  };
}
