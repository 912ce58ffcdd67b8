// The commands that run a project's security scanners, and fix what they find.
import { type Command, Option } from 'commander';
import { addWorkspaceCommand, type SetExitCode } from '../../declare.ts';

export function declareRedteamCommands(program: Command, exitWith: SetExitCode): void {
  const redteam = program.command('redteam').description("run the project's security scanners, and fix their findings");
  const addCommand = (usage: string, description: string) =>
    addWorkspaceCommand(redteam, usage, description)
      .option('--fail-on-cvss <score>', 'the lowest severity that counts, from 0 to 10 (default: 4)')
      .option('--baseline <file>', 'the accepted findings (default: .tiergate/security-baseline.json)');

  addCommand('scan', 'run the scanners of loop.yaml; exit 1 on a new finding, and 2 if the scan does not finish')
    .addOption(new Option('--sarif <file...>', 'read these reports, and run nothing').conflicts('target'))
    .option('--target <url>', 'a server on localhost, for the scanners that use $TIERGATE_TARGET')
    .addOption(new Option('--update-baseline', 'accept the findings of this scan').conflicts('triage'))
    .option('--triage', 'have Opus sort real findings from false ones (paid); the exit code stays')
    .action(async (_, command) => exitWith(await (await import('./scan.ts')).runScan(command.optsWithGlobals())));

  addCommand('heal [id...]', 'queue a failing test and a fix for each new finding (paid); exit 1 if one is not fixed')
    .option('--all', 'include the findings in the baseline')
    .action(async (ids, _, command) =>
      exitWith(await (await import('./heal.ts')).runHeal(ids, command.optsWithGlobals())),
    );
}
