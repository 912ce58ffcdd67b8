// What is known of the work in one workspace, and the events that change it. Both are stored as JSON.

export const PHASES = [
  'idle',
  'discovering',
  'planned',
  'executing',
  'verifying',
  'recovering',
  'blocked',
  'complete',
] as const;
export type Phase = (typeof PHASES)[number];

export const EVIDENCE_KINDS = [
  'test',
  'build',
  'runtime',
  'review',
  'observation',
  'lint',
  'security',
  'research',
  'receipt',
  'handoff',
] as const;
export type EvidenceKind = (typeof EVIDENCE_KINDS)[number];

export type CheckResult = 'pass' | 'fail' | 'unknown';

/** Which tests a command selects. */
export interface TestSelection {
  /** Where it runs, relative to the workspace. Empty for the root. */
  directory: string;
  /** For a task runner: its program, such as `npm` or `make`, and the task. */
  task?: { program: string; name: string };
  /** Files, folders and patterns. With none, it runs all that it finds. */
  targets: string[];
  /** The packages of a monorepo that it names, and whether it runs all of them. */
  members: string[];
  recursive: boolean;
  /** The value of each option that may leave tests out, or its name if it takes no value. */
  filters: string[];
  /** The runners, by the names of their output formats. */
  formats: string[];
  languages: string[];
  updatesSnapshots: boolean;
}

/** What a run of tests was seen to do. */
export interface TestRun extends TestSelection {
  /** Its output shows that tests ran. */
  shown: boolean;
  /** How many passed or failed, if the output says so for the whole run. */
  count?: number;
  /** Its exit code was hidden and its output was cut, so the result rests on the summary that was left. */
  cut: boolean;
}

/** The result of one check. */
export interface Evidence {
  /** For a command: the command, shortened, with secrets removed. The same check always has the same name. */
  name: string;
  kind: EvidenceKind;
  result: CheckResult;
  /** A few words of ours, such as "exit code 1". Never the check's output. */
  detail: string;
  /** The suites that this runs whole. Its pass cancels the failures of their parts. */
  covers?: string[];
  /** The suites that this runs a part of. */
  partOf?: string[];
  tests?: TestRun;
  /** Someone says so, and nothing was seen to run. */
  claim?: boolean;
}

/** When a check began. Without these, it is taken to have begun just now. */
export interface CheckStart {
  /** No later than its real start. It covers no edit that another actor reported after this. */
  startedAt?: number;
  /** A file that changed after this may have changed while the check ran, unless an earlier edit accounts for it. */
  ranFrom?: number;
  /** Since `ranFrom`, a command that may write files ran before the check, or after it. */
  writesBefore?: boolean;
  writesAfter?: boolean;
}

/** A reviewer's approval of the diff as it stood at one generation. It proves nothing. */
export interface Approval {
  generation: number;
  at: number;
  /** It asked for fixes, which are not reviewed again, so later edits leave it standing. */
  withFixes: boolean;
}

/** How far the passes on the present content cover what has changed. */
export interface Coverage {
  level: 'full' | 'partial' | 'none';
  /** Short of `full`: what is missing, as a clause, and the move that would supply it. */
  missing?: string;
  move?: string;
  /** It rests on a claim. */
  claimed?: boolean;
  /** Short of `full`, but there is no test left to run: the project has none, or only prose has changed. */
  nothingToRun?: boolean;
}

/** The tests that a file declares, by the hashes of their names and bodies, and how many marks in it skip one. */
export interface TestInventory {
  tests: string[];
  skips: number;
}

/** The working tree as it was last read. */
export interface TreeRecord {
  fingerprint: string;
  /** When the reading was asked for, and when it ended. */
  askedAt: number;
  readAt: number;
  /** What the task's changes are measured from, and what a new task's would be. */
  base: string;
  head: string;
  /** A short hash of each file that differs from the base, or null if it was deleted. `more` did not fit. */
  changed: Record<string, string | null>;
  more: number;
  /** Untracked files and folders that checks write, and that are therefore no part of the fingerprint. */
  outputs: string[];
  /**
   * The data files that were written while the last check ran. If the next check writes them too, they count as its
   * output.
   */
  writtenDuringCheck?: string[];
  /** The changed test files as they were while a test was failing. Absent once the work has been covered since. */
  testsAtFailure?: Record<string, TestInventory>;
}

