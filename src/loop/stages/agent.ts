// Runs a coding agent in a clone's sandbox, through a proxy of its own.

import { existsSync, readdirSync, realpathSync, statSync, writeFileSync } from 'node:fs';
import { isAbsolute, join, resolve, sep } from 'node:path';
import { WorkflowError } from '../../adviser/context.ts';
import { isSecretPath } from '../../adviser/files.ts';
import { findAgent } from '../../agents/index.ts';
import type { MeteredSpend } from '../../budget/meter.ts';
import type { Config } from '../../core/config.ts';
import { LOOP_FILE } from '../../evidence/gate.ts';
import type { RequestOverrides } from '../../gateway/services.ts';
import { buildUnattendedCommand } from '../../launch/agent-command.ts';
import { isInstalled } from '../../launch/is-installed.ts';
import { createPrivateFolder, prepareLaunch } from '../../launch/launch.ts';
import { UsageError } from '../../lib/errors.ts';
import { type LoopContext, MINUTE_MS, toOwnerMark } from '../context.ts';
import type { CloneContext } from '../git/clone.ts';
import { snapshotFiles } from '../git/commit.ts';
import { buildSandboxEnvironment, prepareCommand } from '../sandbox/run-command.ts';
import { type SupervisedResult, supervise } from '../sandbox/supervise.ts';
import { listOwnFiles, listProgramFiles } from '../sandbox/visibility.ts';
import { runSetup } from './gate.ts';

/** The agent has exited, so this only needs to be long enough to record the cost of its last request. */
const PROXY_CLOSE_MS = 500;

interface AgentJob {
  owner: string;
  /** The commit that the clone holds. */
  from: string;
  /** The settings of the agent's proxy, from `createRunConfig`. */
  config: Config;
  overrides: RequestOverrides;
  input: string;
}

/** A relative program, or a path in .tiergate/, is resolved in the user's checkout, so it need not be committed. */
export function resolveWorkerCommand(
  { settings: { worker }, root }: Pick<LoopContext, 'settings' | 'root'>,
  isSandboxed = false,
): string[] {
  if (typeof worker === 'string') return buildUnattendedCommand(worker, isSandboxed);
  const isOwnFile = (word: string, index: number) => (index === 0 ? /[\\/]/ : /^(\.[\\/])?\.tiergate[\\/]/).test(word);
  return worker.map((word, index) => (isOwnFile(word, index) ? resolve(root, word) : word));
}

export function requireWorker(loop: LoopContext): void {
  if (loop.services.config.runProxy) {
    throw new UsageError(
      'This command needs the keys, which `tiergate run` keeps from its agent. Start it from your own shell.',
    );
  }
  const [program = ''] = resolveWorkerCommand(loop);
  if (!isInstalled(program, process.env)) {
    const fix = `Install it, put its folder on the PATH (cron's is short), or change \`worker\` in ${LOOP_FILE}`;
    throw new UsageError(`The worker, ${program}, is not a command that can be run here. ${fix}.`);
  }
}

/** The folder's entries, without links and secrets. It is empty if the folder is also TIERGATE_HOME. */
function listShareableEntries({ services }: LoopContext, folder: string): string[] {
  if (listOwnFiles(services.config).includes(realpathSync(folder))) return [];
  return readdirSync(folder, { withFileTypes: true })
    .filter((entry) => !entry.isSymbolicLink() && !isSecretPath(entry.name))
    .map(({ name }) => join(folder, name));
}

/** The files that the worker's command names, which the sandbox must show wherever they are. */
function listCommandFiles(loop: LoopContext, [program = '', ...args]: string[]): string[] {
  if (loop.isRemoteJob) return [];
  const files = args.filter((word) => isAbsolute(word) && existsSync(word) && statSync(word).isFile());
  const own = join(loop.root, '.tiergate');
  // A script in the loop's own folder may load its neighbours.
  const neighbours = [program, ...files].some((file) => file.startsWith(own + sep))
    ? listShareableEntries(loop, own)
    : [];
  return [...(isAbsolute(program) ? listProgramFiles(program) : []), ...files, ...neighbours];
}

/** The arguments that give the task to a worker that does not read standard input. */
function writeTaskFile({ settings: { worker } }: LoopContext, scratch: string, task: string): string[] {
  const flag = typeof worker === 'string' && findAgent(worker)?.taskFileFlag;
  if (!flag) return [];
  const path = join(createPrivateFolder(scratch), 'task.md');
  writeFileSync(path, task);
  return [flag, path];
}

/** Runs `setup` and then the agent. `before` is a snapshot of the files from before the agent started. */
export async function runAgent(
  loop: LoopContext,
  clone: CloneContext,
  { owner, from, config, overrides, input }: AgentJob,
): Promise<{ exit: SupervisedResult; before: string; spend: MeteredSpend }> {
  const { settings, signal } = loop;
  const command = resolveWorkerCommand(loop, config.loop.sandbox);
  const proxy = await loop.serve(config, overrides);
  let result: { exit: SupervisedResult; before: string };
  try {
    // A launcher reads and writes in the home folder, from outside the sandbox. So it must do so before any command can
    // have left a link there, and must not come back to it afterwards.
    const scratch = join(clone.scratch, 'tmp');
    const { finish, ...launch } = await prepareLaunch({
      command: [...command, ...writeTaskFile(loop, scratch, input)],
      config,
      url: proxy.url,
      model: overrides.tier,
      env: buildSandboxEnvironment(loop, clone),
      cwd: clone.root,
      scratch,
    });
    const setupFailure = await runSetup(loop, owner, clone);
    if (setupFailure)
      throw new WorkflowError('worker', `No work could start: ${setupFailure.reason}.\n${setupFailure.detail}`.trim());
    const before = await snapshotFiles(loop, clone, from);

    const sandbox = { ...clone, readable: [...clone.readable, ...listCommandFiles(loop, command)] };
    const start = prepareCommand(loop, sandbox, { ...launch, ports: [Number(new URL(proxy.url).port)] });
    const limits = { timeoutMs: settings.workerMinutes * MINUTE_MS, mark: toOwnerMark(loop, owner), signal };
    loop.progress(`work: ${command[0]} on ${overrides.tier}`);
    const exit = await supervise({ ...start, input, ...limits }).finally(config.loop.sandbox ? undefined : finish);
    result = { exit, before };
  } finally {
    loop.progress('');
    await proxy.close(PROXY_CLOSE_MS);
  }
  return { ...result, spend: proxy.metered() };
}
