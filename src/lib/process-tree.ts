// Finds and ends every process that a command started. A process group is not enough: agents give each shell its own
// session, and daemons detach from their parents. So each command also gets an environment variable, its mark, which
// its descendants inherit.
import { execFileSync, spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { digest } from './hash.ts';

const GRACE_MS = 2000;
const POLL_MS = 25;
/** A process that is blocked on a failed disk survives SIGKILL. */
const GIVE_UP_MS = 5000;

interface ProcessInfo {
  pid: number;
  parent: number;
  group: number;
  environment: string;
  limits: string;
}

export function toMarkVariable(mark: string): string {
  return `TIERGATE_JOB_${mark}`;
}

/** Petabytes, so that it limits nothing, and different for each mark. */
const toMarkLimitKib = (mark: string) => 2 ** 42 + Number.parseInt(digest(mark).slice(0, 10), 16);

/**
 * A daemon may also clear its environment, or write its title over it. So on Linux a shell line carries its mark a
 * second time, as its limit on resident memory, which is inherited too, and which the kernel does not enforce.
 */
export function withMarkLimit(line: string, mark: string): string {
  return process.platform === 'linux' ? `ulimit -S -m ${toMarkLimitKib(mark)} 2>/dev/null; ${line}` : line;
}

function readProcFile(pid: string, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, 'latin1');
  } catch {
    // It has just ended, or is another user's.
    return '';
  }
}

function listFromProc(): ProcessInfo[] {
  return readdirSync('/proc').flatMap((pid) => {
    const stat = /^\d+$/.test(pid) ? readProcFile(pid, 'stat') : '';
    const [state, parent, group] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    if (!stat || state === 'Z') return [];
    const [environment, limits] = [readProcFile(pid, 'environ'), readProcFile(pid, 'limits')];
    return { pid: Number(pid), parent: Number(parent), group: Number(group), environment, limits };
  });
}

function listFromPs(): ProcessInfo[] {
  const withEnvironment = process.platform === 'darwin' ? '-E' : '-e';
  const columns = ['pid=', 'ppid=', 'pgid=', 'stat=', 'command='].flatMap((column) => ['-o', column]);
  const listing = execFileSync('ps', ['-A', '-ww', withEnvironment, ...columns], { maxBuffer: 2 ** 28 }).toString();
  return [...listing.matchAll(/^ *(\d+) +(\d+) +(\d+) +[^Z\s]\S* (.*)$/gm)].map(([, pid, parent, group, rest]) => ({
    pid: Number(pid),
    parent: Number(parent),
    group: Number(group),
    environment: rest ?? '',
    limits: '',
  }));
}

/** `known` processes stay in the tree even after their parents have exited. */
function findProcessTree(mark: string, leader: number | undefined, known: Set<number>): Set<number> {
  const all = (process.platform === 'linux' ? listFromProc() : listFromPs()).filter(({ pid }) => pid !== process.pid);
  const limit = ` ${toMarkLimitKib(mark) * 1024} `;
  const isRoot = ({ pid, group, environment, limits }: ProcessInfo) =>
    known.has(pid) || group === leader || environment.includes(toMarkVariable(mark)) || limits.includes(limit);
  const tree = new Set(all.filter(isRoot).map(({ pid }) => pid));
  for (const member of tree) for (const { pid, parent } of all) if (parent === member) tree.add(pid);
  return tree;
}

function sendSignal(pids: Set<number>, signal: NodeJS.Signals): void {
  for (const pid of pids) {
    try {
      process.kill(pid, signal);
    } catch {
      // It has ended by itself.
    }
  }
}

/** Ends every process whose mark starts with `mark`, the group that `leader` leads, and their descendants. */
export async function endProcessTree(mark: string, leader?: number): Promise<void> {
  if (process.platform === 'win32') {
    if (leader) spawnSync('taskkill', ['/pid', String(leader), '/t', '/f']);
    return;
  }
  const started = performance.now();
  let tree = findProcessTree(mark, leader, new Set());
  sendSignal(tree, 'SIGTERM');
  while (tree.size > 0 && performance.now() - started < GIVE_UP_MS) {
    await sleep(POLL_MS);
    tree = findProcessTree(mark, leader, tree);
    if (performance.now() - started > GRACE_MS) sendSignal(tree, 'SIGKILL');
  }
}
