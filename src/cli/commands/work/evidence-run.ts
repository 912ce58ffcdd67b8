import { EVIDENCE_KINDS } from '../../../core/work.ts';
import { runCheck } from '../../../evidence/run-check.ts';
import { loadRunners } from '../../../evidence/shell/read.ts';
import { statusOf } from '../../../evidence/status.ts';
import { verdictOf } from '../../../evidence/status-words.ts';
import { getErrorMessage, UsageError } from '../../../lib/errors.ts';
import { type WorkspaceOptions, withWorkspaceContext } from '../../context/workspace.ts';
import { printReport, toPrintable } from '../../output.ts';
import { parseChoice } from './record.ts';

/** As a shell answers for a command that it cannot start. */
const NOT_STARTED = 127;

/** `evidence run`. With --json the check's own output goes to standard error, so that standard output is the report. */
export function runEvidence(command: string[], options: WorkspaceOptions & { kind?: string }): Promise<number> {
  if (!command[0]) throw new UsageError('There is no command to run. Try: tiergate evidence run -- npm test');
  const kind = options.kind === undefined ? undefined : parseChoice(options.kind, EVIDENCE_KINDS, 'a kind of evidence');
  const json = options.json || options.jsonV1;
  const say = (line: string) => process.stderr.write(`tiergate: ${toPrintable(line)}\n`);

  return withWorkspaceContext(options, async (place) => {
    const runners = await loadRunners(place.config.evidence.runners);
    const streams = { stdout: json ? process.stderr : process.stdout, stderr: process.stderr };
    // The tree as it was before the check shows what the check itself then changes.
    await place.current();
    const ran = await runCheck(runners, { command, kind, site: place.site, ...streams }).catch((error: unknown) => {
      say(
        `Cannot run ${command[0]} (${getErrorMessage(error)}). Nothing was recorded. Give the program and its arguments as separate words.`,
      );
    });
    if (!ran) return NOT_STARTED;
    await place.record(ran.change);
    const status = statusOf(place.workspace, await place.current(), Date.now());
    if (json) printReport('evidence', status, options, () => []);
    else say(`${ran.change.name}: ${ran.change.result} (${ran.change.detail}). Now: ${verdictOf(status)}.`);
    return ran.code;
  });
}
