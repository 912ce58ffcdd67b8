// The work stage: runs a coding agent in a clone, through a proxy of its own, and commits its changes.

import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { isAbsolute, join, resolve, sep } from 'node:path';
import { WorkflowError } from '../../adviser/context.ts';
import { isSecretPath } from '../../adviser/files.ts';
import { loadPrompt, wrapInTag } from '../../adviser/prompts.ts';
import { TIERS } from '../../core/model.ts';
import type { RequestOverrides } from '../../gateway/services.ts';
import { buildUnattendedCommand, parseAgentCommand } from '../../launch/agent-command.ts';
import { prepareLaunch } from '../../launch/launch.ts';
import { createRunConfig } from '../../launch/run-config.ts';
import { scrubCommandLine } from '../../lib/secrets/commands.ts';
import { createOutputScrubber, type LoopContext, MINUTE_MS, toOwnerMark } from '../context.ts';
import { ITEM_TRAILER } from '../git/branches.ts';
import { type CloneContext, withClone } from '../git/clone.ts';
import { commitChanges, snapshotFiles } from '../git/commit.ts';
import { buildSandboxEnvironment, prepareCommand } from '../sandbox/run-command.ts';
import { describeExit, type SupervisedResult, supervise } from '../sandbox/supervise.ts';
import { listOwnFiles, listProgramFiles } from '../sandbox/visibility.ts';
import { saveItem, type WorkItem, type WorkOrder } from '../state/items.ts';
import { toWorkspaceStore } from '../state/journals.ts';
import { toOneLine, truncateMiddle } from '../truncate.ts';
import { runSetup } from './gate.ts';

/** The agent has exited, so this only needs to be long enough to record the cost of its last request. */
const PROXY_CLOSE_MS = 500;
const MAX_OUTPUT_CHARS = 1500;

export interface WorkerAssignment {
  item: WorkItem;
  from: string;
  order: WorkOrder;
  /** The name of the worker's prompt. */
  role: 'work' | 'break' | 'build';
}

