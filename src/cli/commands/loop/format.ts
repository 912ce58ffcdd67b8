// What the loop's commands print for a person.
import { formatUsd } from '../../../core/money.ts';
import type { CompostResult } from '../../../loop/commands/compost.ts';
import type { dryRun } from '../../../loop/commands/dry-run.ts';
import type { WorkItem } from '../../../loop/state/items.ts';
import { toBold, toPrintable } from '../../output.ts';

function formatSection(title: string, lines: string[]): string[] {
  const indented = lines.flatMap((line) => line.split('\n')).map((line) => `  ${toPrintable(line)}`);
  return lines.length > 0 ? [toBold(title), ...indented] : [];
}

export function formatItems(items: WorkItem[]): string[] {
  return items.flatMap(({ id, state, text, reason, branch }) =>
    formatSection(`${id}  ${state}  ${toPrintable(text)}`, [reason || 'Not started', ...(branch ? [branch] : [])]),
  );
}

/** `changes` is git's summary of them. */
export function formatItemDetail(item: WorkItem, changes: string): string[] {
  const { order, passed, failures, holds = [], base, commit } = item;
  const verified = passed?.verifier ? [`${passed.verifier.model}: ${passed.verifier.reason}`] : [];
  return [
    ...formatItems([item]),
    ...formatSection(`Order (skill: ${order?.skill})`, order ? [order.spec] : []),
    ...formatSection('Done when', order?.done_when ?? []),
    ...failures.flatMap(({ reason, detail }) => formatSection('Failed', [reason, ...(detail ? [detail] : [])])),
    ...formatSection('Passed', [...verified, ...(passed?.gate ?? [])]),
    ...formatSection('For you to check', holds),
    ...formatSection(`Changes (git diff ${base?.slice(0, 12)} ${commit?.slice(0, 12)})`, changes ? [changes] : []),
  ];
}

export function formatDryRun({ reads, runs, estimate, obstacles }: Awaited<ReturnType<typeof dryRun>>): string[] {
  const stages = Object.entries(estimate.stageUsd).map(([stage, usd]) => `${stage} ${formatUsd(usd)}`);
  const { ticksWithNews, items } = estimate.assumes;
  const where = runs.sandbox ? 'in the sandbox' : 'with NO SANDBOX (loop.sandbox is false)';
  return [
    'A dry run: no command ran, and no model was called.',
    ...formatSection('New commits', reads.commits.length > 0 ? reads.commits : ['none']),
    ...formatSection('New ledger items', reads.ledger),
    ...formatSection('Left from the last tick', reads.pending),
    ...formatSection(`Would run on a clone of HEAD, ${where}`, [
      ...reads.goals.map(({ name, predicate }) => `goal ${name}: ${predicate}`),
      ...reads.signals.map((line) => `signal: ${line}`),
    ]),
    ...formatSection(`Would run on a clone for each item, ${where}`, [
      ...runs.setup.map((line) => `setup: ${line}`),
      `worker: ${[runs.worker].flat().join(' ')}, on the ${runs.workerTier} tier`,
      ...runs.gate.map((line) => `gate: ${line}`),
    ]),
    ...formatSection('Would pass on these variables', [
      ...runs.env,
      ...runs.signalEnv.map((name) => `${name}, to signals`),
    ]),
    ...formatSection('Would run as you, outside the sandbox', [
      `ship: ${runs.ship ?? 'none, so work stays on its branch'}`,
      ...(runs.notify ? [`notify: ${runs.notify}`] : []),
    ]),
    ...formatSection('Likely cost, an estimate', [
      `each time: ${stages.join(', ')}`,
      `a day of ${ticksWithNews} ticks with new input and ${items} items: ${formatUsd(estimate.likelyDailyUsd)}, capped at ${formatUsd(estimate.dailyUsd)}`,
    ]),
    ...formatSection('A real tick would stop', obstacles),
  ];
}

export function formatCompost({ failures, read, model, proposals }: CompostResult): string[] {
  if (!model) return ['Nothing failed in the last week, so no model was called.'];
  const which =
    read < failures
      ? `the newest ${read} of the week's ${failures} failures`
      : `the week's ${failures === 1 ? 'one failure' : `${failures} failures`}`;
  return [
    ...proposals.flatMap(({ kind, proposal, because }, index) =>
      formatSection(`${index + 1}. A ${kind === 'skill' ? 'skill fix' : kind}`, [proposal, `Because: ${because}`]),
    ),
    `${model} read ${which}${proposals.length > 0 ? '' : ', and proposes nothing'}. Nothing was changed.`,
  ];
}
