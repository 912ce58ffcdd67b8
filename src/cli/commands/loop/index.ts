// The unattended loops, and the commands with which a person reviews their work.
import { type Command, Option } from 'commander';
import { addWorkspaceCommand, type SetExitCode } from '../../declare.ts';

function declareUnattendedCommands(program: Command, exitWith: SetExitCode): void {
  addWorkspaceCommand(
    program,
    'tick',
    'one round of the unattended loop (paid); exit 0 done, 1 iteration cap, 2 substituted model, 3 budget, 4 failed',
  )
    .option('--dry-run', 'show what would be read and the likely daily cost, and run nothing')
    .action(async (_, command) => exitWith(await (await import('./unattended.ts')).runTick(command.optsWithGlobals())));

  addWorkspaceCommand(
    program,
    'ratchet',
    'move a metric to a target, keeping only changes that improve it (paid); exit 1 if it gives up',
  )
    .requiredOption('--metric <command>', 'a command whose output ends with the number')
    .requiredOption('--target <number>', 'the value at which to stop')
    .addOption(
      new Option('--direction <way>', 'which way is better (default: towards the target)').choices(['up', 'down']),
    )
    .option('--hint <text>', 'advice for the worker')
    .action(async (_, command) =>
      exitWith(await (await import('./unattended.ts')).runRatchet(command.optsWithGlobals())),
    );

  addWorkspaceCommand(
    program,
    'spar',
    'have one worker write a failing test against recent changes, and another fix the code (paid)',
  )
    .option('--since <ref>', 'where the recent changes start (default: five commits back)')
    .action(async (_, command) => exitWith(await (await import('./unattended.ts')).runSpar(command.optsWithGlobals())));

  addWorkspaceCommand(
    program,
    'compost',
    "have Fable propose at most three lessons from the week's failures (paid); changes nothing",
  ).action(async (_, command) =>
    exitWith(await (await import('./unattended.ts')).runCompost(command.optsWithGlobals())),
  );
}

function declareQueueCommands(queue: Command, exitWith: SetExitCode): void {
  const addItemCommand = (name: 'show' | 'approve' | 'reject' | 'retry', description: string) =>
    addWorkspaceCommand(queue, `${name} <id>`, description).action(async (id, _, command) =>
      exitWith(await (await import('./queue.ts'))[name](id, command.optsWithGlobals())),
    );

  addWorkspaceCommand(queue, 'list', 'list the items that need review (the default)').action(async (_, command) =>
    exitWith(await (await import('./queue.ts')).list(command.optsWithGlobals())),
  );
  addItemCommand('show', "show an item's work order, verdicts and changes");
  addItemCommand('approve', 'ship an item that has passed; exit 1 if it may not ship');
  addItemCommand('reject', 'drop an item, and delete its branch');
  addItemCommand('retry', 'have the next tick do an item again from the start');
}

function declareTrustCommands(trust: Command, exitWith: SetExitCode): void {
  addWorkspaceCommand(trust, 'list', 'list the skills (the default)').action(async (_, command) =>
    exitWith(await (await import('./trust.ts')).list(command.optsWithGlobals())),
  );
  addWorkspaceCommand(trust, 'record <skill> <result>', 'add a run; the result is pass or fail').action(
    async (skill, result, _, command) =>
      exitWith(await (await import('./trust.ts')).record(skill, result, command.optsWithGlobals())),
  );
}

function declareGoalCommands(goals: Command, exitWith: SetExitCode): void {
  const addFolderCommand = (name: 'list' | 'verify', description: string) =>
    addWorkspaceCommand(goals, name, description).action(async (_, command) =>
      exitWith(await (await import('./goals.ts'))[name](command.optsWithGlobals())),
    );
  const addGoalCommand = (name: 'add' | 'show' | 'approve' | 'retire', description: string) =>
    addWorkspaceCommand(goals, name, description)
      .argument('<name>', "the goal's file in .tiergate/goals, without .md")
      .action(async (goal, _, command) =>
        exitWith(await (await import('./goals.ts'))[name](goal, command.optsWithGlobals())),
      );

  addFolderCommand('list', 'list the goals (the default)');
  addFolderCommand('verify', 'run each predicate, with your uncommitted changes; exit 1 on a violation');
  addGoalCommand('add', 'start watching a goal').requiredOption(
    '--predicate <command>',
    'a command that exits 0 while the goal is met',
  );
  addGoalCommand('show', "show a goal's predicate, notes and history");
  addGoalCommand('approve', 'let a predicate that a model wrote run from now on');
  addGoalCommand('retire', 'stop watching a goal, and keep its file');
}

export function declareLoopCommands(program: Command, exitWith: SetExitCode): void {
  declareUnattendedCommands(program, exitWith);
  declareQueueCommands(program.command('queue').description("review the loop's work"), exitWith);
  declareTrustCommands(
    program.command('trust').description("show each skill's pass rate in the loop, which decides what it may ship"),
    exitWith,
  );
  declareGoalCommands(
    program.command('goals').description('watch finished work with commands that must keep passing'),
    exitWith,
  );
}
