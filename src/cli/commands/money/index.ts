// Declares the commands that report spend or change a cap.
import { type Command, Option } from 'commander';
import { DIMENSIONS } from '../../../reports/dimensions.ts';

const csvOption = () => new Option('--csv', 'print the rows as CSV').conflicts(['json', 'jsonV1']);

export function declareMoneyCommands(program: Command, reporting: (command: Command) => Command): void {
  reporting(program.command('cost'))
    .description('report spend, and how the caps stand')
    .option('--since <when>', 'a date, a time, or a span such as 7d (default: today)')
    .option('--until <when>', 'where the report ends, itself left out (default: the end of today)')
    .option('--key <name>', "only one client key's spend and caps")
    .addOption(new Option('--by <group>', 'what the rows group by').choices(DIMENSIONS).default('tier'))
    .addOption(csvOption())
    .action(async (_, command) => (await import('./cost.ts')).showCost(command.optsWithGlobals()));

  reporting(program.command('log'))
    .description('list recent requests with their attempts, newest first')
    .option('--limit <count>', 'how many (default: 20)')
    .option('--conversation <id>', 'only those of one conversation')
    .option('--key <name>', 'only those of one client key')
    .addOption(csvOption())
    .action(async (_, command) => (await import('./log.ts')).showLog(command.optsWithGlobals()));

  reporting(program.command('budget').description("change today's cap").command('add'))
    .description("raise today's cap, at once and with no restart")
    .argument('<usd>', 'US dollars to add')
    .action(async (usd, _, command) => (await import('./budget.ts')).addBudget(usd, command.optsWithGlobals()));
}
