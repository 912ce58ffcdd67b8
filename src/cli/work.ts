// The commands that change the work state: card, mutation, evidence and state.
import { UsageError } from '../core/errors.ts';
import { EVIDENCE_KINDS, PHASES } from '../core/work.ts';
import { describeCommand, loadRunners } from '../evidence/shell/read.ts';
import { failures, obstacles, unreadTest } from '../evidence/state.ts';
import { statusOf } from '../evidence/status.ts';
import { verdictOf } from '../evidence/status-words.ts';
import { printable, report } from './output.ts';
import { inWorkplace, type WorkOptions, type Workplace } from './workplace.ts';

const MAX_TEXT = 500;

export function choice<T extends string>(given: string, allowed: readonly T[], what: string): T {
  const found = allowed.find((name) => name === given.trim().toLowerCase());
  if (!found) throw new UsageError(`"${given.slice(0, 40)}" is not ${what}. Use one of: ${allowed.join(', ')}.`);
  return found;
}

function text(words: string[], what: string): string {
  const joined = words.join(' ').trim();
  if (!joined) throw new UsageError(`${what} is empty. Give it in a few words.`);
  if (joined.length > MAX_TEXT) throw new UsageError(`${what} is longer than ${MAX_TEXT} characters. Shorten it.`);
  return joined;
}

async function confirm(command: string, place: Workplace, options: WorkOptions, said: string): Promise<void> {
  const status = statusOf(place.workspace, await place.current(), Date.now());
  report(command, status, options, () => [printable(`${said} Now: ${status.phase}, ${verdictOf(status)}.`)]);
}

export function card(words: string[], options: WorkOptions & { clear?: boolean }): Promise<void> {
  if (options.clear && words.length > 0) throw new UsageError('Give the text of a card, or --clear, but not both.');
  const next = options.clear ? null : text(words, 'The card');
  return inWorkplace(options, async (place) => {
    await place.record({ type: 'card', text: next });
    await confirm('card', place, options, next ? 'The card is set.' : 'The card is cleared.');
  });
}

export function mutation(words: string[], options: WorkOptions): Promise<void> {
  const note = words.join('').trim() ? text(words, 'The note') : undefined;
  return inWorkplace(options, async (place) => {
    const { mutationGeneration } = await place.record({ type: 'mutation', files: [], note });
    await confirm('mutation', place, options, `Edit ${mutationGeneration} is on record.`);
  });
}

export function claim(
  result: 'pass' | 'fail',
  [kindName = '', source = '', ...words]: string[],
  options: WorkOptions,
): Promise<void> {
  const kind = choice(kindName, EVIDENCE_KINDS, 'a kind of evidence');
  const [given, detail] = [text([source], 'The source'), text(words, 'The detail')];
  return inWorkplace(options, async (place) => {
    // A source that is a check's command is the same check as when an agent runs it.
    const known = describeCommand(await loadRunners(place.config.evidence.runners), given, place.site);
    const check = known.kind ? known : { name: given };
    await place.current();
    await place.record({ type: 'evidence', ...check, kind, result, detail, claim: true });
    await confirm('evidence', place, options, `The ${result} of ${check.name} is on record.`);
  });
}

export function dismiss(name: string, words: string[], options: WorkOptions): Promise<number> {
  const reason = text(words, 'The reason');
  return inWorkplace(options, async (place) => {
    const recorded = await place.recorded();
    const failing = [...failures(recorded), unreadTest(recorded)].flatMap((check) => check?.name ?? []);
    if (!failing.includes(name)) {
      const others = failing.length > 0 ? `These are: ${failing.map((one) => `"${one}"`).join(', ')}.` : 'No check is.';
      process.stderr.write(`tiergate: ${printable(`"${name}" is not failing here. ${others}`)}\n`);
      return 1;
    }
    await place.record({ type: 'dismiss', name, reason });
    await confirm('evidence', place, options, `The failure of ${name} is set aside.`);
    return 0;
  });
}

export function state(phaseName: string, options: WorkOptions & { substantial?: boolean }): Promise<number> {
  const phase = choice(phaseName, PHASES, 'a phase');
  const { substantial = false } = options;
  return inWorkplace(options, async (place) => {
    const missing = async () => {
      const { state: current } = await place.current();
      const judged = { ...current, substantial: current.substantial || substantial };
      return phase === 'complete' ? obstacles(judged, Date.now()) : [];
    };
    // The reducer judges again under the store's lock, in case an edit has just come in.
    if ((await missing()).length === 0 && (await place.record({ type: 'phase', phase, substantial })).phase === phase) {
      await confirm('state', place, options, 'The phase is set.');
      return 0;
    }
    process.stderr.write(`tiergate: ${printable(`The work cannot be completed: ${(await missing()).join('; ')}.`)}\n`);
    return 1;
  });
}
