import { EVIDENCE_KINDS } from '../../../core/work.ts';
import { runCheck } from '../../../evidence/run-check.ts';
import { loadRunners } from '../../../evidence/shell/read.ts';
import { buildStatus } from '../../../evidence/status.ts';
import { formatVerdict } from '../../../evidence/status-words.ts';
import { getErrorMessage, UsageError } from '../../../lib/errors.ts';
import { parseChoice } from '../../arguments.ts';
import { type WorkspaceOptions, withWorkspaceContext } from '../../context/workspace.ts';
import { printMessage, printReport } from '../../output.ts';

/** The exit code that a shell gives for a command that it cannot start. */
const NOT_STARTED = 127;

/** `evidence run`. With --json the check's own output goes to standard error, so that standard output is the report. */
export function runEvidence(command: string[], options: WorkspaceOptions & { kind?: string }): Promise<number> {
  if (!command[0]) throw new UsageError('There is no command to run. Try: tiergate evidence run -- npm test');
  const kind = options.kind === undefined ? undefined : parseChoice(options.kind, EVIDENCE_KINDS, 'a kind of evidence');
  const json = options.json || options.jsonV1;

  return withWorkspaceContext(options, async (context) => {
    const runners = await loadRunners(context.config.evidence.runners);
    const streams = { stdout: json ? process.stderr : process.stdout, stderr: process.stderr };
    // Records the working tree before the check runs, so that the check's own changes can be told apart.
    await context.current();
    const ran = await runCheck(runners, { command, kind, site: context.site, ...streams }).catch((error: unknown) => {
      printMessage(
        `Cannot run ${command[0]} (${getErrorMessage(error)}). Nothing was recorded. Give the program and its arguments as separate words.`,
      );
    });
    if (!ran) return NOT_STARTED;
    await context.record(ran.change);
    const status = buildStatus(context.workspace, await context.current(), Date.now());
    if (json) printReport('evidence', status, options, () => []);
    else
      printMessage(`${ran.change.name}: ${ran.change.result} (${ran.change.detail}). Now: ${formatVerdict(status)}.`);
    return ran.code;
  });
}
