// How far each skill is trusted in a workspace. Only runs and passes are stored, and the level is computed from them.

import type { LoopContext } from '../context.ts';
import { openJournal, registerWorkspace, toWorkspaceStore, type WorkspaceStore } from './journals.ts';

export const SKILL_NAME = /^[a-z0-9][a-z0-9_-]{0,63}$/;

export const TRUST_LEVELS = ['watch', 'queue', 'auto'] as const;

export interface SkillTrust {
  skill: string;
  runs: number;
  passes: number;
  level: (typeof TRUST_LEVELS)[number];
}

/**
 * `lastWork` identifies the last run, so that a tick which is interrupted after counting it does not count it twice.
 */
type TrustRecord = Omit<SkillTrust, 'level'> & { lastWork?: string };

const openTrustJournal = (workspaceStore: WorkspaceStore) => openJournal<TrustRecord>(workspaceStore, 'loop-trust');

function withLevel({ skill, runs, passes }: TrustRecord): SkillTrust {
  const reaches = (minRuns: number, percent: number) => runs >= minRuns && passes * 100 >= runs * percent;
  return { skill, runs, passes, level: reaches(20, 95) ? 'auto' : reaches(10, 90) ? 'queue' : 'watch' };
}

export async function listTrust(workspaceStore: WorkspaceStore): Promise<SkillTrust[]> {
  const entries = await openTrustJournal(workspaceStore).entries({});
  return entries.map(({ value }) => withLevel(value)).sort((a, b) => a.skill.localeCompare(b.skill, 'en'));
}

export async function loadTrust(workspaceStore: WorkspaceStore, skill: string): Promise<SkillTrust> {
  const [entry] = await openTrustJournal(workspaceStore).entries({ run: skill });
  return withLevel(entry?.value ?? { skill, runs: 0, passes: 0 });
}

export function describeTrust({ skill, runs, passes, level }: SkillTrust): string {
  return `the skill ${skill} is at ${level} (${passes} of ${runs} ${runs === 1 ? 'run' : 'runs'} passed)`;
}

/** Adds a run, and returns the trust as it was before and is after. */
export async function addTrustRun(loop: LoopContext, skill: string, passed: boolean, work?: string) {
  const workspaceStore = toWorkspaceStore(loop);
  const journal = openTrustJournal(workspaceStore);
  await registerWorkspace(workspaceStore);
  let before: TrustRecord = { skill, runs: 0, passes: 0 };
  const { value } = await journal.admit([{ run: skill }], ([found]) => {
    before = found?.[0]?.value ?? before;
    const after = { skill, runs: before.runs + 1, passes: before.passes + Number(passed), lastWork: work };
    return journal.entry(skill, work && work === before.lastWork ? before : after);
  });
  return { before: withLevel(before), after: withLevel(value) };
}
