// Finds the tmux panes in which Claude Code runs the teammates of an agent team.
import { execFile } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { Env } from '../config/variables.ts';

// A function, so that a session with no tmux server never loads node:child_process.
const run = (file: string, args: string[], options: { timeout?: number; maxBuffer?: number }) =>
  promisify(execFile)(file, args, options);
const TMUX_TIMEOUT_MS = 3000;

/** Claude Code's executable, as its installers name it, and then the flag with which a teammate's arguments begin. */
const TEAMMATE =
  /^(?:\S*\bnode )?(?:\S*\/)?(?:claude(?:\.exe)?|claude\/versions\/[\d.]+|claude-code\/cli\.js) --agent-id[ =](\S+) /;
const PARENT_SESSION = / --parent-session-id[ =](\S+)/;
const SHELL = /^-?(?:\S*\/)?(?:ba|da|z|fi)?sh(?: |$)/;

export interface TeammatePane {
  socket: string;
  pane: string;
  /** The pane's first process. */
  panePid: number;
  teammate: string;
  parentSession: string;
  /** When the teammate's process started, up to a second late. */
  startedAt: number;
}

interface ListedProcess {
  pid: number;
  parent: number;
  startedAt: number;
  command: string;
}

/** Claude Code uses the server that it runs in, or else starts one of its own. */
function listSockets(env: Env): string[] {
  const folder = join(env.TMUX_TMPDIR || '/tmp', `tmux-${process.getuid?.()}`);
  let names: string[] = [];
  try {
    names = readdirSync(folder).filter((name) => name === 'default' || name.startsWith('claude-swarm'));
  } catch {
    // This user has never started tmux.
  }
  return [...new Set([...names.map((name) => join(folder, name)), ...(env.TMUX?.split(',', 1) ?? [])])].filter(Boolean);
}

/** A socket stays when its server ends, so a failure means that there are no panes. */
async function listPanes(socket: string): Promise<Pick<TeammatePane, 'socket' | 'pane' | 'panePid'>[]> {
  const args = ['-S', socket, 'list-panes', '-a', '-F', '#{pane_id} #{pane_pid}'];
  const { stdout } = await run('tmux', args, { timeout: TMUX_TIMEOUT_MS }).catch(() => ({ stdout: '' }));
  // A window that is linked into several sessions is listed once for each.
  return [...new Set(stdout.match(/^%\d+ \d+$/gm))].map((line) => {
    const [pane = '', pid] = line.split(' ');
    return { socket, pane, panePid: Number(pid) };
  });
}

async function listProcesses(): Promise<ListedProcess[]> {
  const columns = ['pid=', 'ppid=', 'etime=', 'args='].flatMap((column) => ['-o', column]);
  const { stdout } = await run('ps', ['-A', '-ww', ...columns], { maxBuffer: 2 ** 28 });
  const now = Date.now();
  const rows = stdout.matchAll(/^ *(\d+) +(\d+) +(?:(?:(\d+)-)?(\d+):)?(\d+):(\d+) (.*)$/gm);
  return [...rows].map(([, pid, parent, days = 0, hours = 0, minutes, seconds, command = '']) => {
    const age = ((Number(days) * 24 + Number(hours)) * 60 + Number(minutes)) * 60 + Number(seconds);
    return { pid: Number(pid), parent: Number(parent), startedAt: now - age * 1000, command: command.trim() };
  });
}

/** The pane's program, past any shells that run nothing else. A shell with further jobs may be a person's. */
function findOnlyProgram(processes: ListedProcess[], panePid: number): ListedProcess | undefined {
  let current = processes.find(({ pid }) => pid === panePid);
  while (current && SHELL.test(current.command)) {
    const shellPid = current.pid;
    const children = processes.filter(({ parent }) => parent === shellPid);
    current = children.length === 1 ? children[0] : undefined;
  }
  return current;
}

export async function findTeammatePanes(env: Env): Promise<TeammatePane[]> {
  const panes = (await Promise.all(listSockets(env).map(listPanes))).flat();
  const processes = panes.length > 0 ? await listProcesses() : [];
  return panes.flatMap((pane) => {
    const program = findOnlyProgram(processes, pane.panePid);
    const teammate = TEAMMATE.exec(program?.command ?? '')?.[1];
    const parentSession = PARENT_SESSION.exec(program?.command ?? '')?.[1];
    return program && teammate && parentSession
      ? { ...pane, teammate, parentSession, startedAt: program.startedAt }
      : [];
  });
}

/** tmux itself checks that the pane still has the same process, and does nothing if not. Returns whether it is gone. */
export async function closePane({ socket, pane, panePid }: TeammatePane): Promise<boolean> {
  const args = ['-S', socket, 'if-shell', '-F', '-t', pane, `#{==:#{pane_pid},${panePid}}`, `kill-pane -t ${pane}`];
  // Closing a server's last pane ends the server, which its client may report as a failure.
  const timedOut = await run('tmux', args, { timeout: TMUX_TIMEOUT_MS }).then(
    () => false,
    (error: { killed?: boolean }) => error.killed,
  );
  return !timedOut && !(await listPanes(socket)).some((other) => other.pane === pane);
}
