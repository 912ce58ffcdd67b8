// Runs the workspace's `scanners` in a sandbox, and tells one that found something from one that failed.
import { lstatSync, mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { LOOP_FILE } from '../../evidence/gate.ts';
import { UsageError } from '../../lib/errors.ts';
import { scrubCommandLine } from '../../lib/secrets/commands.ts';
import { createOutputScrubber, type LoopContext } from '../context.ts';
import { withClone } from '../git/clone.ts';
import { runSandboxed } from '../sandbox/run-command.ts';
import { requireFolder, type Sandbox } from '../sandbox/sandbox.ts';
import { describeExit } from '../sandbox/supervise.ts';
import { runSetup } from '../stages/gate.ts';
import { truncateMiddle } from '../truncate.ts';
import { mergeScans, readReport, type ScanFindings } from './findings.ts';
import { requireListening, type ScanTarget } from './target.ts';

/** The usual exit code of a scanner that has findings. Many use it for their own failures too. */
const FOUND_EXIT_CODE = 1;

export const needsTarget = (command: string) => command.includes('TIERGATE_TARGET');

/** The commands to run: all with a target, and otherwise those that need none. */
export function selectScanners({ settings: { scanners } }: LoopContext, target?: ScanTarget): string[] {
  if (scanners.length === 0) {
    throw new UsageError(`${LOOP_FILE} names no scanner. Add one, as in \`scanners: [npm audit --json]\`.`);
  }
  if (target && !scanners.some(needsTarget)) {
    throw new UsageError(`No scanner in ${LOOP_FILE} uses "$TIERGATE_TARGET", so --target would not be scanned.`);
  }
  const selected = scanners.filter((command) => target || !needsTarget(command));
  if (selected.length > 0) return selected;
  throw new UsageError(
    `Every scanner in ${LOOP_FILE} needs a running server, which \`redteam scan --target URL\` names.`,
  );
}

async function runScanner(loop: LoopContext, owner: string, sandbox: Sandbox, command: string, target?: ScanTarget) {
  const folder = mkdtempSync(join(requireFolder(join(sandbox.scratch, 'tmp')), 'scan-'));
  const [written, printed] = [join(folder, 'report.sarif'), join(folder, 'stdout')];
  // Captured output is cut and scrubbed, so the report goes to a file.
  const exit = await runSandboxed(loop, sandbox, `{ ${command}\n} >"$TIERGATE_STDOUT"`, {
    owner,
    variables: { TIERGATE_SARIF: written, TIERGATE_STDOUT: printed, TIERGATE_TARGET: target?.url },
    ports: target && [target.port],
  });
  try {
    if (exit.code !== 0 && exit.code !== FOUND_EXIT_CODE) throw new UsageError('That is not a result.');
    requireFolder(folder);
    // A link could lead to a file that the sandbox hides.
    const file = [written, printed].find((path) => lstatSync(path, { throwIfNoEntry: false })?.isFile());
    if (!file) throw new UsageError('It left no report.');
    const scan = readReport(file, 'Its report', sandbox.root, createOutputScrubber(loop));
    if (exit.code !== 0 && scan.findings.length === 0)
      throw new UsageError('Its report has no finding to explain that.');
    return scan;
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    const cause = `The scanner \`${scrubCommandLine(command)}\` ${describeExit(exit)}. ${error.message}`;
    const rule = 'A scanner must print SARIF or write it to "$TIERGATE_SARIF", and exit with 0, or 1 for findings.';
    throw new UsageError(`${cause}\n${rule}\n${truncateMiddle(exit.output, 2000)}`.trim());
  }
}

/** Throws a UsageError unless every scanner finishes. */
export async function runScanners(
  loop: LoopContext,
  owner: string,
  sandbox: Sandbox,
  target?: ScanTarget,
): Promise<ScanFindings> {
  const scans: ScanFindings[] = [];
  for (const command of selectScanners(loop, target))
    scans.push(await runScanner(loop, owner, sandbox, command, target));
  if (target) await requireListening(target);
  return mergeScans(scans);
}

export function scanCommit(loop: LoopContext, owner: string, commit: string): Promise<ScanFindings> {
  return withClone(loop, owner, commit, async (clone) => {
    const failure = await runSetup(loop, owner, clone);
    if (failure) throw new UsageError(`No scanner could run: ${failure.reason}.\n${failure.detail}`.trim());
    return runScanners(loop, owner, clone);
  });
}
