// Declares the commands for client keys.
import type { Command } from 'commander';

function withTerms(command: Command): Command {
  return command
    .option('--daily-usd <usd>', "a cap on the key's day, or none")
    .option('--monthly-usd <usd>', "a cap on the key's calendar month, or none")
    .option('--tiers <list>', 'the tiers that it may use, such as sonnet,cheap, or all');
}

export function declareKeysCommands(program: Command, reporting: (command: Command) => Command): void {
  const keys = program.command('keys').description('create, list, change and revoke client keys');
  const named = (verb: 'create' | 'set' | 'rotate' | 'revoke', description: string) =>
    reporting(keys.command(verb))
      .description(description)
      .argument('<name>', "the key's name in records and reports")
      .action(async (name, _, command) => (await import('./keys.ts'))[verb](name, command.optsWithGlobals()));

  reporting(keys.command('list', { isDefault: true }))
    .description('list the keys, revoked ones included')
    .allowExcessArguments(false)
    .action(async (_, command) => (await import('./keys.ts')).list(command.optsWithGlobals()));
  withTerms(named('create', 'make a key, and show its secret once'));
  withTerms(named('set', "change a key's caps or tiers"));
  named('rotate', 'give a key a new secret; the old one stops working at once');
  named('revoke', 'end a key for good, at once');
}
