// Brings one file from what was done earlier to what is wanted now. To uninstall is to want nothing.
import { isDeepStrictEqual } from 'node:util';
import { type DesiredFile, type DesiredSettings, type SettingEntry, SIGNATURE } from '../agents/shared/install.ts';
import { UsageError } from '../lib/errors.ts';
import type { DiskEntry, FileTransaction } from '../lib/file-transaction.ts';
import { digest } from '../lib/hash.ts';
import { type AppliedEntry, merge, unmerge } from './merge.ts';
import type { InstalledFile, InstalledSettings } from './record.ts';

export interface FileChange {
  path: string;
  action: 'create' | 'update' | 'remove';
  /** A replaced value is never shown: it may be private. */
  settings?: { action: 'add' | 'replace' | 'remove' | 'restore'; key: string; value?: unknown }[];
}

export interface InstallStep<Done> {
  done?: Done;
  change?: FileChange;
  notes: string[];
}

const formatKey = ({ at }: SettingEntry) => at.join('.');
const digestFile = (item?: DiskEntry) => (item && 'bytes' in item ? digest(item.bytes.toString()) : undefined);

function subtractEntries(entries: AppliedEntry[], others: AppliedEntry[]): AppliedEntry[] {
  const same = (a: SettingEntry, b: SettingEntry) => isDeepStrictEqual([a.at, a.value], [b.at, b.value]);
  return entries.filter((entry) => !others.some((other) => same(entry, other)));
}

export function stageSettings(
  draft: FileTransaction,
  want: DesiredSettings,
  earlier?: InstalledSettings,
): InstallStep<InstalledSettings> {
  const { path, format } = want;
  const before = draft.text(path);
  const source = { path, format, text: before ?? '' };
  const { text: theirs, taken } = earlier ? unmerge(source, earlier) : { text: source.text, taken: [] };
  const made = before === undefined || (earlier?.made === true && /^\s*(?:\{\s*\}\s*)?$/.test(theirs));
  const { text, yielded, ...merged } = merge({ path, format, text: made ? '' : theirs }, want.entries);
  const notes = yielded.map((entry) => `Kept your own ${formatKey(entry)} in ${path}.`);
  const [removed, added] = [subtractEntries(taken, merged.placed), subtractEntries(merged.placed, taken)];
  // Putting the same entries in again would move them behind the user's later ones, and undo any adjustment.
  if (removed.length + added.length === 0) return { done: taken.length > 0 ? earlier : undefined, notes };

  const gone = made && merged.placed.length === 0;
  if (gone) draft.put(path, undefined);
  else draft.write(path, text, 0o600);
  const settings: FileChange['settings'] = [
    ...removed.map((entry) => ({ action: 'replaced' in entry ? 'restore' : 'remove', key: formatKey(entry) }) as const),
    ...added.map(
      (entry) =>
        ({ action: 'replaced' in entry ? 'replace' : 'add', key: formatKey(entry), value: entry.value }) as const,
    ),
  ];
  return {
    done: merged.placed.length > 0 ? { path, format, made, ...merged } : undefined,
    change: { path, action: gone ? 'remove' : before === undefined ? 'create' : 'update', settings },
    notes,
  };
}

/** `earlier` may be another host's, when the two share a folder through a link. */
export function stageFile(
  draft: FileTransaction,
  want: DesiredFile,
  earlier?: InstalledFile,
): InstallStep<InstalledFile> {
  const { path, text, aside } = want;
  const there = draft.get(path);
  const done = { path, digest: digest(text), aside: earlier?.aside };
  if (digestFile(there) === done.digest) return { done: earlier && done, notes: [] };

  const notes: string[] = [];
  if (there && (!earlier || digestFile(there) !== earlier.digest)) {
    const isEditedCopy = 'bytes' in there && there.bytes.includes(SIGNATURE);
    if (!aside || isEditedCopy)
      return { done: earlier, notes: [`Kept your own ${path}. Delete it to get tiergate's.`] };
    const kept = draft.get(aside);
    // A hook manager that writes its hook again leaves a second copy of the one that was set aside.
    if (kept && !isDeepStrictEqual(kept, there)) {
      throw new UsageError(`${path} is not tiergate's, and ${aside} is taken. Keep one of the two and run again.`);
    }
    draft.put(aside, there);
    draft.put(path, undefined);
    done.aside = aside;
    notes.push(`Your own ${path} moves to ${aside}, and still runs.`);
  }
  draft.write(path, text, want.executable ? 0o755 : 0o644);
  return { done, change: { path, action: there ? 'update' : 'create' }, notes };
}

export function stageFileRemoval(
  draft: FileTransaction,
  { path, digest: ours, aside }: InstalledFile,
): InstallStep<never> {
  const there = draft.get(path);
  const theirs = aside === undefined ? undefined : draft.get(aside);
  if (there && digestFile(there) !== ours) {
    const earlier = theirs ? ` Your earlier one is ${aside}.` : '';
    return { notes: [`Left ${path}, which has changed since it was installed.${earlier}`] };
  }
  draft.put(path, theirs);
  if (aside) draft.put(aside, undefined);
  if (theirs) return { change: { path, action: 'update' }, notes: [`Your own ${path} moves back.`] };
  return { change: there && { path, action: 'remove' }, notes: [] };
}
