// The work stage: gives a work order to the worker, and commits its changes.

import { WorkflowError } from '../../adviser/context.ts';
import { loadPrompt, wrapInTag } from '../../adviser/prompts.ts';
import { TIERS } from '../../core/model.ts';
import type { RequestOverrides } from '../../gateway/services.ts';
import { parseAgentCommand } from '../../launch/agent-command.ts';
import { createRunConfig } from '../../launch/run-config.ts';
import { scrubCommandLine } from '../../lib/secrets/commands.ts';
import { createOutputScrubber, type LoopContext } from '../context.ts';
import { ITEM_TRAILER } from '../git/branches.ts';
import { type CloneContext, withClone } from '../git/clone.ts';
import { commitChanges } from '../git/commit.ts';
import type { RemoteRequest } from '../remote/send.ts';
import { describeExit } from '../sandbox/supervise.ts';
import { saveItem, type WorkItem, type WorkOrder } from '../state/items.ts';
import { toWorkspaceStore } from '../state/journals.ts';
import { toOneLine, truncateMiddle } from '../truncate.ts';
import { resolveWorkerCommand, runAgent } from './agent.ts';

const MAX_OUTPUT_CHARS = 1500;

export interface WorkerAssignment {
  item: Pick<WorkItem, 'id' | 'text'>;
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

/** A known agent gets prose. Any other command gets JSON, which both a script and a model can read. */
function buildWorkerInput(loop: LoopContext, { item, order, role }: WorkerAssignment): string {
  const instructions = `${loadPrompt(role)}\n\n${loadPrompt('unattended')}`;
  const { gate, maxChangedLines } = loop.settings;
  if (!parseAgentCommand(resolveWorkerCommand(loop), loop.root).agent) {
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

/** The rest of the line that starts with `marker`, which the worker's prompt asks it to use. */
function readMarkedLine(marker: string, stdout: string): string | undefined {
  return new RegExp(`^[\\s*#>]{0,8}${marker}\\**:\\** *(.+)`, 'm').exec(stdout)?.[1];
}

function buildCommitMessage({ item, order }: WorkerAssignment): string {
  return `${toOneLine(item.text, 72)}\n\n${truncateMiddle(order.spec, 4000)}\n\n${ITEM_TRAILER}${item.id}\n`;
}

async function workInClone(
  loop: LoopContext,
  owner: string,
  assignment: WorkerAssignment,
  clone: CloneContext,
): Promise<Omit<WorkerResult, 'item'>> {
  const { from, order } = assignment;
  const { exit, before, spend } = await runAgent(loop, clone, {
    owner,
    from,
    config: createRunConfig(loop.services.config),
    overrides: buildOverrides(loop, order),
    input: buildWorkerInput(loop, assignment),
  });
  if (spend.stopped) throw new WorkflowError('budget', spend.stopped);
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
  const commit = await commitChanges(loop, clone, { parent: from, before, message: buildCommitMessage(assignment) });
  return {
    commit,
    output: truncateMiddle(stdout, MAX_OUTPUT_CHARS),
    secret,
    objection: readMarkedLine('DISAGREE', stdout),
  };
}

/** Does the work on this machine, and stores nothing about the item. */
export function workOnOrder(loop: LoopContext, owner: string, assignment: WorkerAssignment) {
  return withClone(loop, owner, assignment.from, (clone) => workInClone(loop, owner, assignment, clone));
}

export function buildWorkRequest(loop: LoopContext, assignment: WorkerAssignment): Omit<RemoteRequest, 'save'> {
  const { item, from: base, order } = assignment;
  const { id, text } = item;
  const cap = loop.services.config.budgets.loop;
  if (!cap) throw new Error('The loop has no daily cap to send.');
  const scrub = createOutputScrubber(loop);
  const scrubbed = {
    skill: order.skill,
    spec: scrub(order.spec),
    done_when: order.done_when.map((line) => scrub(line)),
  };
  const task = { kind: 'work', item: { id, text: scrub(text) }, order: scrubbed, cap } as const;
  const message = buildCommitMessage(assignment);
  return { title: `Item ${id}: ${text}`, owner: id, base, message, settings: loop.settings, task };
}

/** Stores that a worker is about to be started on the item. */
export function startTry(loop: LoopContext, item: WorkItem): Promise<WorkItem> {
  return saveItem(toWorkspaceStore(loop), item, { state: 'working', tries: (item.tries ?? 0) + 1 });
}

/** Throws a WorkflowError if the worker hangs, fails or runs out of money. */
export async function runWorker(
  loop: LoopContext,
  assignment: WorkerAssignment & { item: WorkItem },
): Promise<WorkerResult> {
  const item = await startTry(loop, assignment.item);
  return { ...(await workOnOrder(loop, item.id, assignment)), item };
}
