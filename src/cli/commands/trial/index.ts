// `trial`, which measures quality on the user's own repository.
import type { Command } from 'commander';
import { addWorkspaceCommand, type SetExitCode } from '../../declare.ts';

function addTaskOptions(command: Command): Command {
  return command
    .option(
      '--arms <list>',
      'profiles, tiers or auto, each perhaps with :no-contracts; the first is the baseline (default: opus,auto)',
    )
    .option('--tasks <file>', "a file of tasks (default: find them in the repository's history)")
    .option('--count <n>', 'the most tasks to take (default: 20 from the history, or all in the file)')
    .option('--test <command>', "the test command, in which {tests} is the task's test files (default: the gate)");
}

export function declareTrialCommands(program: Command, exitWith: SetExitCode): void {
  const trial = program
    .command('trial')
    .alias('behavior-eval')
    .description('measure how many of your own tasks each profile or tier solves (paid)')
    .addHelpText('after', '\nTo see the options of a trial, such as --budget and --arms: tiergate trial run --help');
  const add = (usage: string, description: string) =>
    addWorkspaceCommand(trial, usage, description, usage === 'run').option(
      '--name <name>',
      "the trial's name",
      'default',
    );
  const load = () => import('./trial.ts');

  addTaskOptions(add('run', 'start or resume a trial (the default); exit 1 if runs are left, 3 at the budget'))
    .option('--budget <usd>', 'the most that the trial may spend in all, resumes included (required)')
    .option(
      '--agent <name>',
      'the agent that does the work (default: the worker of loop.yaml, or one that is installed)',
    )
    .option('--dry-run', 'find the tasks and state the likely cost, and call no model')
    .action(async (_, command) => exitWith(await (await load()).run(command.optsWithGlobals())));
  add('status', 'show the results; exit 1 if runs are left, 4 if they are stale').action(async (_, command) =>
    exitWith(await (await load()).status(command.optsWithGlobals())),
  );
  addTaskOptions(add('export <folder>', 'write the tasks, without their answers, for another harness')).action(
    async (folder, _, command) => exitWith(await (await load()).exportTasks(folder, command.optsWithGlobals())),
  );
  add('score <file>', "judge another harness's patches; exit as status does").action(async (file, _, command) =>
    exitWith(await (await load()).score(file, command.optsWithGlobals())),
  );
}
