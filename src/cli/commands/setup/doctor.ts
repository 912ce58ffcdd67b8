import type { Config } from '../../../core/config.ts';
import { formatUsd } from '../../../core/money.ts';
import { type DoctorFinding, type DoctorStatus, notChecked } from '../../../doctor/finding.ts';
import { runFreeChecks } from '../../../doctor/free-checks.ts';
import type { LiveReport } from '../../../doctor/live.ts';
import { createLogger } from '../../logger.ts';
import { printMessage, printReport, type ReportOptions, toBold, toPrintable } from '../../output.ts';

const STATUS_LABELS: Record<DoctorStatus, string> = {
  pass: 'pass',
  warn: 'warn',
  fail: 'fail',
  'not-checked': 'not checked',
};
const STATUS_WIDTH = STATUS_LABELS['not-checked'].length;
const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
const NOT_LIVE: LiveReport = {
  findings: [{ check: 'live', ...notChecked('No paid call was made.', '`tiergate doctor --live` makes a few.') }],
};

function formatFindings(findings: DoctorFinding[], spend: LiveReport['spend']): string[] {
  const width = Math.max(...findings.map(({ check }) => check.length));
  const indent = ' '.repeat(STATUS_WIDTH + width + 4);
  const lines = findings.flatMap(({ check, status, detail, fix }) => {
    const [first, ...more] = [...detail.split('\n'), ...(fix ? [`→ ${fix}`] : [])].map(toPrintable);
    const line = `${STATUS_LABELS[status].padEnd(STATUS_WIDTH)}  ${toPrintable(check).padEnd(width)}  ${first}`;
    return [status === 'fail' ? toBold(line) : line, ...more.map((text) => indent + text)];
  });
  const counts = Object.entries(STATUS_LABELS).map(
    ([status, word]) => `${findings.filter((finding) => finding.status === status).length} ${word}`,
  );
  const cost = spend ? ` The live calls cost ${formatUsd(spend.costUsd)}.` : '';
  return [...lines, '', `${counts.join(', ')}.${cost}`];
}

/** An interruption ends the call under way, whose cost is then settled. */
async function runLiveChecks(config: Config | undefined, earlier: DoctorFinding[]): Promise<LiveReport> {
  const { checkLive } = await import('../../../doctor/live.ts');
  const stopping = new AbortController();
  for (const signal of SIGNALS) process.once(signal, () => stopping.abort());
  return checkLive(config, earlier, (loaded) => ({
    log: createLogger({ ...loaded, logLevel: loaded.logLevel === 'info' ? 'warn' : loaded.logLevel }),
    signal: stopping.signal,
    say: printMessage,
  }));
}

export async function runDoctor(options: ReportOptions & { live?: boolean }): Promise<number> {
  const { findings, config } = await runFreeChecks(process.env, process.cwd(), options.config);
  const live = options.live ? await runLiveChecks(config, findings) : NOT_LIVE;
  const checks = [...findings, ...live.findings];
  const ok = checks.every(({ status }) => status !== 'fail');
  printReport('doctor', { ok, checks, live: live.spend ?? null }, options, () => formatFindings(checks, live.spend));
  return ok ? 0 : 1;
}
