// `redteam scan`: runs the scanners or reads their reports, compares with the baseline, and records the evidence.
import { resolve } from 'node:path';
import { inspectWork } from '../../evidence/inspect.ts';
import { recordWork } from '../../evidence/journal.ts';
import { UsageError } from '../../lib/errors.ts';
import { scrubCommandLine } from '../../lib/secrets/commands.ts';
import { createOutputScrubber, type LoopContext } from '../context.ts';
import { withCheckoutCopy } from '../git/checkout-copy.ts';
import { requireSandbox } from '../sandbox/sandbox.ts';
import { clearAbandoned } from '../sandbox/scratch.ts';
import { type ClassifiedFinding, classifyFindings, readBaseline, updateBaseline } from '../security/baseline.ts';
import { mergeScans, readReport, type ScanFindings } from '../security/findings.ts';
import { runScanners, selectScanners } from '../security/scanners.ts';
import { requireListening, type ScanTarget } from '../security/target.ts';

const OWNER_PREFIX = 'scan_';

export interface ScanRequest {
  /** The name of its evidence. */
  check: string;
  failOnCvss: number;
  sarif?: string[];
  target?: ScanTarget;
  baseline?: string;
  updateBaseline?: boolean;
}

export interface ScanResult {
  outcome: 'pass' | 'fail';
  summary: string;
  tools: string[];
  /** The scanners that did not run, since they need a target. */
  skipped: string[];
  baseline: string;
  findings: (ClassifiedFinding & { fails: boolean })[];
}

/** Checks what can be checked before anything runs, and returns the scan itself. */
async function prepareScan(loop: LoopContext, { sarif, target }: ScanRequest) {
  if (sarif) {
    const read = (file: string) =>
      readReport(resolve(loop.directory, file), file, loop.root, createOutputScrubber(loop));
    return { skipped: [], run: async () => mergeScans(sarif.map(read)) };
  }
  const selected = selectScanners(loop, target);
  if (target) await requireListening(target);
  await requireSandbox(loop.services.config, loop.signal);
  await clearAbandoned(loop, OWNER_PREFIX);
  const owner = `${OWNER_PREFIX}${process.pid}_`;
  return {
    skipped: loop.settings.scanners.filter((command) => !selected.includes(command)).map(scrubCommandLine),
    run: () => withCheckoutCopy(loop, owner, '.', (sandbox) => runScanners(loop, owner, sandbox, target)),
  };
}

function summarizeScan(findings: ScanResult['findings'], failOnCvss: number): string {
  const count = (status: ClassifiedFinding['status']) => findings.filter((each) => each.status === status).length;
  const failing = findings.filter(({ fails }) => fails).length;
  return `${failing} new at or above CVSS ${failOnCvss}, ${count('new') - failing} new below it, ${count('baseline')} in the baseline, ${count('suppressed')} suppressed`;
}

export async function scan(loop: LoopContext, request: ScanRequest): Promise<ScanResult> {
  const { check: name, failOnCvss, sarif } = request;
  const { store, runners, clock } = loop.services;
  const { workspace } = loop;
  const stored = readBaseline(loop, request.baseline, request.updateBaseline);
  const { skipped, run } = await prepareScan(loop, request);

  // Records the working tree first, so that an edit during the scan is not taken as scanned.
  await inspectWork({ store, runners, workspace });
  const startedAt = clock.now();
  // Nobody saw a report's scan run, or on which files, so it is a claim.
  const evidence = {
    type: 'evidence',
    kind: 'security',
    name,
    claim: sarif && true,
    startedAt,
    ranFrom: startedAt,
  } as const;
  const record = (result: ScanResult['outcome'], detail: string) =>
    recordWork(store, workspace, [{ ...evidence, result, detail, at: clock.now() }]);

  const found: ScanFindings = await run().catch(async (error: unknown) => {
    if (error instanceof UsageError) await record('fail', 'the scan did not finish');
    throw error;
  });
  const baseline = request.updateBaseline ? updateBaseline(stored, found) : stored;
  const findings = classifyFindings(found.findings, baseline).map((finding) => ({
    ...finding,
    fails: finding.status === 'new' && finding.cvss >= failOnCvss,
  }));
  const outcome = findings.some(({ fails }) => fails) ? 'fail' : 'pass';
  const summary = summarizeScan(findings, failOnCvss);
  await record(outcome, summary);
  return { outcome, summary, tools: found.tools, skipped, baseline: baseline.file, findings };
}
