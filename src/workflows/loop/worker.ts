// Has a coding agent do one job in a clone, through a proxy of its own, and commits what it leaves.

import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { isAbsolute, join, resolve, sep } from 'node:path';
import { TIERS } from '../../core/model.ts';
import { prepareLaunch } from '../../launch/launch.ts';
import { configForRun } from '../../launch/proxy.ts';
import { recognise, unattendedCommand } from '../../launch/recognise.ts';
import { scrubCommandLine } from '../../lib/secrets/commands.ts';
import { WorkflowError } from '../desk.ts';
import { isSecret } from '../files.ts';
import { promptNamed, tagged } from '../prompts.ts';
import { endingOf, type Ran, supervise } from '../supervise.ts';
import { shelfOf } from './books.ts';
import { ITEM_TRAILER } from './branches.ts';
import { type Clone, inClone } from './clone.ts';
import { confine, confinedEnvironment } from './commands.ts';
import { commitChanges, snapshot } from './commit.ts';
import { setUp } from './gate.ts';
import { type Item, saveItem, type WorkOrder } from './items.ts';
import { type Loop, MINUTE_MS, markOf, outputScrubberOf } from './loop.ts';
import { ownFiles, programFiles } from './sandbox/visibility.ts';
import { bothEnds, oneLine } from './text.ts';

/** The agent has gone, so this is time to settle its last request, and not to finish it. */
const CLOSE_MS = 500;
const SAID_CHARS = 1500;

export interface Assignment {
  item: Item;
  from: string;
  order: WorkOrder;
  /** The prompt that says what part the worker plays. */
  role: 'work' | 'break' | 'build';
}

export interface Work {
  /** As it is now on record. */
  item: Item;
  /** Absent if it changed nothing. */
  commit?: string;
  /** Its last words, and those after each of the openings that its prompt gave it. */
  said: string;
  secret?: string;
  objection?: string;
}

/** The program's own path, and a path in .tiergate/, name the checkout's files, which need not be committed. */
export function workerCommand(
  { settings: { worker }, root }: Pick<Loop, 'settings' | 'root'>,
  isSandboxed = false,
): string[] {
  if (typeof worker === 'string') return unattendedCommand(worker, isSandboxed);
  const isOwnFile = (word: string, index: number) => (index === 0 ? /[\\/]/ : /^(\.[\\/])?\.tiergate[\\/]/).test(word);
  return worker.map((word, index) => (isOwnFile(word, index) ? resolve(root, word) : word));
}

/** An agent that we know reads prose. Any other command gets JSON, which a script and a model can both read. */
function inputFor(loop: Loop, { item, order, role }: Assignment, command: string[]): string {
  const instructions = `${promptNamed(role)}\n\n${promptNamed('unattended')}`;
  const { gate, maxChangedLines } = loop.settings;
  if (!recognise(command, loop.root).isAgent) {
    return `${JSON.stringify({ action: 'execute', role, item: item.text, ...order, gate, maxChangedLines, instructions })}\n`;
  }
  const limits = `Change at most ${maxChangedLines} lines.`;
  const task = outputScrubberOf(loop)(item.text);
  const parts = {
    task,
    spec: order.spec,
    'done-when': order.done_when.join('\n'),
    gate: scrubCommandLine(gate.join('\n')),
  };
  return [`${instructions} ${limits}`, ...Object.entries(parts).map(([tag, text]) => tagged(tag, text))].join('\n\n');
}

function proxyConfig({ services: { config, router }, settings, workspace }: Loop, { skill }: WorkOrder) {
  const { tiers } = config.catalogue;
  const worker = {
    tier: settings.workerTier,
    tiers: TIERS.filter((tier) => tiers[tier]?.id !== tiers.fable?.id),
    workspace,
    skill: router.skills.skills.has(skill) ? skill : undefined,
  };
  return { ...configForRun(config), worker };
}

/** What is in the folder, less links and secrets. Nothing, if the folder is also TIERGATE_HOME. */
function plainEntries({ services }: Loop, folder: string): string[] {
  if (ownFiles(services.config).includes(realpathSync(folder))) return [];
  return readdirSync(folder, { withFileTypes: true })
    .filter((entry) => !entry.isSymbolicLink() && !isSecret(entry.name))
    .map(({ name }) => join(folder, name));
}

