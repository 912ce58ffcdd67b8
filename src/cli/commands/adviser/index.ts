// The commands that ask Fable for a decision, a plan, a review or an architecture, and the MCP server that offers them as tools.
import { type Command, Option } from 'commander';
import { TIERS } from '../../../core/model.ts';
import { addWorkspaceCommand, type SetExitCode, WORKSPACE_FLAG } from '../../declare.ts';

export function declareAdviserCommands(program: Command, exitWith: SetExitCode): void {
  addWorkspaceCommand(
    program,
    'consult',
    'ask Fable for a judgment call (paid); exit 0 adopt, 10 ask a person, 11 vetoed, 12 defer, 2 failed',
  )
    .option('--question <text>', 'what is to be decided')
    .option('--packet <file>', 'why the work is blocked, the options, constraints, files and reversibility')
    .option('--plan <file>', 'the plan that the work follows')
    .option('--run <id>', 'the run that this belongs to; each run gets five consults (default: the day)')
    .option('--autonomous', 'no person can be asked, so defer a reversible matter of taste')
    .addOption(new Option('--log', 'show past decisions').conflicts(['question', 'packet', 'plan', 'autonomous']))
    .option('--limit <count>', 'with --log, how many (default: 20)')
    .action(async (_, command) => {
      const options = command.optsWithGlobals();
      const { runConsult, showDecisions } = await import('./consult.ts');
      exitWith(await (options.log ? showDecisions(options) : runConsult(options)));
    });

  addWorkspaceCommand(program, 'plan', 'have Fable plan a task from a short brief (paid)')
    .usage('<task...> [options]')
    .argument('[task...]', 'the task, in quotes; up to three small independent ones')
    .option('--files <paths...>', "the files and folders that matter (default: found from the task's words)")
    .option('--done <text>', 'how to tell that the task is done')
    .option('--critique <file>', 'critique this plan instead; exit 0 ENDORSE, 10 AMEND, 11 REPLACE')
    .addOption(
      new Option(
        '--checkpoint <text>',
        'report a failed checkpoint, once for each plan; exit 0 CONTINUE, 10 AMEND, 11 REPLAN',
      ).conflicts(['files', 'done', 'critique']),
    )
    .action(async (tasks, _, command) =>
      exitWith(await (await import('./plan.ts')).runPlan(tasks, command.optsWithGlobals())),
    );

  addWorkspaceCommand(
    program,
    'review',
    'have Fable review the diff (paid); exit 0 SHIP, 10 FIX-THEN-SHIP, 11 RECONSULT',
  )
    .option('--base <ref>', "review the work since this branch or commit (default: the plan's commit, else HEAD)")
    .addOption(new Option('--tier <tier>', 'the tier that reviews; only fable sees the plan').choices(TIERS))
    .option('--cold', 'ignore the last plan')
    .option('--files <paths...>', 'review only these files and folders')
    .action(async (_, command) => exitWith(await (await import('./plan.ts')).runReview(command.optsWithGlobals())));

  addWorkspaceCommand(
    program,
    'arch-eval',
    'have Fable choose an architecture (paid); exit 0 recommended, 10 unsupported, 11 none fits, 2 failed',
  )
    .argument('<specification>', 'what is to be built, in quotes, or a file that says it')
    .option('--save', 'write a decision record, and propose its boundaries as goals')
    .action(async (specification, _, command) =>
      exitWith(await (await import('./arch-eval.ts')).runArchEval(specification, command.optsWithGlobals())),
    );

  program
    .command('mcp')
    .description('serve consult, plan, review, spark, status and route as MCP tools, on standard input and output')
    .option(...WORKSPACE_FLAG)
    .action(async (_, command) => (await import('./mcp.ts')).serveMcp(command.optsWithGlobals()));
}
