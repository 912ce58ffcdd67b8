// What becomes of an item once its work has been judged, or has gone wrong.
import { messageOf, UsageError } from '../../core/errors.ts';
import { shelfOf } from './books.ts';
import { branchFor, dropBranch, publish } from './branches.ts';
import { type Failing, type Item, saveItem } from './items.ts';
import { inBrief, type Judgment } from './judge.ts';
import type { Loop } from './loop.ts';
import { clearScratch, forgetWorktree, uninterrupted } from './scratch.ts';
import { ship } from './ship.ts';
import { findCodeRunner } from './ship-programs.ts';
import { oneLine } from './text.ts';
import { addRun, describeTrust, LEVELS } from './trust.ts';
import { wake } from './wake.ts';

const MOST_FAILURES = 2;
export const NO_WORK = { base: undefined, commit: undefined, branch: undefined, holds: undefined, passed: undefined };

/** Adds a run to a skill's record, and tells of a change in its level. */
export async function countRun(loop: Loop, skill: string, passed: boolean, work?: string) {
  const { before, after } = await addRun(loop, skill, passed, work);
  const change = LEVELS.indexOf(after.level) - LEVELS.indexOf(before.level);
  if (change < 0) await wake(loop, 'demotion', `Demoted: ${describeTrust(after)}.`);
  if (change > 0) loop.say(`Promoted: ${describeTrust(after)}.`);
  return { before, after };
}

/** On record first and then on its branch, so that no branch is ever unaccounted for. */
export async function keepCommit(loop: Loop, item: Item, commit: string): Promise<Item> {
  const kept = await saveItem(shelfOf(loop), item, { commit, branch: item.branch ?? branchFor(item) });
  if (!(await publish(loop, kept)))
    loop.say(`${kept.branch} is in use, so it is behind the work, which is at ${commit.slice(0, 12)}.`);
  return kept;
}

/** For an item that was cut off. The next tick or spar takes its own up again, from its order or its commit. */
export async function putBack(loop: Loop, item: Item, cause = 'its process was killed'): Promise<Item> {
  await clearScratch(loop, item.id);
  await forgetWorktree(loop, item.id);
  const move = (changes: Partial<Item>) => saveItem(shelfOf(loop), item, changes);
  if (item.state === 'shipping') {
    return move({
      state: 'waiting',
      reason: 'It passed, but shipping was cut off. See whether it went out before you approve it again',
    });
  }
  await publish(uninterrupted(loop), item).catch((error) => loop.say(messageOf(error)));
  if (!item.by) return move({ state: 'pending', reason: `It was cut off: ${cause}` });
  if (item.test)
    return move({
      state: 'waiting',
      cutOff: true,
      reason: `It waits for \`tiergate spar\` to finish it, as it was cut off: ${cause}`,
    });
  return move({ state: item.commit ? 'waiting' : 'dropped', reason: `${item.by} was cut off: ${cause}` });
}

/** The first failure is tried again, from the start unless its commit has yet to be judged. The second wakes a person. */
export async function fail(loop: Loop, item: Item, failing: Failing, { judged }: { judged: boolean }): Promise<Item> {
  const failures = [...item.failures, { ...failing, at: Date.now() }];
  const move = (changes: Partial<Item>) => saveItem(shelfOf(loop), item, { failures, ...changes });
  const reason = oneLine(failing.reason, 1000);
  const twice = failures.length - (item.forgiven ?? 0) >= MOST_FAILURES;
  if (!twice && item.cutOff) return move({});
  if (!twice && !item.by) {
    const again = { state: 'pending', reason: `Failed once: ${reason}` } as const;
    if (item.commit && !judged) return move(again);
    // A branch that a person has taken up is kept, and then so is its item.
    const isDropped = await dropBranch(loop, item);
    if (isDropped) return move({ ...again, ...NO_WORK });
  }
  const waiting = await move({
    state: 'waiting',
    cutOff: undefined,
    reason: `Failed${twice ? ' twice' : ''}: ${reason}`,
  });
  if (twice) await wake(loop, 'failures', `Item ${item.id} (${oneLine(item.text, 100)}) failed twice: ${reason}`);
  return waiting;
}

export async function askForSecret(loop: Loop, item: Item, what: string): Promise<Item> {
  const reason = `It needs a secret: ${oneLine(what, 300)}`;
  const waiting = await saveItem(shelfOf(loop), item, { state: 'waiting', reason });
  await wake(loop, 'secret', `Item ${item.id} (${oneLine(item.text, 100)}) waits. ${reason}`);
  return waiting;
}

function shipHolds({ settings, services }: Loop): string[] {
  // With no sandbox, the work's code has run as the user already.
  const program = services.config.loop.sandbox && settings.ship && findCodeRunner(settings.ship);
  return program ? [`\`${program}\` in \`ship\` may run the work's code as you, outside the sandbox`] : [];
}

/** Counts the run for the skill, and then ships, queues or fails the item. A run never vouches for itself. */
export async function conclude(loop: Loop, item: Item, skill: string, judgment: Judgment): Promise<Item> {
  const { before, after: trust } = await countRun(loop, skill, 'passed' in judgment, `${item.id}/${item.tries}`);
  const { level } = before;
  if ('failed' in judgment) return fail(loop, item, judgment.failed, { judged: true });

  const { passed } = judgment;
  const holds = [...(item.harm ?? []), ...(item.holds ?? []), ...judgment.holds, ...shipHolds(loop)];
  if (level === 'auto' && holds.length === 0) {
    const after = await ship(loop, await saveItem(shelfOf(loop), item, { state: 'shipping', passed }));
    if (after.state === 'shipped') return after;
    throw new UsageError(
      `Item ${item.id} is not shipped. ${after.reason}\nMend that, and run \`tiergate queue approve ${item.id}\`.`,
    );
  }
  const below = trust.level === 'auto' ? `the skill ${skill} has only now reached auto` : describeTrust(trust);
  const why = [...(holds.length > 0 ? [inBrief(holds)] : []), ...(level === 'auto' ? [] : [below])].join('; ');
  const reason = `${trust.level === 'watch' ? 'A draft that passed' : 'It passed'}, and waits because ${why}`;
  return saveItem(shelfOf(loop), item, { state: 'waiting', passed, holds, reason });
}
