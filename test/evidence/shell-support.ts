import { readFileSync } from 'node:fs';
import { loadRunners, readShell } from '../../src/evidence/shell/read.ts';
import { failures, unreadTest } from '../../src/evidence/state.ts';

export const runners = await loadRunners([]);
export const site = { root: '/home/dev/app', directory: '/home/dev/app' };

/** Real runs, each with its command, exit code and output, and whether it passed, failed or ran nothing. */
export const samples = JSON.parse(readFileSync(new URL('shell-samples.json', import.meta.url), 'utf8'));
export const out = (name) => samples[name].output;

const linesOf = (text) => text.replace(/\n$/, '').split('\n');
export const tail = (text, count) => `${linesOf(text).slice(-count).join('\n')}\n`;
export const head = (text, count) => `${linesOf(text).slice(0, count).join('\n')}\n`;
export const grep = (text, pattern) =>
  linesOf(text)
    .filter((line) => pattern.test(line))
    .join('\n');

export function read(command, output = '', exit = 0, known = runners) {
  const ended = typeof exit === 'number' ? { kind: 'code', code: exit } : { kind: exit };
  return readShell(known, { kind: 'shell', command, output, exit: ended }, site);
}

export const evidence = (...args) => read(...args).filter(({ type }) => type === 'evidence');
export const results = (...args) => evidence(...args).map(({ result }) => result);

/** A check has passed since the last edit, and nothing stands against it. Whether it covers the edit is another matter. */
export const hasPassed = (state) =>
  state.verifiedGeneration === state.mutationGeneration && failures(state).length === 0 && !unreadTest(state);
