import { type ScanResult, scan } from '../../../loop/commands/scan.ts';
import { nameFinding } from '../../../loop/security/findings.ts';
import { parseTarget } from '../../../loop/security/target.ts';
import { type FindingTriage, MAX_TRIAGED, triageFindings } from '../../../loop/security/triage.ts';
import { withLoopContext } from '../../context/loop.ts';
import { printReport, toPrintable } from '../../output.ts';
import { parseThreshold, type RedteamOptions } from './options.ts';

const MAX_LISTED = 50;
const SHORT_ID_LENGTH = 8;

interface ScanOptions extends RedteamOptions {
  sarif?: string[];
  target?: string;
  updateBaseline?: boolean;
  triage?: boolean;
}

type TriagedFinding = ScanResult['findings'][number] & { triage?: FindingTriage };

/** A narrower scan is another check, so that its pass does not lift the failure of a wider one. */
function nameCheck({ sarif, target, failOnCvss, baseline }: ScanOptions): string {
  const flags = Object.entries({ sarif: sarif?.join(' '), target, 'fail-on-cvss': failOnCvss, baseline });
  return ['tiergate redteam scan', ...flags.flatMap(([flag, value]) => (value ? `--${flag} ${value}` : []))].join(' ');
}

function formatFinding(finding: TriagedFinding): string[] {
  const { fingerprint, cvss, tool, message, triage } = finding;
  return [
    `${fingerprint.slice(0, SHORT_ID_LENGTH)}  ${cvss.toFixed(1).padStart(4)}  ${nameFinding(finding)} (${tool})`,
    `  ${message}`,
    ...(triage ? [`  ${triage.verdict}: ${[triage.reason, ...triage.evidence].join(' ')}`] : []),
  ];
}

function formatScan(
  { outcome, summary, skipped, baseline }: ScanResult,
  findings: TriagedFinding[],
  options: ScanOptions,
) {
  const fresh = findings.filter(({ status }) => status === 'new');
  return [
    ...fresh.slice(0, MAX_LISTED).flatMap(formatFinding),
    ...(fresh.length > MAX_LISTED ? [`${fresh.length - MAX_LISTED} more are new. --json lists them all.`] : []),
    ...skipped.map((command) => `Not run, since it needs --target: ${command}`),
    ...(options.updateBaseline ? [`Wrote ${baseline}.`] : []),
    `${outcome === 'pass' ? 'Passed' : 'Failed'}: ${summary}.`,
  ].map(toPrintable);
}

export function runScan(options: ScanOptions): Promise<number> {
  const target = options.target === undefined ? undefined : parseTarget(options.target);
  const request = { ...options, check: nameCheck(options), failOnCvss: parseThreshold(options), target };
  return withLoopContext(options, async (loop) => {
    const result = await scan(loop, request);
    const findings: TriagedFinding[] = result.findings;
    const failing = findings.filter(({ fails }) => fails);
    try {
      const verdicts = options.triage ? await triageFindings(loop, failing) : [];
      for (const [index, finding] of failing.entries()) finding.triage = verdicts[index];
      if (options.triage && failing.length > MAX_TRIAGED) loop.say(`Only the ${MAX_TRIAGED} most severe were triaged.`);
    } finally {
      // The findings stand even if the model gives no verdict.
      printReport('redteam scan', result, options, () => formatScan(result, findings, options));
    }
    return result.outcome === 'pass' ? 0 : 1;
  });
}
