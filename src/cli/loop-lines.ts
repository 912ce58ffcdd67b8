// What the loop's commands print for a person.
import { formatUsd } from '../core/money.ts';
import type { Compost } from '../workflows/loop/compost.ts';
import type { dryRun } from '../workflows/loop/dry-run.ts';
import type { Item } from '../workflows/loop/items.ts';
import { bold, printable } from './output.ts';

function section(title: string, lines: string[]): string[] {
  const indented = lines.flatMap((line) => line.split('\n')).map((line) => `  ${printable(line)}`);
  return lines.length > 0 ? [bold(title), ...indented] : [];
}

export function itemLines(items: Item[]): string[] {
  return items.flatMap(({ id, state, text, reason, branch }) =>
    section(`${id}  ${state}  ${printable(text)}`, [reason || 'Not started', ...(branch ? [branch] : [])]),
  );
}

/** `changes` is git's summary of them. */
export function detailLines(item: Item, changes: string): string[] {
  const { order, passed, failures, holds = [], base, commit } = item;
  const verified = passed?.verifier ? [`${passed.verifier.model}: ${passed.verifier.reason}`] : [];
  return [
    ...itemLines([item]),
    ...section(`Order (skill: ${order?.skill})`, order ? [order.spec] : []),
    ...section('Done when', order?.done_when ?? []),
    ...failures.flatMap(({ reason, detail }) => section('Failed', [reason, ...(detail ? [detail] : [])])),
    ...section('Passed', [...verified, ...(passed?.gate ?? [])]),
    ...section('For you to check', holds),
    ...section(`Changes (git diff ${base?.slice(0, 12)} ${commit?.slice(0, 12)})`, changes ? [changes] : []),
  ];
}

export function dryRunLines({ reads, runs, estimate, obstacles }: Awaited<ReturnType<typeof dryRun>>): string[] {
  const stages = Object.entries(estimate.stageUsd).map(([stage, usd]) => `${stage} ${formatUsd(usd)}`);
  const { ticksWithNews, items } = estimate.assumes;
  const where = runs.sandbox ? 'in the sandbox' : 'with NO SANDBOX (loop.sandbox is false)';
  return [
    'A dry run: no command ran, and no model was called.',
    ...section('New commits', reads.commits.length > 0 ? reads.commits : ['none']),
    ...section('New ledger items', reads.ledger),
    ...section('Left from the last tick', reads.pending),
    ...section(`Would run on a clone of HEAD, ${where}`, [
      ...reads.goals.map(({ name, predicate }) => `goal ${name}: ${predicate}`),
      ...reads.signals.map((line) => `signal: ${line}`),
    ]),
    ...section(`Would run on a clone for each item, ${where}`, [
      ...runs.setup.map((line) => `setup: ${line}`),
      `worker: ${[runs.worker].flat().join(' ')}, on the ${runs.workerTier} tier`,
      ...runs.gate.map((line) => `gate: ${line}`),
    ]),
    ...section('Would pass on these variables', [...runs.env, ...runs.signalEnv.map((name) => `${name}, to signals`)]),
    ...section('Would run as you, outside the sandbox', [
      `ship: ${runs.ship ?? 'none, so work stays on its branch'}`,
      ...(runs.notify ? [`notify: ${runs.notify}`] : []),
    ]),
    ...section('Likely cost, an estimate', [
      `each time: ${stages.join(', ')}`,
      `a day of ${ticksWithNews} ticks with news and ${items} items: ${formatUsd(estimate.likelyDailyUsd)}, capped at ${formatUsd(estimate.dailyUsd)}`,
    ]),
    ...section('A real tick would stop', obstacles),
  ];
}

export function compostLines({ failures, read, model, proposals }: Compost): string[] {
  if (!model) return ['Nothing failed in the last week, so no model was called.'];
  const which =
    read < failures
      ? `the newest ${read} of the week's ${failures} failures`
      : `the week's ${failures === 1 ? 'one failure' : `${failures} failures`}`;
  return [
    ...proposals.flatMap(({ kind, proposal, because }, index) =>
      section(`${index + 1}. A ${kind === 'skill' ? 'skill fix' : kind}`, [proposal, `Because: ${because}`]),
    ),
    `${model} read ${which}${proposals.length > 0 ? '' : ', and proposes nothing'}. Nothing was changed.`,
  ];
}
