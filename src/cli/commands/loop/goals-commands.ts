// Declares `tiergate goals` and its subcommands.
import { type Declaring, WORKSPACE_FLAG } from '../work/index.ts';

export function declareGoalsCommands({ program, reporting, exitWith }: Declaring): void {
  const goals = program.command('goals').description('keep finished work watched, by commands that must go on passing');
  const declare = (verb: string, description: string) =>
    reporting(goals.command(verb, { isDefault: verb === 'list' }))
      .description(description)
      .option(...WORKSPACE_FLAG);
  const whole = (verb: 'list' | 'verify', description: string) =>
    declare(verb, description).action(async (_, command) =>
      exitWith(await (await import('./goals.ts'))[verb](command.optsWithGlobals())),
    );
  const named = (verb: 'add' | 'show' | 'approve' | 'retire', description: string) =>
    declare(verb, description)
      .argument('<name>', "the goal's file in .tiergate/goals, without .md")
      .action(async (name, _, command) =>
        exitWith(await (await import('./goals.ts'))[verb](name, command.optsWithGlobals())),
      );

  whole('list', 'list the goals (the default)');
  whole('verify', 'run each predicate, for at most 60 s; exit 1 on a violation');
  named('add', 'start watching a goal').requiredOption('--predicate <command>', 'exits 0 for as long as it holds');
  named('show', "show a goal's predicate, notes and history");
  named('approve', 'let a predicate that a model wrote run from now on');
  named('retire', 'stop watching a goal, and keep its file');
}
