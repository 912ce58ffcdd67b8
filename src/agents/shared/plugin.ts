// Helpers for the plugins, which run inside an agent's own process. They must never throw into the agent, and may import
// no other package. Installed stubs pass `PluginOptions` to a plugin's `connect`, so both must stay compatible.
import { execFile } from 'node:child_process';
import type { SelfCommand } from './install.ts';

const TIMEOUT_MS = 30_000;

export interface PluginOptions {
  self: SelfCommand;
  guards: boolean;
  route?: boolean;
}

interface PluginHookReply {
  context?: string;
  deny?: string;
  block?: string;
}

/** What tiergate prints, or nothing if it fails in any way. */
export function runTiergate(
  { program, flags, env }: SelfCommand,
  words: string[],
  cwd: string,
  input = '',
): Promise<string> {
  const [node = '', ...script] = program;
  const options = { cwd, env: { ...process.env, ...env }, timeout: TIMEOUT_MS, windowsHide: true };
  return new Promise<string>((resolve) => {
    const child = execFile(node, [...script, ...words, ...flags], options, (error, stdout) =>
      resolve(error ? '' : stdout),
    );
    child.stdin?.on('error', () => {}).end(input);
  }).catch(() => '');
}

export async function runHook(
  self: SelfCommand,
  agentId: string,
  event: string,
  input: { cwd: string },
): Promise<PluginHookReply> {
  try {
    return (
      JSON.parse(await runTiergate(self, ['hook', event, '--host', agentId], input.cwd, JSON.stringify(input))) ?? {}
    );
  } catch {
    return {};
  }
}

/** Marks text as the harness's, so that neither the model nor the router takes it for the person's words. */
export function toReminder(text: string): string {
  return `<system-reminder>\n${text}\n</system-reminder>`;
}

/** Times tool calls by their ids. */
export function createStopwatch(): { start(id: string): void; stop(id: string): number | undefined } {
  const started = new Map<string, number>();
  return {
    start: (id) => void started.set(id, Date.now()),
    stop(id) {
      const since = started.get(id);
      started.delete(id);
      return since === undefined ? undefined : Date.now() - since;
    },
  };
}
