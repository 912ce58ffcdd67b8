// The commands that report spend, change a cap or manage client keys.
import { type Command, Option } from 'commander';
import { DIMENSIONS } from '../../../reports/dimensions.ts';
import { addReportCommand, type SetExitCode } from '../../declare.ts';

function createCsvOption(): Option {
  return new Option('--csv', 'print the rows as CSV').conflicts(['json', 'jsonV1']);
}

function addLimitOptions(command: Command): Command {
  return command
    .option('--daily-usd <usd>', "the key's daily cap, or none")
    .option('--monthly-usd <usd>', "the key's cap for a calendar month, or none")
    .option('--tiers <list>', 'the tiers that it may use, such as sonnet,cheap, or all');
}

function declareKeyCommands(keys: Command): void {
  const addKeyCommand = (name: 'create' | 'set' | 'rotate' | 'revoke', description: string) =>
    addReportCommand(keys, name, description)
      .argument('<name>', "the key's name in records and reports")
      .action(async (key, _, command) => (await import('./keys.ts'))[name](key, command.optsWithGlobals()));

  addReportCommand(keys, 'list', 'list the keys, revoked ones included')
    .allowExcessArguments(false)
    .action(async (_, command) => (await import('./keys.ts')).list(command.optsWithGlobals()));
  addLimitOptions(addKeyCommand('create', 'create a key, and show its secret once'));
  addLimitOptions(addKeyCommand('set', "change a key's caps or tiers"));
  addKeyCommand('rotate', 'give a key a new secret; the old one stops working at once');
  addKeyCommand('revoke', 'disable a key permanently, at once');
}

export function declareMoneyCommands(program: Command, exitWith: SetExitCode): void {
  addReportCommand(program, 'cost', 'report spend, and how much of each cap is used')
    .option('--since <when>', 'a date, a time, or a span such as 7d (default: today)')
    .option('--until <when>', 'the end of the report, exclusive (default: the end of today)')
    .option('--key <name>', "only one client key's spend and caps")
    .addOption(new Option('--by <group>', 'what to group the rows by').choices(DIMENSIONS).default('tier'))
    .addOption(
      new Option(
        '--against <tier>',
        'the one model to compare with: fable, opus, sonnet, cheap or none (default: opus)',
      ).conflicts('csv'),
    )
    .addOption(
      new Option('--misses <count>', 'how many of the latest cache misses to list (default: 5)').conflicts('csv'),
    )
    .addOption(createCsvOption())
    .action(async (_, command) => (await import('./cost.ts')).showCost(command.optsWithGlobals()));

  addReportCommand(program, 'outcomes', 'report how turns ended, by tier, rule and week')
    .option('--since <when>', 'a date, a time, or a span such as 7d (default: 30d)')
    .option('--until <when>', 'the end of the report, exclusive (default: the end of today)')
    .option('--key <name>', "only one client key's turns")
    .action(async (_, command) => (await import('./outcomes.ts')).showOutcomes(command.optsWithGlobals()));

  addReportCommand(program, 'replay', "price your agents' past sessions under each profile, offline")
    .argument('[path...]', 'transcripts, or folders that hold them (default: where each agent keeps its own)')
    .option('--since <when>', 'a date, a time, or a span such as 7d (default: everything)')
    .action(async (paths, _, command) => (await import('./replay.ts')).showReplay(paths, command.optsWithGlobals()));

  addReportCommand(program, 'log', 'list recent requests with their attempts, newest first')
    .option('--limit <count>', 'how many (default: 20)')
    .option('--conversation <id>', 'only those of one conversation')
    .option('--key <name>', 'only those of one client key')
    .addOption(createCsvOption())
    .action(async (_, command) => (await import('./log.ts')).showLog(command.optsWithGlobals()));

  const models = program.command('models').description('list the models and their prices, or check them');
  addReportCommand(models, 'list', 'list the catalogue, with its prices and their age (the default)')
    .allowExcessArguments(false)
    .action(async (_, command) => (await import('./models.ts')).list(command.optsWithGlobals()));
  addReportCommand(models, 'check', "compare it with each provider's own list; exit 1 on a failure or no list").action(
    async (_, command) => exitWith(await (await import('./models-check.ts')).check(command.optsWithGlobals())),
  );

  const budget = program.command('budget').description("change today's cap");
  addReportCommand(budget, 'add', "raise today's cap, at once and with no restart")
    .argument('<usd>', 'US dollars to add')
    .action(async (usd, _, command) => (await import('./budget.ts')).addBudget(usd, command.optsWithGlobals()));

  declareKeyCommands(program.command('keys').description('create, list, change and revoke client keys'));
}
