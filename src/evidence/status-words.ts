// A status in words. The dashboard's page uses these too, so this file imports only types.
import type { CheckStatus, WorkStatus } from './status.ts';

export function formatCount(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** Rounded down, so that only the whole is 100%. */
export function formatPercent(share: number): string {
  return `${Math.floor(share * 100 + 1e-9)}%`;
}

export function formatAge(instant: string, now: number): string {
  const minutes = Math.floor((now - Date.parse(instant)) / 60_000);
  if (minutes < 1) return 'just now';
  if (minutes < 60) return `${minutes} min ago`;
  return `${minutes < 24 * 60 ? formatCount(Math.floor(minutes / 60), 'hour') : formatCount(Math.floor(minutes / 1440), 'day')} ago`;
}

/** Two or three words, for a status bar. */
export function formatVerdict({ verified, coverage, stale, substantial, checks, changedFiles }: WorkStatus): string {
  if (verified) return 'verified';
  if (checks.some(({ blocking }) => blocking)) return 'failing';
  if (coverage === 'partial') return 'partly verified';
  return stale || substantial || changedFiles.length > 0 ? 'not verified' : 'no edits';
}

const VERIFIED: Record<WorkStatus['basis'], string> = {
  tree: 'Verified: tests that cover the changes have passed on these files, and no check is failing',
  traffic:
    "Verified from traffic alone, since the workspace's files cannot be seen: its tests passed after the last edit",
  claim: 'Verified by a claim: someone has recorded a pass, and no check is failing',
};

export function headline(status: WorkStatus): string {
  const { verified, coverage, missing, basis, stale, substantial, changedFiles } = status;
  const failing = status.checks.filter(({ blocking }) => blocking).length;
  if (verified) return VERIFIED[basis];
  if (failing > 0) return `Not verified: ${formatCount(failing, 'check')} failing`;
  if (missing) return `${coverage === 'partial' ? 'Partly' : 'Not'} verified: ${missing}`;
  if (stale) return 'Not verified: no check has passed since the last edit';
  if (coverage === 'full') return 'Not verified: the result of the tests could not be read';
  const hasWork = substantial || changedFiles.length > 0;
  return hasWork ? 'Not verified: no check has passed' : 'Nothing to verify: no edit has been seen here';
}

export function listChanges({ changedFiles, moreChangedFiles }: WorkStatus, limit: number): string {
  const names = changedFiles.slice(0, limit).map(({ path, deleted }) => (deleted ? `${path} (deleted)` : path));
  const more = changedFiles.length - names.length + moreChangedFiles;
  return `${names.join(', ')}${more > 0 ? ` and ${more} more` : ''}`;
}

export function describeResult({ claim, detail }: CheckStatus): string {
  return claim ? `claimed: ${detail}` : detail;
}
