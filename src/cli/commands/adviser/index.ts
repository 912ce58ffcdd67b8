import { Option } from 'commander';
import { type Declaring, WORKSPACE_FLAG } from '../work/index.ts';

export function declareConsultCommands({ program, reporting, exitWith }: Declaring): void {
  reporting(program.command('consult'))
    .description('ask Fable for a judgment call (paid); exit 0 adopt, 10 ask a person, 11 vetoed, 12 defer, 2 failed')
    .option('--question <text>', 'what is to be decided')
    .option('--packet <file>', 'why the work is blocked, the options, constraints, files and reversibility')
    .option('--plan <file>', 'the plan that the work follows')
    .option('--run <id>', 'the run, which gets five consults (default: the day)')
    .option('--autonomous', 'nobody is there: defer a reversible matter of taste')
    .addOption(new Option('--log', 'show the decisions').conflicts(['question', 'packet', 'plan', 'autonomous']))
    .option('--limit <count>', 'with --log, how many (default: 20)')
    .option(...WORKSPACE_FLAG)
    .action(async (_, command) => {
      const options = command.optsWithGlobals();
      if (options.log) exitWith(await (await import('./consult-log.ts')).showDecisions(options));
      else exitWith(await (await import('./consult.ts')).runConsult(options));
    });
}
