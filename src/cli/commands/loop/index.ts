// Declares the unattended loops, and the commands with which a person answers them.
import { type Command, Option } from 'commander';
import { type Declaring, WORKSPACE_FLAG } from '../work/index.ts';
import type { UNATTENDED_COMMANDS } from './exit-codes.ts';

export function declareLoopCommands({ program, reporting, exitWith }: Declaring): void {
  const declare = (parent: Command, usage: string, description: string) =>
    reporting(parent.command(usage, { isDefault: usage === 'list' }))
      .description(description)
      .option(...WORKSPACE_FLAG);
  const loop = (name: (typeof UNATTENDED_COMMANDS)[number], description: string) =>
    declare(program, name, description).action(async (_, command) =>
      exitWith(await (await import('./unattended.ts'))[`${name}Command`](command.optsWithGlobals())),
    );

  loop(
    'tick',
    'one round of the unattended loop (paid); exit 0 done, 1 iteration cap, 2 substituted model, 3 budget, 4 failed',
  ).option('--dry-run', 'show what would be read and the likely daily cost, and run nothing');

  const queue = program.command('queue').description('what the loop has left for a person');
  declare(queue, 'list', 'list what waits (the default)').action(async (_, command) =>
    exitWith(await (await import('./queue.ts')).list(command.optsWithGlobals())),
  );
  const verbs = {
    show: "show an item's order, verdicts and changes",
    approve: 'ship an item that has passed; exit 1 if it may not ship',
    reject: 'drop an item, and delete its branch',
    retry: 'hand an item back, for the next tick to do from the start',
  } as const;
  for (const verb of ['show', 'approve', 'reject', 'retry'] as const) {
    declare(queue, `${verb} <id>`, verbs[verb]).action(async (id, _, command) =>
      exitWith(await (await import('./queue.ts'))[verb](id, command.optsWithGlobals())),
    );
  }

  const trust = program.command('trust').description("each skill's record in the loop, and so what it may ship");
  declare(trust, 'list', 'list the skills (the default)').action(async (_, command) =>
    exitWith(await (await import('./trust.ts')).list(command.optsWithGlobals())),
  );
  declare(trust, 'record <skill> <result>', 'add a run; the result is pass or fail').action(
    async (skill, result, _, command) =>
      exitWith(await (await import('./trust.ts')).record(skill, result, command.optsWithGlobals())),
  );

  loop('ratchet', 'move a number to a target, keeping only what improves it (paid); exit 1 if it gives up')
    .requiredOption('--metric <command>', 'prints the number last')
    .requiredOption('--target <number>', 'where to stop')
    .addOption(
      new Option('--direction <way>', 'which way is better (default: towards the target)').choices(['up', 'down']),
    )
    .option('--hint <text>', 'how to go about it');
  loop('spar', 'have one worker write a failing test against recent changes, and another fix the code (paid)').option(
    '--since <ref>',
    'where the recent changes start (default: five commits back)',
  );
  loop('compost', "have Fable propose at most three lessons from the week's failures (paid); changes nothing");
}