/** The files that the worker's command names, which the sandbox must show wherever they are. */
function commandFiles(loop: Loop, [program = '', ...args]: string[]): string[] {
  const files = args.filter((word) => isAbsolute(word) && existsSync(word) && statSync(word).isFile());
  const own = join(loop.root, '.tiergate');
  // A script in the loop's own folder may load its neighbours.
  const neighbours = [program, ...files].some((file) => file.startsWith(own + sep)) ? plainEntries(loop, own) : [];
  return [...(isAbsolute(program) ? programFiles(program) : []), ...files, ...neighbours];
}

/** Runs `setup` and then the agent. Returns how that ended, and a snapshot from between the two. */
async function runAgent(loop: Loop, assignment: Assignment, clone: Clone): Promise<{ ran: Ran; before: string }> {
  const { settings, signal } = loop;
  const { item, from, order } = assignment;
  const config = proxyConfig(loop, order);
  const command = workerCommand(loop, config.loop.sandbox);
  const proxy = await loop.serve(config);
  let result: { ran: Ran; before: string };
  try {
    // A launcher reads and writes in the home folder, from outside the sandbox. So it must do so before any command can
    // have left a link there, and must not come back to it afterwards.
    const { finish, ...launch } = prepareLaunch({
      command,
      config,
      url: proxy.url,
      model: settings.workerTier,
      env: confinedEnvironment(loop, clone),
      cwd: clone.root,
      scratch: join(clone.scratch, 'tmp'),
    });
    const unready = await setUp(loop, item.id, clone);
    if (unready) throw new WorkflowError('worker', `No work could start: ${unready.reason}.\n${unready.detail}`.trim());
    const before = await snapshot(loop, clone, from);

    const sandbox = { ...clone, readable: [...clone.readable, ...commandFiles(loop, command)] };
    const start = confine(loop, sandbox, { ...launch, ports: [Number(new URL(proxy.url).port)] });
    const input = inputFor(loop, assignment, command);
    const limits = { timeoutMs: settings.workerMinutes * MINUTE_MS, mark: markOf(loop, item.id), signal };
    loop.progress(`work: ${command[0]} on the ${settings.workerTier} tier`);
    const ran = await supervise({ ...start, input, ...limits }).finally(config.loop.sandbox ? undefined : finish);
    result = { ran, before };
  } finally {
    loop.progress('');
    await proxy.close(CLOSE_MS);
  }
  const { stopped } = proxy.metered();
  if (stopped) throw new WorkflowError('budget', stopped);
  return result;
}

/** What follows an opening that the worker's prompt gave it, at the start of a line. */
function saidAfter(opening: string, stdout: string): string | undefined {
  return new RegExp(`^[\\s*#>]{0,8}${opening}\\**:\\** *(.+)`, 'm').exec(stdout)?.[1];
}

async function workIn(loop: Loop, assignment: Assignment, clone: Clone): Promise<Omit<Work, 'item'>> {
  const { item, from, order } = assignment;
  const { ran, before } = await runAgent(loop, assignment, clone);
  const scrub = outputScrubberOf(loop);
  const stdout = scrub(ran.stdout);
  const secret = saidAfter('NEEDS SECRET', stdout);
  if (ran.code !== 0 && !secret) {
    const limit = ran.timedOut ? ` with all that it started (workerMinutes is ${loop.settings.workerMinutes})` : '';
    const printed = bothEnds(scrub(ran.output), SAID_CHARS);
    throw new WorkflowError('worker', `The worker ${endingOf(ran)}${limit}. Its work is discarded.\n${printed}`.trim());
  }
  const message = `${oneLine(item.text, 72)}\n\n${bothEnds(order.spec, 4000)}\n\n${ITEM_TRAILER}${item.id}\n`;
  const commit = await commitChanges(loop, clone, { parent: from, before, message });
  return { commit, said: bothEnds(stdout, SAID_CHARS), secret, objection: saidAfter('DISAGREE', stdout) };
}

/** Throws a WorkflowError if the worker hangs, fails or runs out of money. */
export async function work(loop: Loop, assignment: Assignment): Promise<Work> {
  const tries = (assignment.item.tries ?? 0) + 1;
  const item = await saveItem(shelfOf(loop), assignment.item, { tries });
  const done = await inClone(loop, item.id, assignment.from, (clone) => workIn(loop, assignment, clone));
  return { ...done, item };
}