/** The fingerprint of what a check ran on, or else a file that may have changed under it. */
export type CheckContent = { name: string; at: number } & ({ fingerprint: string } | { changedFile: string });

export type WorkChange =
  /** `files` are relative to the workspace, with forward slashes. Empty when they are not known. */
  | { type: 'mutation'; files: string[]; note?: string; inferred?: boolean }
  /** The working tree has been read. `files` differ from the reading before. */
  | { type: 'tree'; tree: TreeRecord; files: string[]; checks: CheckContent[]; coverage?: Coverage }
  /** A check has gone into the background. Its result names the same `run`. */
  | ({ type: 'started'; run: string } & CheckStart)
  | ({ type: 'evidence'; run?: string } & CheckStart & Evidence)
  | { type: 'dismiss'; name: string; reason: string }
  /** A review of the whole diff. One that does not approve takes back an earlier approval. */
  | { type: 'review'; approval?: Approval }
  | { type: 'card'; text: string | null }
  /** A skill has started on the work. */
  | { type: 'route'; skill: string | null; phase?: Phase }
  | { type: 'phase'; phase: Phase; substantial?: boolean }
  /** A guard has denied, blocked or changed something. */
  | { type: 'guard'; guard: string };

export type WorkEvent = WorkChange & {
  /** Milliseconds since the epoch. */
  at: number;
  /** The conversation that did it, and the subagent within that. */
  by?: string;
  subagent?: string;
  /** An event is left out if any of these has been seen in its workspace. */
  keys?: string[];
};

export interface WorkEdit {
  generation: number;
  at: number;
  files: string[];
  note?: string;
  /** The edit was inferred from a command or found on disk, so the fingerprint decides whether anything changed. */
  inferred?: boolean;
  by?: string;
  subagent?: string;
}

export interface RecordedCheck extends Evidence {
  /** The generation at which it started. */
  generation: number;
  at: number;
  by?: string;
  /** Failures in a row, without those of a test that was written to fail. */
  streak: number;
  /** How many of those each followed a new edit in the conversation `by`. */
  failedFixes: number;
  /** Why its failure was set aside. */
  dismissed?: string;
  /** It is a pass of a kind that proves behaviour. */
  proves?: boolean;
  /** The fingerprint of the working tree that it ran on. */
  fingerprint?: string;
  /** Present until the tree has been read: what decides whether the check gets that fingerprint. */
  pending?: Pick<CheckStart, 'writesBefore' | 'writesAfter'> & { from: number; verifiedBefore: number };
  /**
   * The failures that this pass cleared. They return if the pass proves invalid, or the tree returns to the content
   * that failed.
   */
  lifted?: RecordedCheck[];
  /** How many tests ran when it last failed. Set only if fewer have run since. */
  expectedCount?: number;
}

export interface WorkState {
  phase: Phase;
  skill: string | null;
  card: string | null;
  substantial: boolean;
  mutationGeneration: number;
  verifiedGeneration: number;
  /** When the pass that last proved the work ended. */
  proved?: { to: number };
  /** Absent where the working tree has never been read. */
  tree?: TreeRecord;
  /** As judged at one generation. A new result takes it away. */
  coverage?: Coverage & { generation: number };
  /** The newest edits of this task, oldest first. */
  edits: WorkEdit[];
  /** The latest result of each check, oldest first. */
  checks: RecordedCheck[];
  /** Checks in the background, with the generation and the time at which each began. */
  running: ({ run: string; generation: number; at: number } & Pick<CheckStart, 'writesBefore' | 'writesAfter'>)[];
  /** From the latest review in this task. */
  approval?: Approval;
  /** A test has been seen to fail in this task. */
  sawFailingTest: boolean;
  /** How often each guard has acted. */
  guards: Record<string, number>;
}
