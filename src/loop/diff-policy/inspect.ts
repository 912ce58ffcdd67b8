// The diff policy: what unattended work may change, checked on the difference between two commits.
// docs/reference/loop.md gives the rules.
import { NotShownError, type WorkflowContext } from '../../adviser/context.ts';
import { type CommitTree, checkSize, listChangedPaths, readChanges, readCommitTree } from './changes.ts';
import { checkDependencies } from './dependencies.ts';
import { needsReview, type PolicyFinding } from './findings.ts';
import { checkGatePath, checkGateSettings, checkGateUse } from './gate/check.ts';
import { type GateTrace, traceGate } from './gate/trace.ts';
import { createPathMatcher } from './paths.ts';
import { checkOpaqueChange, checkProtectedPaths } from './protected.ts';
import { checkTests } from './test-changes/check.ts';

/** For each kind of finding. A last sentence counts the rest. */
const MAX_SENTENCES = 50;

export interface DiffInspection {
  /** Every changed path, with both names of a renamed file. */
  files: string[];
  /** Added plus removed. It is 0 for work that is too large to inspect. */
  changedLines: number;
  /** Each fails the work. */
  violations: string[];
  /** Each sends the work to a person. */
  reviewReasons: string[];
}

interface DiffRules {
  gate: string[];
  setup: string[];
  protected: string[];
  maxChangedLines: number;
}

function summarizeFindings(findings: PolicyFinding[], kind: PolicyFinding['kind']): string[] {
  const all = [...new Set(findings.filter((finding) => finding.kind === kind).map(({ sentence }) => sentence))];
  const rest = all.length - MAX_SENTENCES;
  return rest > 0 ? [...all.slice(0, MAX_SENTENCES), `there are ${rest} more findings`] : all;
}

export async function inspectDiff(
  context: WorkflowContext,
  base: string,
  commit: string,
  rules: DiffRules,
): Promise<DiffInspection> {
  const files = await listChangedPaths(context, base, commit);
  const findings = [files.flatMap(checkGatePath), checkProtectedPaths(files, rules.protected)];
  let changedLines = 0;
  try {
    const trees: [CommitTree, CommitTree] = await Promise.all([
      readCommitTree(context, base),
      readCommitTree(context, commit),
    ]);
    const commands = [...rules.setup, ...rules.gate];
    const traces: [GateTrace, GateTrace] = [await traceGate(trees[0], commands), await traceGate(trees[1], commands)];
    findings.push(files.flatMap((path) => checkGateUse(path, traces)));

    checkSize(files, trees);
    const changes = await readChanges(context, base, commit);
    changedLines = changes.reduce((sum, { added, removed }) => sum + added.length + removed.length, 0);
    if (changedLines > rules.maxChangedLines) {
      findings.unshift([needsReview(`it changes ${changedLines} lines, and the limit is ${rules.maxChangedLines}`)]);
    }
    for (const change of changes) {
      findings.push(
        checkOpaqueChange(change),
        await checkGateSettings(change, trees),
        await checkDependencies(change, trees),
      );
    }
    findings.push(await checkTests(changes, trees, createPathMatcher(traces[0].targets.map((target) => `/${target}`))));
  } catch (error) {
    if (!(error instanceof NotShownError)) throw error;
    findings.unshift([needsReview(error.message)]);
  }
  const all = findings.flat();
  return {
    files,
    changedLines,
    violations: summarizeFindings(all, 'violation'),
    reviewReasons: summarizeFindings(all, 'needs-review'),
  };
}
