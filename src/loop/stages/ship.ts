// The ship stage: the only way in which work that has passed leaves the loop.

import { git } from '../../adviser/git/run.ts';
import type { Env } from '../../config/variables.ts';
import { toConfigFlags } from '../../lib/git.ts';
import type { LoopContext } from '../context.ts';
import { readBranchTips } from '../git/branches.ts';
import { readSafeGitSettings } from '../git/clone.ts';
import { proposeGoal } from '../goals/goals.ts';
import { runAsUser } from '../sandbox/run-command.ts';
import { removeWorktreeRecord, withScratch } from '../sandbox/scratch.ts';
import { describeExit } from '../sandbox/supervise.ts';
import { saveItem, type WorkFailure, type WorkItem } from '../state/items.ts';
import { toWorkspaceStore } from '../state/journals.ts';
import { toOneLine, truncateMiddle } from '../truncate.ts';

/** A condition that is a command in backticks, with at most a few words that say it should succeed. */
const CHECKABLE_CONDITION =
  /^(?:run(?:ning)? )?`([^`\n]+)`(?: (?:passes|succeeds|exits (?:with )?(?:code )?(?:0|zero)))?\.?$/i;

/** Offers the item's checkable conditions as standing goals. None runs until a person approves it. */
export async function proposeItemGoals(loop: LoopContext, { id, text, order }: WorkItem): Promise<void> {
  for (const condition of order?.done_when ?? []) {
    const predicate = CHECKABLE_CONDITION.exec(condition.trim())?.[1];
    const name = predicate && (await proposeGoal(loop, { predicate, origin: `item ${id}`, about: text }));
    if (name)
      loop.say(
        `Proposed the goal ${name}. Once the work is merged, read it and run \`tiergate goals approve ${name}\`.`,
      );
  }
}

/** Turns git settings into GIT_CONFIG_* variables, numbered after any that the user has set. */
function toGitConfigVariables(settings: string[]): Env {
  const first = Number(process.env.GIT_CONFIG_COUNT) || 0;
  const pairs = settings.flatMap((setting, index) => {
    const at = setting.lastIndexOf('=');
    return [
      [`GIT_CONFIG_KEY_${first + index}`, setting.slice(0, at)],
      [`GIT_CONFIG_VALUE_${first + index}`, setting.slice(at + 1)],
    ];
  });
  return { ...Object.fromEntries(pairs), GIT_CONFIG_COUNT: String(first + settings.length) };
}

/**
 * `ship` needs the user's remotes and logins, so it runs as the user, in a worktree of their repository. The files there
 * are a worker's, so neither `setup` nor a hook may run.
 */
async function runShip(
  loop: LoopContext,
  { id, text, branch = '', commit }: WorkItem,
): Promise<WorkFailure | undefined> {
  if ((await readBranchTips(loop)).get(branch) !== commit) {
    return { reason: 'its branch is no longer at the commit that passed, so it is yours to merge' };
  }
  const { ship } = loop.settings;
  if (!ship) return undefined;
  const settings = await readSafeGitSettings(loop);
  return withScratch(loop, id, async (cwd) => {
    // Forced, because the user may be looking at the branch in their own checkout.
    await git(loop, [...toConfigFlags(settings), 'worktree', 'add', '--quiet', '--force', cwd, branch]);
    const item = { TIERGATE_ITEM_ID: id, TIERGATE_ITEM: text, TIERGATE_BRANCH: branch, TIERGATE_COMMIT: commit };
    const result = await runAsUser(loop, ship, {
      owner: id,
      cwd,
      variables: { ...item, ...toGitConfigVariables(settings) },
    });
    if (result.code !== 0)
      return {
        reason: `the ship command ${describeExit(result)}: ${toOneLine(truncateMiddle(result.output, 300), 400)}`,
      };
    if (result.stdout.trim()) loop.say(truncateMiddle(result.stdout, 500));
    return undefined;
  }).finally(() => removeWorktreeRecord(loop, id));
}

/** Takes an item that is `shipping`. It comes back `shipped`, or `waiting` with the reason why not. */
export async function shipItem(loop: LoopContext, item: WorkItem): Promise<WorkItem> {
  const failed = await runShip(loop, item);
  if (failed)
    return saveItem(toWorkspaceStore(loop), item, { state: 'waiting', reason: `It passed, but ${failed.reason}` });
  const reason = loop.settings.ship ? 'It passed, and the ship command ran' : 'It passed, and is left on its branch';
  const shipped = await saveItem(toWorkspaceStore(loop), item, { state: 'shipped', reason });
  await proposeItemGoals(loop, shipped);
  return shipped;
}
