// Reads a repository that nobody has vouched for: a request can name any folder. git's own configuration can name
// programs, so each of those is turned off, and only commands that write nothing are used.
import { parse } from 'node:path';
import { runGit, toConfigFlags } from '../../lib/git.ts';

const TIMEOUT_MS = 30_000;
const MAX_OUTPUT_BYTES = 512 * 1024 * 1024;
const SETTINGS = [
  'core.fsmonitor=false',
  'core.untrackedCache=false',
  'core.trustctime=true',
  'core.checkStat=default',
];

/** Output is decoded byte for byte, so that a file name that is not UTF-8 survives. Input is encoded in the same way. */
export type Git = (args: string[], input?: string) => Promise<string>;

async function runUntrusted(root: string, settings: string[], args: string[], input = ''): Promise<string> {
  const inherited = Object.entries(process.env).filter(([name]) => !/^GIT_(?!CONFIG)/.test(name));
  // With no protocol allowed, a partial clone cannot start a transport to fetch what it lacks.
  const env = { ...Object.fromEntries(inherited), LC_ALL: 'C', GIT_OPTIONAL_LOCKS: '0', GIT_ALLOW_PROTOCOL: 'none' };
  const line = ['-C', root, `--work-tree=${root}`, ...toConfigFlags(settings), ...args];
  // Started outside the repository, where a relative entry of PATH cannot lead to a program of the repository's.
  const cwd = parse(process.execPath).root;
  const limits = { timeoutMs: TIMEOUT_MS, maxBytes: MAX_OUTPUT_BYTES };
  const { error, stdout } = await runGit(line, { cwd, env, input, encoding: 'latin1', ...limits });
  if (error) throw error;
  return stdout;
}

export function splitRecords(output: string): string[] {
  return output.split('\0').slice(0, -1);
}

/** Rejects if git is missing, or does not accept the folder as a repository. */
export async function openRepository(root: string): Promise<Git> {
  const keys = splitRecords(await runUntrusted(root, SETTINGS, ['config', '-z', '--name-only', '--list']));
  const filters = new Set(keys.filter((key) => key.startsWith('filter.')).map((key) => key.replace(/\.\w+$/, '')));
  if ([...filters].some((filter) => /[^ -<>-~]/.test(filter))) throw new Error('a filter cannot be turned off');
  const off = [...filters].flatMap((filter) => [`${filter}.clean=`, `${filter}.process=`, `${filter}.required=false`]);
  return (args, input) => runUntrusted(root, [...SETTINGS, ...off], args, input);
}
