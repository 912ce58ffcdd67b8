// The commands that change the work state: card, mutation, evidence and state.

import { EVIDENCE_KINDS, PHASES } from '../../../core/work.ts';
import { describeCommand, loadRunners } from '../../../evidence/shell/read.ts';
import { failures, obstacles, unreadTest } from '../../../evidence/state.ts';
import { statusOf } from '../../../evidence/status.ts';
import { verdictOf } from '../../../evidence/status-words.ts';
import { UsageError } from '../../../lib/errors.ts';
import { type WorkspaceCommandContext, type WorkspaceOptions, withWorkspaceContext } from '../../context/workspace.ts';
import { printReport, toPrintable } from '../../output.ts';

const MAX_TEXT = 500;

export function parseChoice<T extends string>(given: string, allowed: readonly T[], what: string): T {
  const found = allowed.find((name) => name === given.trim().toLowerCase());
  if (!found) throw new UsageError(`"${given.slice(0, 40)}" is not ${what}. Use one of: ${allowed.join(', ')}.`);
  return found;
}

function requireText(words: string[], what: string): string {
  const joined = words.join(' ').trim();
  if (!joined) throw new UsageError(`${what} is empty. Give it in a few words.`);
  if (joined.length > MAX_TEXT) throw new UsageError(`${what} is longer than ${MAX_TEXT} characters. Shorten it.`);
  return joined;
}

async function printConfirmation(
  command: string,
  place: WorkspaceCommandContext,
  options: WorkspaceOptions,
  said: string,
): Promise<void> {
  const status = statusOf(place.workspace, await place.current(), Date.now());
  printReport(command, status, options, () => [toPrintable(`${said} Now: ${status.phase}, ${verdictOf(status)}.`)]);
}

export function setCard(words: string[], options: WorkspaceOptions & { clear?: boolean }): Promise<void> {
  if (options.clear && words.length > 0) throw new UsageError('Give the text of a card, or --clear, but not both.');
  const next = options.clear ? null : requireText(words, 'The card');
  return withWorkspaceContext(options, async (place) => {
    await place.record({ type: 'card', text: next });
    await printConfirmation('card', place, options, next ? 'The card is set.' : 'The card is cleared.');
  });
}

export function recordMutation(words: string[], options: WorkspaceOptions): Promise<void> {
  const note = words.join('').trim() ? requireText(words, 'The note') : undefined;
  return withWorkspaceContext(options, async (place) => {
    const { mutationGeneration } = await place.record({ type: 'mutation', files: [], note });
    await printConfirmation('mutation', place, options, `Edit ${mutationGeneration} is on record.`);
  });
}

export function recordClaim(
  result: 'pass' | 'fail',
  [kindName = '', source = '', ...words]: string[],
  options: WorkspaceOptions,
): Promise<void> {
  const kind = parseChoice(kindName, EVIDENCE_KINDS, 'a kind of evidence');
  const [given, detail] = [requireText([source], 'The source'), requireText(words, 'The detail')];
  return withWorkspaceContext(options, async (place) => {
    // A source that is a check's command is the same check as when an agent runs it.
    const known = describeCommand(await loadRunners(place.config.evidence.runners), given, place.site);
    const check = known.kind ? known : { name: given };
    await place.current();
    await place.record({ type: 'evidence', ...check, kind, result, detail, claim: true });
    await printConfirmation('evidence', place, options, `The ${result} of ${check.name} is on record.`);
  });
}

export function dismissFailure(name: string, words: string[], options: WorkspaceOptions): Promise<number> {
  const reason = requireText(words, 'The reason');
  return withWorkspaceContext(options, async (place) => {
    const recorded = await place.recorded();
    const failing = [...failures(recorded), unreadTest(recorded)].flatMap((check) => check?.name ?? []);
    if (!failing.includes(name)) {
      const others = failing.length > 0 ? `These are: ${failing.map((one) => `"${one}"`).join(', ')}.` : 'No check is.';
      process.stderr.write(`tiergate: ${toPrintable(`"${name}" is not failing here. ${others}`)}\n`);
      return 1;
    }
    await place.record({ type: 'dismiss', name, reason });
    await printConfirmation('evidence', place, options, `The failure of ${name} is set aside.`);
    return 0;
  });
}

export function setPhase(phaseName: string, options: WorkspaceOptions & { substantial?: boolean }): Promise<number> {
  const phase = parseChoice(phaseName, PHASES, 'a phase');
  const { substantial = false } = options;
  return withWorkspaceContext(options, async (place) => {
    const missing = async () => {
      const { state: current } = await place.current();
      const judged = { ...current, substantial: current.substantial || substantial };
      return phase === 'complete' ? obstacles(judged, Date.now()) : [];
    };
    // The reducer judges again under the store's lock, in case an edit has just come in.
    if ((await missing()).length === 0 && (await place.record({ type: 'phase', phase, substantial })).phase === phase) {
      await printConfirmation('state', place, options, 'The phase is set.');
      return 0;
    }
    process.stderr.write(
      `tiergate: ${toPrintable(`The work cannot be completed: ${(await missing()).join('; ')}.`)}\n`,
    );
    return 1;
  });
}
