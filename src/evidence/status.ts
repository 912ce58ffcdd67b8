import type { Coverage, Phase, RecordedCheck, WorkState } from '../core/work.ts';
import type { InspectedWork } from './inspect.ts';
import {
  currentCoverage,
  currentPhase,
  failureStreak,
  failures,
  isVerified,
  mayFinish,
  ON_DISK,
  unprovenEdits,
} from './state.ts';

export interface CheckStatus
  extends Pick<RecordedCheck, 'name' | 'kind' | 'result' | 'generation' | 'detail' | 'streak' | 'dismissed'> {
  at: string;
  /** A failure that stands in the way of `verified`. */
  blocking: boolean;
  /** Someone says so, and nothing was seen to run. */
  claim: boolean;
}

/** What `status --json` prints. */
export interface WorkStatus {
  workspace: string;
  phase: Phase;
  skill: string | null;
  card: string | null;
  substantial: boolean;
  mutationGeneration: number;
  verifiedGeneration: number;
  failureStreak: number;
  verified: boolean;
  coverage: Coverage['level'];
  /** What keeps the coverage from being full, if there is more to say than that no check has passed. */
  missing: string | null;
  /** What the verdict rests on: the working tree's fingerprint, traffic alone, or a claim. */
  basis: 'tree' | 'traffic' | 'claim';
  /** It is verified, or there is no test left to run. */
  mayFinish: boolean;
  /** The files that differ from where the task began. Without the tree, those that were seen to be edited. */
  changedFiles: { path: string; deleted: boolean }[];
  /** How many more there are than that list holds. */
  moreChangedFiles: number;
  /** Edited, with no proving pass since. */
  stale: boolean;
  /** The newest edits of this task, oldest first. */
  edits: { generation: number; at: string; files: string[]; note?: string }[];
  checks: CheckStatus[];
  guards: Record<string, number>;
}

function listChangedFiles({ tree, edits }: WorkState, sawTree: boolean): WorkStatus['changedFiles'] {
  if (tree && sawTree) return Object.entries(tree.changed).map(([path, hash]) => ({ path, deleted: hash === null }));
  return [...new Set(edits.toReversed().flatMap(({ files }) => files))].map((path) => ({ path, deleted: false }));
}

/** Leaves out the files that were edited and then deleted or put back, which are no part of the work. */
function listEdits({ tree, edits }: WorkState, sawTree: boolean): WorkStatus['edits'] {
  const isUndone = (file: string) => {
    const [first, ...later] = edits.filter(({ files }) => files.includes(file));
    const wasTouchedAgain = first?.note !== ON_DISK && later.length > 0;
    return sawTree && tree?.more === 0 && wasTouchedAgain && !Object.hasOwn(tree.changed, file);
  };
  return edits.map(({ generation, at, files, note }) => ({
    generation,
    at: new Date(at).toISOString(),
    files: files.filter((file) => !isUndone(file)),
    note,
  }));
}

export function buildStatus(workspace: string, { state, sawTree }: InspectedWork, now: number): WorkStatus {
  const { card, substantial, mutationGeneration, verifiedGeneration, guards } = state;
  const phase = currentPhase(state, now);
  const blocking = failures(state);
  const { level, missing, claimed } = currentCoverage(state);
  const iso = (at: number) => new Date(at).toISOString();
  return {
    workspace,
    phase,
    skill: phase === 'recovering' ? 'recover' : state.skill,
    ...{ card, substantial, mutationGeneration, verifiedGeneration },
    failureStreak: failureStreak(state, now),
    verified: isVerified(state),
    coverage: level,
    missing: missing ?? null,
    basis: claimed ? 'claim' : sawTree ? 'tree' : 'traffic',
    mayFinish: mayFinish(state),
    changedFiles: listChangedFiles(state, sawTree),
    moreChangedFiles: sawTree ? (state.tree?.more ?? 0) : 0,
    stale: unprovenEdits(state).length > 0,
    edits: listEdits(state, sawTree),
    checks: state.checks.map((check) => {
      const { name, kind, result, generation, detail, streak, dismissed, at } = check;
      return {
        name,
        kind,
        result,
        generation,
        detail,
        streak,
        dismissed,
        at: iso(at),
        blocking: blocking.includes(check),
        claim: check.claim === true,
      };
    }),
    guards,
  };
}
