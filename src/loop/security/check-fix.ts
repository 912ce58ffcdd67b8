// Decides whether a commit removes a finding, or only keeps the scanner from reporting it.
import { isDeepStrictEqual } from 'node:util';
import { NotShownError } from '../../adviser/context.ts';
import { UsageError } from '../../lib/errors.ts';
import type { LoopContext } from '../context.ts';
import { type CommitChange, type CommitTree, readChanges, readCommitTree } from '../diff-policy/changes.ts';
import { inspectDiff } from '../diff-policy/inspect.ts';
import { subtract } from '../diff-policy/lists.ts';
import { getDiffPolicy } from '../diff-policy/policy.ts';
import { parseSettingsFile, selectValues } from '../diff-policy/settings-files.ts';
import type { PairWork } from '../stages/pair.ts';
import { summarizeReasons } from '../stages/verify.ts';
import type { WorkFailure } from '../state/items.ts';
import { nameFinding, type SecurityFinding } from './findings.ts';
import { scanCommit } from './scanners.ts';

export interface FixCriteria {
  finding: SecurityFinding;
  /** All that the scanners find at the work's base. */
  before: SecurityFinding[];
  /** How many equal findings may stay, because the baseline has them. */
  allowedCopies: number;
  failOnCvss: number;
}

async function changesScannerSettings({ path, before, after }: CommitChange, trees: CommitTree[]): Promise<boolean> {
  const { files, keys } = getDiffPolicy().scanners;
  if (files(path) || files(before?.path ?? path)) return true;
  const ownKeys = keys(before?.path ?? path) ?? keys(path);
  if (!ownKeys) return false;
  const [old, now] = await Promise.all(
    [before, after].map(async (file, side) =>
      selectValues(parseSettingsFile(path, (await trees[side]?.read(file)) ?? '') ?? {}, ownKeys),
    ),
  );
  return !isDeepStrictEqual(old, now);
}

async function findSilencing(loop: LoopContext, { base, commit }: PairWork, flagged: string | null, tests: string[]) {
  const { gate, scanners } = getDiffPolicy();
  const trees = await Promise.all([readCommitTree(loop, base), readCommitTree(loop, commit)]);
  const reasons: string[] = [];
  for (const change of await readChanges(loop, base, commit)) {
    const { path, before, added, removed } = change;
    const fresh = tests.includes(path) ? [] : subtract(added, removed, (line) => line.trim());
    if (fresh.some((line) => scanners.silencers.test(line) || gate.silencers.test(line)))
      reasons.push(`it suppresses findings in ${path}`);
    if (before?.path === flagged && path !== flagged) reasons.push(`it moves ${flagged} to ${path}`);
    if (await changesScannerSettings(change, trees)) reasons.push(`it changes ${path}, which sets what is scanned`);
  }
  // The diff policy protects the scripts and settings files that the gate's commands name, and here the scanners' too.
  const rules = { ...loop.settings, gate: [...loop.settings.gate, ...loop.settings.scanners] };
  return [
    ...(reasons.length > 0 ? [`it silences the scanner: ${summarizeReasons(reasons)}`] : []),
    ...(await inspectDiff(loop, base, commit, rules)).violations,
  ];
}

/** Findings are also counted by rule, since a flaw that is reworded or moved gets another fingerprint. */
function compareScans(
  { finding, allowedCopies, failOnCvss }: FixCriteria,
  before: SecurityFinding[],
  after: SecurityFinding[],
) {
  const toRule = ({ tool, rule }: SecurityFinding) => `${tool}\0${rule}`;
  const toFingerprint = ({ fingerprint }: SecurityFinding) => fingerprint;
  const isFewer = (toKey: typeof toRule) =>
    subtract(before, after, toKey).some((each) => toKey(each) === toKey(finding));
  const copies = after.filter(({ fingerprint }) => fingerprint === finding.fingerprint).length;
  if (copies > allowedCopies || !isFewer(toFingerprint) || !isFewer(toRule))
    return [`the second scan still finds ${finding.rule || 'it'}`];
  const added = subtract(subtract(after, before, toFingerprint), subtract(before, after, toFingerprint), toRule);
  return added.flatMap((each) => (each.cvss >= failOnCvss ? `the second scan finds a new ${nameFinding(each)}` : []));
}

/** A suppressed finding counts as one that is still there. */
export async function checkFix(
  loop: LoopContext,
  work: PairWork,
  criteria: FixCriteria,
): Promise<WorkFailure | undefined> {
  const { finding, before } = criteria;
  // A test of a flaw often looks like one, and the builder may not change it.
  const tests = work.testFiles.filter((path) => path !== finding.path);
  const outsideTests = (findings: SecurityFinding[]) => findings.filter(({ path }) => !tests.includes(path ?? ''));
  try {
    const reasons = await findSilencing(loop, work, finding.path, tests);
    if (reasons.length === 0) {
      const { findings } = await scanCommit(loop, work.id, work.commit);
      reasons.push(...compareScans(criteria, outsideTests(before), outsideTests(findings)));
    }
    return reasons.length > 0 ? { reason: summarizeReasons(reasons) } : undefined;
  } catch (error) {
    if (error instanceof NotShownError) return { reason: error.message };
    if (error instanceof UsageError) return { reason: 'the second scan did not finish', detail: error.message };
    throw error;
  }
}
