// Declares the commands that read and change a workspace's work state.
import type { Command } from 'commander';
import { EVIDENCE_KINDS, PHASES } from '../../../core/work.ts';

export interface Declaring {
  program: Command;
  reporting(command: Command): Command;
  exitWith(code: number): void;
}

export const WORKSPACE_FLAG = ['--workspace <dir>', 'the workspace (default: the working directory)'] as const;

export function declareWorkCommands({ program, reporting, exitWith }: Declaring): void {
  const declare = (parent: Command, usage: string, description: string) =>
    reporting(parent.command(usage))
      .description(description)
      .option(...WORKSPACE_FLAG);
  const reading = () => import('./status.ts');
  const changing = () => import('./record.ts');

  declare(program, 'status', 'show what changed, what passed since, what is failing and what to do')
    .option('--line', "one line for an agent's status bar")
    .action(async (_, command) => (await reading()).showStatus(command.optsWithGlobals()));

  declare(program, 'spark [text...]', 'say the one next move, if there is one').action(async (words, _, command) =>
    (await reading()).showSpark(words, command.optsWithGlobals()),
  );

  declare(program, 'card [text...]', 'set the current unit of work')
    .option('--clear', 'clear it')
    .action(async (words, _, command) => (await changing()).setCard(words, command.optsWithGlobals()));

  declare(program, 'mutation [note...]', 'record an edit').action(async (words, _, command) =>
    (await changing()).recordMutation(words, command.optsWithGlobals()),
  );

  const evidence = program.command('evidence').description('run a check, record a result, or set a failure aside');
  for (const result of ['pass', 'fail'] as const) {
    declare(
      evidence,
      `${result} <kind> <source> <detail...>`,
      `record a ${result}; kinds: ${EVIDENCE_KINDS.join(', ')}`,
    ).action(async (kind, source, words, _, command) =>
      (await changing()).recordClaim(result, [kind, source, ...words], command.optsWithGlobals()),
    );
  }
  declare(evidence, 'run [command...]', 'run a check, record its real result and exit as it did')
    .usage('[options] -- <command...>')
    .option('--kind <kind>', "what it proves (default: the runner's own kind, else test)")
    .action(async (words, _, command) =>
      exitWith(await (await import('./evidence-run.ts')).runEvidence(words, command.optsWithGlobals())),
    );
  declare(evidence, 'dismiss <name> <reason...>', 'set a failure aside, on record').action(
    async (name, words, _, command) =>
      exitWith(await (await changing()).dismissFailure(name, words, command.optsWithGlobals())),
  );

  declare(program, 'state <phase>', `move the work to a phase: ${PHASES.join(', ')}`)
    .option('--substantial', 'it needs proof to complete, even with no edit')
    .action(async (phase, _, command) => exitWith(await (await changing()).setPhase(phase, command.optsWithGlobals())));

  declare(program, 'lint', 'check the ledger and the work state; exit 1 on a problem').action(async (_, command) =>
    exitWith(await (await reading()).lintWork(command.optsWithGlobals())),
  );
}
