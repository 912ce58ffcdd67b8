// Plays an agent's plugin against the real routing helper.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { onTestFinished } from 'vitest';
import { NO_USAGE } from '../../src/core/record.ts';
import { shippedPath } from '../../src/lib/package.ts';
import { runCli, scratchHome } from '../support/cli.ts';

export const OWN_MODEL = 'claude-opus-5-6';
export const USAGE = { ...NO_USAGE, cacheWrite5m: 20_000, output: 100 };

/** `host` answers the calls that the helper asks the agent to make. */
export function startHelper({ home = scratchHome(), directory = scratchHome(), host = (_call) => ({}) } = {}) {
  const child = spawn(process.execPath, [shippedPath('bin', 'tiergate.js'), 'routing-helper'], {
    env: { HOME: home, TIERGATE_HOME: home },
  });
  const closed = once(child, 'close');
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await closed;
  });
  const write = (message) => child.stdin.write(`${JSON.stringify(message)}\n`);
  const waiting = [];
  const calls = [];
  createInterface({ input: child.stdout }).on('line', (line) => {
    const { id, call, result, error } = JSON.parse(line);
    if (!call) return error ? waiting[id].reject(new Error(error)) : waiting[id].resolve(result);
    calls.push(call);
    write({ id, callResult: { usage: NO_USAGE, ...host(call) } });
  });
  const ask = (method, params) =>
    new Promise((resolve, reject) => write({ id: waiting.push({ resolve, reject }) - 1, method, params }));

  const lengths = new Map();
  /** Starts a step of a thread, after these new messages. */
  function start(added, { session = 'one', ...given } = {}) {
    const kept = lengths.get(session) ?? 0;
    lengths.set(session, kept + added.length);
    const headers = { 'x-claude-code-session-id': session };
    const system = `Working directory: ${directory}`;
    const thread = { thread: session, isSubagent: false, headers, system, model: OWN_MODEL, windows: [] };
    return ask('start', { ...thread, kept, added, ...given });
  }
  function end({ step }, outcome = 'ok', given = {}) {
    const answer = { text: outcome === 'ok' ? 'Done.' : '', callIds: [], outputChars: 0 };
    const usage = outcome === 'ok' ? USAGE : undefined;
    return ask('end', { step, outcome, usage, isCommitted: outcome === 'ok', answer, windows: [], ...given });
  }
  /** Ends the helper as its agent's exit would, and returns the records, oldest first. */
  async function close() {
    child.stdin.end();
    await closed;
    return JSON.parse((await runCli(['log', '--json'], { home })).stdout).reverse();
  }
  return { home, directory, calls, ask, start, end, close };
}

export const says = (text) => [{ role: 'user', content: [{ type: 'text', text }] }];
export const thenSays = (text) => [{ role: 'assistant', content: [{ type: 'text', text: 'Done.' }] }, ...says(text)];