export interface WorkerResult {
  /** The item as it is now stored. */
  item: WorkItem;
  /** Absent if it changed nothing. */
  commit?: string;
  /** The end of the worker's output, and what it wrote after `NEEDS SECRET:` or `DISAGREE:`. */
  output: string;
  secret?: string;
  objection?: string;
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

/** A known agent gets prose. Any other command gets JSON, which both a script and a model can read. */
function buildWorkerInput(loop: LoopContext, { item, order, role }: WorkerAssignment, command: string[]): string {
  const instructions = `${loadPrompt(role)}\n\n${loadPrompt('unattended')}`;
  const { gate, maxChangedLines } = loop.settings;
  if (!parseAgentCommand(command, loop.root).agent) {
    return `${JSON.stringify({ action: 'execute', role, item: item.text, ...order, gate, maxChangedLines, instructions })}\n`;
  }
  const limits = `Change at most ${maxChangedLines} lines.`;
  const task = createOutputScrubber(loop)(item.text);
  const parts = {
    task,
    spec: order.spec,
    'done-when': order.done_when.join('\n'),
    gate: scrubCommandLine(gate.join('\n')),
  };
  return [`${instructions} ${limits}`, ...Object.entries(parts).map(([tag, text]) => wrapInTag(tag, text))].join(
    '\n\n',
  );
}

/** The worker's clone will soon be gone, so its requests are recorded under the loop's workspace. */
function buildOverrides(
  { services: { config, router }, settings, workspace }: LoopContext,
  { skill }: WorkOrder,
): RequestOverrides {
  const { tiers } = config.catalogue;
  return {
    tier: settings.workerTier,
    allowedTiers: TIERS.filter((tier) => tiers[tier]?.id !== tiers.fable?.id),
    workspace,
    stage: 'work',
    skill: router.skills.skills.has(skill) ? skill : undefined,
  };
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
  const files = args.filter((word) => isAbsolute(word) && existsSync(word) && statSync(word).isFile());
  const own = join(loop.root, '.tiergate');
  // A script in the loop's own folder may load its neighbours.
  const neighbours = [program, ...files].some((file) => file.startsWith(own + sep))
    ? listShareableEntries(loop, own)
    : [];
  return [...(isAbsolute(program) ? listProgramFiles(program) : []), ...files, ...neighbours];
}

/** Runs `setup` and then the agent. Returns the agent's result, and a snapshot of the files from before it started. */
async function runAgent(
  loop: LoopContext,
  assignment: WorkerAssignment,
  clone: CloneContext,
): Promise<{ exit: SupervisedResult; before: string }> {
  const { settings, signal } = loop;
  const { item, from, order } = assignment;
  const config = createRunConfig(loop.services.config);
  const command = resolveWorkerCommand(loop, config.loop.sandbox);
  const proxy = await loop.serve(config, buildOverrides(loop, order));
  let result: { exit: SupervisedResult; before: string };
  try {
    // A launcher reads and writes in the home folder, from outside the sandbox. So it must do so before any command can
    // have left a link there, and must not come back to it afterwards.
    const { finish, ...launch } = await prepareLaunch({
      command,
      config,
      url: proxy.url,
      model: settings.workerTier,
      env: buildSandboxEnvironment(loop, clone),
      cwd: clone.root,
      scratch: join(clone.scratch, 'tmp'),
    });
    const setupFailure = await runSetup(loop, item.id, clone);
    if (setupFailure)
      throw new WorkflowError('worker', `No work could start: ${setupFailure.reason}.\n${setupFailure.detail}`.trim());
    const before = await snapshotFiles(loop, clone, from);

    const sandbox = { ...clone, readable: [...clone.readable, ...listCommandFiles(loop, command)] };
    const start = prepareCommand(loop, sandbox, { ...launch, ports: [Number(new URL(proxy.url).port)] });
    const input = buildWorkerInput(loop, assignment, command);
    const limits = { timeoutMs: settings.workerMinutes * MINUTE_MS, mark: toOwnerMark(loop, item.id), signal };
    loop.progress(`work: ${command[0]} on the ${settings.workerTier} tier`);
    const exit = await supervise({ ...start, input, ...limits }).finally(config.loop.sandbox ? undefined : finish);
    result = { exit, before };
  } finally {
    loop.progress('');
    await proxy.close(PROXY_CLOSE_MS);
  }
  const { stopped } = proxy.metered();
  if (stopped) throw new WorkflowError('budget', stopped);
  return result;
}

/** The rest of the line that starts with `marker`, which the worker's prompt asks it to use. */
function readMarkedLine(marker: string, stdout: string): string | undefined {
  return new RegExp(`^[\\s*#>]{0,8}${marker}\\**:\\** *(.+)`, 'm').exec(stdout)?.[1];
}

async function workInClone(
  loop: LoopContext,
  assignment: WorkerAssignment,
  clone: CloneContext,
): Promise<Omit<WorkerResult, 'item'>> {
  const { item, from, order } = assignment;
  const { exit, before } = await runAgent(loop, assignment, clone);
  const scrub = createOutputScrubber(loop);
  const stdout = scrub(exit.stdout);
  const secret = readMarkedLine('NEEDS SECRET', stdout);
  if (exit.code !== 0 && !secret) {
    const limit = exit.timedOut ? ` with all that it started (workerMinutes is ${loop.settings.workerMinutes})` : '';
    const printed = truncateMiddle(scrub(exit.output), MAX_OUTPUT_CHARS);
    throw new WorkflowError(
      'worker',
      `The worker ${describeExit(exit)}${limit}. Its work is discarded.\n${printed}`.trim(),
    );
  }
  const message = `${toOneLine(item.text, 72)}\n\n${truncateMiddle(order.spec, 4000)}\n\n${ITEM_TRAILER}${item.id}\n`;
  const commit = await commitChanges(loop, clone, { parent: from, before, message });
  return {
    commit,
    output: truncateMiddle(stdout, MAX_OUTPUT_CHARS),
    secret,
    objection: readMarkedLine('DISAGREE', stdout),
  };
}

/** Throws a WorkflowError if the worker hangs, fails or runs out of money. */
export async function runWorker(loop: LoopContext, assignment: WorkerAssignment): Promise<WorkerResult> {
  const tries = (assignment.item.tries ?? 0) + 1;
  const item = await saveItem(toWorkspaceStore(loop), assignment.item, { tries });
  const done = await withClone(loop, item.id, assignment.from, (clone) => workInClone(loop, assignment, clone));
  return { ...done, item };
}
