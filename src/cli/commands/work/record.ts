// The commands that change the work state: card, mutation, evidence and state.

import { EVIDENCE_KINDS, PHASES } from '../../../core/work.ts';
import { describeCommand, loadRunners } from '../../../evidence/shell/read.ts';
import { failures, listObstacles, unreadTest } from '../../../evidence/state.ts';
import { buildStatus } from '../../../evidence/status.ts';
import { formatVerdict } from '../../../evidence/status-words.ts';
import { UsageError } from '../../../lib/errors.ts';
import { parseChoice } from '../../arguments.ts';
import { type WorkspaceCommandContext, type WorkspaceOptions, withWorkspaceContext } from '../../context/workspace.ts';
import { printMessage, printReport, toPrintable } from '../../output.ts';

const MAX_TEXT = 500;

function requireText(words: string[], what: string): string {
  const joined = words.join(' ').trim();
  if (!joined) throw new UsageError(`${what} is empty. Give it in a few words.`);
  if (joined.length > MAX_TEXT) throw new UsageError(`${what} is longer than ${MAX_TEXT} characters. Shorten it.`);
  return joined;
}

async function printConfirmation(
  command: string,
  context: WorkspaceCommandContext,
  options: WorkspaceOptions,
  said: string,
): Promise<void> {
  const status = buildStatus(context.workspace, await context.current(), Date.now());
  printReport(command, status, options, () => [toPrintable(`${said} Now: ${status.phase}, ${formatVerdict(status)}.`)]);
}

export function setCard(words: string[], options: WorkspaceOptions & { clear?: boolean }): Promise<void> {
  if (options.clear && words.length > 0) throw new UsageError('Give the text of a card, or --clear, but not both.');
  const next = options.clear ? null : requireText(words, 'The card');
  return withWorkspaceContext(options, async (context) => {
    await context.record({ type: 'card', text: next });
    await printConfirmation('card', context, options, next ? 'The card is set.' : 'The card is cleared.');
  });
}

export function recordMutation(words: string[], options: WorkspaceOptions): Promise<void> {
  const note = words.join('').trim() ? requireText(words, 'The note') : undefined;
  return withWorkspaceContext(options, async (context) => {
    const { mutationGeneration } = await context.record({ type: 'mutation', files: [], note });
    await printConfirmation('mutation', context, options, `Edit ${mutationGeneration} is on record.`);
  });
}

export function recordClaim(
  result: 'pass' | 'fail',
  [kindName = '', source = '', ...words]: string[],
  options: WorkspaceOptions,
): Promise<void> {
  const kind = parseChoice(kindName, EVIDENCE_KINDS, 'a kind of evidence');
  const [given, detail] = [requireText([source], 'The source'), requireText(words, 'The detail')];
  return withWorkspaceContext(options, async (context) => {
    // A source that is a check's command is the same check as when an agent runs it.
    const known = describeCommand(await loadRunners(context.config.evidence.runners), given, context.site);
    const check = known.kind ? known : { name: given };
    await context.current();
    await context.record({ type: 'evidence', ...check, kind, result, detail, claim: true });
    await printConfirmation('evidence', context, options, `The ${result} of ${check.name} is on record.`);
  });
}

export function dismissFailure(name: string, words: string[], options: WorkspaceOptions): Promise<number> {
  const reason = requireText(words, 'The reason');
  return withWorkspaceContext(options, async (context) => {
    const recorded = await context.recorded();
    const failing = [...failures(recorded), unreadTest(recorded)].flatMap((check) => check?.name ?? []);
    if (!failing.includes(name)) {
      const others = failing.length > 0 ? `These are: ${failing.map((one) => `"${one}"`).join(', ')}.` : 'No check is.';
      printMessage(`"${name}" is not failing here. ${others}`);
      return 1;
    }
    await context.record({ type: 'dismiss', name, reason });
    await printConfirmation('evidence', context, options, `The failure of ${name} is dismissed.`);
    return 0;
  });
}

export function setPhase(phaseName: string, options: WorkspaceOptions & { substantial?: boolean }): Promise<number> {
  const phase = parseChoice(phaseName, PHASES, 'a phase');
  const { substantial = false } = options;
  return withWorkspaceContext(options, async (context) => {
    const missing = async () => {
      const { state: current } = await context.current();
      const judged = { ...current, substantial: current.substantial || substantial };
      return phase === 'complete' ? listObstacles(judged, Date.now()) : [];
    };
    // The reducer judges again under the store's lock, in case an edit has just come in.
    if (
      (await missing()).length === 0 &&
      (await context.record({ type: 'phase', phase, substantial })).phase === phase
    ) {
      await printConfirmation('state', context, options, 'The phase is set.');
      return 0;
    }
    printMessage(`The work cannot be completed: ${(await missing()).join('; ')}.`);
    return 1;
  });
}
