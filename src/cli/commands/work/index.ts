// The commands that read and change a workspace's work state.
import type { Command } from 'commander';
import { EVIDENCE_KINDS, PHASES } from '../../../core/work.ts';
import { addWorkspaceCommand, type SetExitCode } from '../../declare.ts';

function declareEvidenceCommands(evidence: Command, exitWith: SetExitCode): void {
  for (const result of ['pass', 'fail'] as const) {
    addWorkspaceCommand(evidence, result, `record a ${result}; kinds: ${EVIDENCE_KINDS.join(', ')}`)
      .arguments('<kind> <source> <detail...>')
      .action(async (kind, source, words, _, command) =>
        (await import('./record.ts')).recordClaim(result, [kind, source, ...words], command.optsWithGlobals()),
      );
  }

  addWorkspaceCommand(evidence, 'run [command...]', 'run a check, record its result and exit with its exit code')
    .usage('[options] -- <command...>')
    .option('--kind <kind>', "what it proves (default: the runner's own kind, else test)")
    .action(async (words, _, command) =>
      exitWith(await (await import('./evidence-run.ts')).runEvidence(words, command.optsWithGlobals())),
    );

  addWorkspaceCommand(evidence, 'dismiss <name> <reason...>', 'dismiss a failure, and record why').action(
    async (name, words, _, command) =>
      exitWith(await (await import('./record.ts')).dismissFailure(name, words, command.optsWithGlobals())),
  );
}

export function declareWorkCommands(program: Command, exitWith: SetExitCode): void {
  addWorkspaceCommand(program, 'status', 'show what changed, what passed since, what is failing and what to do')
    .option('--line', "one line for an agent's status bar")
    .option(
      '--conversation <id>',
      "the session that --line describes (default: the calling agent's, or the latest here)",
    )
    .action(async (_, command) => (await import('./status.ts')).showStatus(command.optsWithGlobals()));

  addWorkspaceCommand(program, 'spark [text...]', 'suggest the next step, if there is one').action(
    async (words, _, command) => (await import('./status.ts')).showSpark(words, command.optsWithGlobals()),
  );

  addWorkspaceCommand(program, 'card [text...]', 'set the current unit of work')
    .option('--clear', 'clear it')
    .action(async (words, _, command) => (await import('./record.ts')).setCard(words, command.optsWithGlobals()));

  addWorkspaceCommand(program, 'mutation [note...]', 'record an edit').action(async (words, _, command) =>
    (await import('./record.ts')).recordMutation(words, command.optsWithGlobals()),
  );

  declareEvidenceCommands(
    program.command('evidence').description('run a check, record a result, or dismiss a failure'),
    exitWith,
  );

  addWorkspaceCommand(program, 'state <phase>', `move the work to a phase: ${PHASES.join(', ')}`)
    .option('--substantial', 'require a passing check to complete, even with no edit')
    .action(async (phase, _, command) =>
      exitWith(await (await import('./record.ts')).setPhase(phase, command.optsWithGlobals())),
    );

  addWorkspaceCommand(program, 'lint', 'check the ledger and the work state; exit 1 on a problem').action(
    async (_, command) => exitWith(await (await import('./status.ts')).lintWork(command.optsWithGlobals())),
  );
}
