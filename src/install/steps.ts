// Stages the change of one file from its installed state to its desired state. Uninstalling is a desired state with
// nothing in it.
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

export interface InstallStep<Installed> {
  /** What to put in the install record for this file. */
  installed?: Installed;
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
  transaction: FileTransaction,
  desired: DesiredSettings,
  earlier?: InstalledSettings,
): InstallStep<InstalledSettings> {
  const { path, format } = desired;
  const before = transaction.text(path);
  const source = { path, format, text: before ?? '' };
  const { text: original, removedEntries } = earlier
    ? unmerge(source, earlier)
    : { text: source.text, removedEntries: [] };
  const made = before === undefined || (earlier?.made === true && /^\s*(?:\{\s*\}\s*)?$/.test(original));
  const { text, skipped, ...merged } = merge({ path, format, text: made ? '' : original }, desired.entries);
  const notes = skipped.map((entry) => `Kept your own ${formatKey(entry)} in ${path}.`);
  const [removed, added] = [
    subtractEntries(removedEntries, merged.placed),
    subtractEntries(merged.placed, removedEntries),
  ];
  // Writing the same entries again would move them after the user's later ones, and undo the user's adjustments.
  if (removed.length + added.length === 0) return { installed: removedEntries.length > 0 ? earlier : undefined, notes };

  const gone = made && merged.placed.length === 0;
  if (gone) transaction.put(path, undefined);
  else transaction.write(path, text, 0o600);
  const settings: FileChange['settings'] = [
    ...removed.map((entry) => ({ action: 'replaced' in entry ? 'restore' : 'remove', key: formatKey(entry) }) as const),
    ...added.map(
      (entry) =>
        ({ action: 'replaced' in entry ? 'replace' : 'add', key: formatKey(entry), value: entry.value }) as const,
    ),
  ];
  return {
    installed: merged.placed.length > 0 ? { path, format, made, ...merged } : undefined,
    change: { path, action: gone ? 'remove' : before === undefined ? 'create' : 'update', settings },
    notes,
  };
}

/** `earlier` may be another agent's, when the two share a folder through a link. */
export function stageFile(
  transaction: FileTransaction,
  desired: DesiredFile,
  earlier?: InstalledFile,
): InstallStep<InstalledFile> {
  const { path, text, aside } = desired;
  const existing = transaction.get(path);
  const installed = { path, digest: digest(text), aside: earlier?.aside };
  if (digestFile(existing) === installed.digest) return { installed: earlier && installed, notes: [] };

  const notes: string[] = [];
  if (existing && (!earlier || digestFile(existing) !== earlier.digest)) {
    const isEditedCopy = 'bytes' in existing && existing.bytes.includes(SIGNATURE);
    if (!aside || isEditedCopy)
      return { installed: earlier, notes: [`Kept your own ${path}. Delete it to get tiergate's.`] };
    const kept = transaction.get(aside);
    // A hook manager that writes its hook again leaves a second copy of the one that was set aside.
    if (kept && !isDeepStrictEqual(kept, existing)) {
      throw new UsageError(
        `${path} is not tiergate's, and ${aside} already exists. Keep one of the two and run again.`,
      );
    }
    transaction.put(aside, existing);
    transaction.put(path, undefined);
    installed.aside = aside;
    notes.push(`Your own ${path} moves to ${aside}, and still runs.`);
  }
  transaction.write(path, text, desired.executable ? 0o755 : 0o644);
  return { installed, change: { path, action: existing ? 'update' : 'create' }, notes };
}

export function stageFileRemoval(
  transaction: FileTransaction,
  { path, digest: ours, aside }: InstalledFile,
): InstallStep<never> {
  const existing = transaction.get(path);
  const original = aside === undefined ? undefined : transaction.get(aside);
  if (existing && digestFile(existing) !== ours) {
    const earlier = original ? ` Your earlier one is ${aside}.` : '';
    return { notes: [`Left ${path}, which has changed since it was installed.${earlier}`] };
  }
  transaction.put(path, original);
  if (aside) transaction.put(aside, undefined);
  if (original) return { change: { path, action: 'update' }, notes: [`Your own ${path} moves back.`] };
  return { change: existing && { path, action: 'remove' }, notes: [] };
}
