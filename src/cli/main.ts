// The command line. Each group in commands/ declares its commands, and imports a handler only when its command runs, so
// that start-up stays fast.
import { Command, CommanderError } from 'commander';
import { StoreError, UsageError } from '../lib/errors.ts';
import { VERSION } from '../lib/package.ts';
import { declareAdviserCommands } from './commands/adviser/index.ts';
import { UNATTENDED_COMMANDS, UNATTENDED_EXIT_CODES } from './commands/loop/exit-codes.ts';
import { declareLoopCommands } from './commands/loop/index.ts';
import { declareMoneyCommands } from './commands/money/index.ts';
import { declareProxyCommands } from './commands/proxy/index.ts';
import { declareRedteamCommands } from './commands/redteam/index.ts';
import { declareSetupCommands } from './commands/setup/index.ts';
import { declareTrialCommands } from './commands/trial/index.ts';
import { declareWorkCommands } from './commands/work/index.ts';
import { declareWorkerCommands } from './commands/worker/index.ts';
import type { SetExitCode } from './declare.ts';
import { formatHelp } from './help.ts';
import { printMessage, printMultilineMessage } from './output.ts';

/** In the order of the help, each with its heading if it starts a section. */
const GROUPS: [declare: (program: Command, exitWith: SetExitCode) => void, heading?: string][] = [
  [declareProxyCommands, 'The proxy:'],
  [declareMoneyCommands, 'Money and keys:'],
  [declareWorkCommands, 'Work state:'],
  [declareAdviserCommands, 'The adviser:'],
  [declareLoopCommands, 'The unattended loop:'],
  [declareWorkerCommands],
  [declareTrialCommands, 'Quality:'],
  [declareRedteamCommands, 'Security:'],
  [declareSetupCommands, 'Set-up:'],
];

/** The groups after the one that has the command `wanted` are left out, since declaring them takes time. */
export function buildProgram(exitWith: SetExitCode, wanted?: string): Command {
  const program = new Command('tiergate')
    .description('A routing proxy for coding agents: the right tier for each turn, refusal fallback and a hard budget.')
    .version(VERSION, '-v, --version', 'print the version')
    .option('--config <file>', 'the settings file (default: tiergate.yaml in TIERGATE_HOME)')
    .configureHelp({ showGlobalOptions: true, formatHelp })
    .showHelpAfterError('Add --help to see the usage.')
    .exitOverride();

  for (const [declare, heading] of GROUPS) {
    declare(heading ? program.commandsGroup(heading) : program, exitWith);
    if (program.commands.some((command) => command.name() === wanted)) break;
  }
  return program;
}

/** A reader that has gone, such as `head` or a closed terminal, is not a failure. A full disk is. */
function onOutputError(error: NodeJS.ErrnoException): void {
  if (error.code === 'EPIPE' || error.code === 'EIO') return;
  printMessage(`cannot write to standard output (${error.message}).`);
  process.once('exit', () => {
    process.exitCode ||= 1;
  });
}

/** Wrong usage exits 2 and a store error 1, except in the unattended commands, where those codes mean other things. */
function toExitCode(error: Error, args: string[]): number {
  const [command, subcommand] = args.filter((arg, index) => !arg.startsWith('-') && args[index - 1] !== '--config');
  if (UNATTENDED_COMMANDS.some((name) => name === command || name === `${command} ${subcommand}`))
    return UNATTENDED_EXIT_CODES.failed;
  return error instanceof StoreError ? 1 : 2;
}

/** Runs one command and returns its exit code. */
export async function main(args: string[]): Promise<number> {
  process.stdout.on('error', onOutputError);
  process.stderr.on('error', () => {});
  try {
    let exitCode = 0;
    const program = buildProgram((code) => {
      exitCode = code;
    }, args[0]);
    await program.parseAsync(args.length > 0 ? args : ['--help'], { from: 'user' });
    return exitCode;
  } catch (error) {
    // Commander has already printed its message.
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : toExitCode(error, args);
    if (!(error instanceof UsageError || error instanceof StoreError)) throw error;
    printMultilineMessage(error.message);
    return toExitCode(error, args);
  }
}
