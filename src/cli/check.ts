import { messageOf, UsageError } from '../core/errors.ts';
import { EVIDENCE_KINDS } from '../core/work.ts';
import { runCheck } from '../evidence/run-check.ts';
import { loadRunners } from '../evidence/shell/read.ts';
import { statusOf } from '../evidence/status.ts';
import { verdictOf } from '../evidence/status-words.ts';
import { printable, report } from './output.ts';
import { choice } from './work.ts';
import { inWorkplace, type WorkOptions } from './workplace.ts';

/** As a shell answers for a command that it cannot start. */
const NOT_STARTED = 127;

/** `evidence run`. With --json the check's own output goes to standard error, so that standard output is the report. */
export function check(command: string[], options: WorkOptions & { kind?: string }): Promise<number> {
  if (!command[0]) throw new UsageError('There is no command to run. Try: tiergate evidence run -- npm test');
  const kind = options.kind === undefined ? undefined : choice(options.kind, EVIDENCE_KINDS, 'a kind of evidence');
  const json = options.json || options.jsonV1;
  const say = (line: string) => process.stderr.write(`tiergate: ${printable(line)}\n`);

  return inWorkplace(options, async (place) => {
    const runners = await loadRunners(place.config.evidence.runners);
    const streams = { stdout: json ? process.stderr : process.stdout, stderr: process.stderr };
    // The tree as it was before the check shows what the check itself then changes.
    await place.current();
    const ran = await runCheck(runners, { command, kind, site: place.site, ...streams }).catch((error: unknown) => {
      say(
        `Cannot run ${command[0]} (${messageOf(error)}). Nothing was recorded. Give the program and its arguments as separate words.`,
      );
    });
    if (!ran) return NOT_STARTED;
    await place.record(ran.change);
    const status = statusOf(place.workspace, await place.current(), Date.now());
    if (json) report('evidence', status, options, () => []);
    else say(`${ran.change.name}: ${ran.change.result} (${ran.change.detail}). Now: ${verdictOf(status)}.`);
    return ran.code;
  });
}
