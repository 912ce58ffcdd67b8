// Declares `plan` and `review`.
import { Option } from 'commander';
import { TIERS } from '../../../core/model.ts';
import { type Declaring, WORKSPACE_FLAG } from '../work/index.ts';

export function declarePlanCommands({ program, reporting, exitWith }: Declaring): void {
  reporting(program.command('plan'))
    .description('have Fable plan a task from a short brief (a paid call)')
    .usage('<task...> [options]')
    .argument('[task...]', 'the task, in quotes; up to three small independent ones')
    .option('--files <paths...>', "the files and folders that matter (default: found from the task's words)")
    .option('--done <text>', 'what done means')
    .option('--critique <file>', 'attack this plan instead; exit 0 ENDORSE, 10 AMEND, 11 REPLACE')
    .addOption(
      new Option(
        '--checkpoint <text>',
        'say what failed, once for each plan; exit 0 CONTINUE, 10 AMEND, 11 REPLAN',
      ).conflicts(['files', 'done', 'critique']),
    )
    .option(...WORKSPACE_FLAG)
    .action(async (tasks, _, command) =>
      exitWith(await (await import('./plan.ts')).runPlan(tasks, command.optsWithGlobals())),
    );

  reporting(program.command('review'))
    .description('have Fable review the diff (a paid call); exit 0 SHIP, 10 FIX-THEN-SHIP, 11 RECONSULT')
    .option('--base <ref>', "review the work since this branch or commit (default: the plan's commit, else HEAD)")
    .addOption(new Option('--tier <tier>', 'who reviews; any but fable reviews cold').choices(TIERS))
    .option('--cold', 'ignore the last plan')
    .option('--files <paths...>', 'review only these files and folders')
    .option(...WORKSPACE_FLAG)
    .action(async (_, command) => exitWith(await (await import('./review.ts')).runReview(command.optsWithGlobals())));
}
