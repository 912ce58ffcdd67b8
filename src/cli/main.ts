// Declares the commands. Each one's module is imported only when it runs, so that start-up stays small.

import { Command, CommanderError, Option } from 'commander';
import { StoreError, UsageError } from '../lib/errors.ts';
import { VERSION } from '../lib/package.ts';
import { declareConsultCommands } from './commands/adviser/index.ts';
import { declareMcpCommands } from './commands/adviser/mcp-commands.ts';
import { declarePlanCommands } from './commands/adviser/plan-commands.ts';
import { UNATTENDED_COMMANDS, UNATTENDED_EXIT_CODES } from './commands/loop/exit-codes.ts';
import { declareGoalsCommands } from './commands/loop/goals-commands.ts';
import { declareLoopCommands } from './commands/loop/index.ts';
import { declareMoneyCommands } from './commands/money/index.ts';
import { declareKeysCommands } from './commands/money/keys-commands.ts';
import { declareSkillsCommands } from './commands/setup/index.ts';
import { declareWorkCommands, WORKSPACE_FLAG } from './commands/work/index.ts';
import { toPrintable } from './output.ts';

function reporting(command: Command): Command {
  return command
    .addOption(new Option('--json', 'print JSON').conflicts('jsonV1'))
    .option('--json-v1', 'print JSON inside {schemaVersion, command, data}');
}

export function buildProgram(exitWith: (code: number) => void): Command {
  const program = new Command('tiergate')
    .description('A routing proxy for coding agents: the right tier for each turn, refusal fallback and a hard budget.')
    .version(VERSION, '-v, --version', 'print the version')
    .option('--config <file>', 'the settings file (default: tiergate.yaml in TIERGATE_HOME)')
    .configureHelp({ showGlobalOptions: true })
    .showHelpAfterError('Add --help to see the usage.')
    .exitOverride();

  program.commandsGroup('The proxy:');
  program
    .command('serve')
    .alias('router')
    .description('run the proxy and its dashboard')
    .argument('[port]', 'the port to listen on; 0 picks a free one (default: 8080)')
    .option('--host <address>', 'the address to listen on (default: 127.0.0.1)')
    .action(async (port, _, command) =>
      (await import('./commands/proxy/serve.ts')).serve(port, command.optsWithGlobals()),
    );

  program
    .command('run')
    .description('run an agent through a proxy of its own, with no set-up')
    .usage('[options] -- <command...>')
    .argument('[command...]', 'the agent and its arguments')
    .option('--budget <usd>', 'a cap on this run, in US dollars')
    .option('--model <name>', 'a tier or a model to pin (default: auto, which is routed)')
    .showHelpAfterError("The agent's own flags go after --, as in `tiergate run -- claude --continue`.")
    .action(async (words, _, command) =>
      exitWith(await (await import('./commands/proxy/run.ts')).runAgent(words, command.optsWithGlobals())),
    );

  reporting(program.command('route'))
    .description('explain where a request would go, with no key, server or network')
    .argument('<text...>', 'what a person would ask; - reads standard input')
    .option('--apply', "adopt the decision's skill and phase in the workspace")
    .option('--judge', 'if unsure, ask the cheap tier (a paid call)')
    .option(...WORKSPACE_FLAG)
    .action(async (words, _, command) =>
      (await import('./commands/proxy/route.ts')).showRoute(words, command.optsWithGlobals()),
    );

  reporting(program.command('eval'))
    .description('score the router on labelled prompts, with no key, server or network')
    .argument('<file>', 'JSON lines, each with text and intent, and perhaps also and pick')
    .action(async (file, _, command) =>
      (await import('./commands/proxy/eval.ts')).runEval(file, command.optsWithGlobals()),
    );

  program.commandsGroup('Money and keys:');
  declareMoneyCommands(program, reporting);
  declareKeysCommands(program, reporting);
  program.commandsGroup('Work state:');
  declareWorkCommands({ program, reporting, exitWith });
  program.commandsGroup('The adviser:');
  declareConsultCommands({ program, reporting, exitWith });
  declarePlanCommands({ program, reporting, exitWith });
  declareMcpCommands({ program, reporting, exitWith });
  program.commandsGroup('The unattended loop:');
  declareLoopCommands({ program, reporting, exitWith });
  declareGoalsCommands({ program, reporting, exitWith });
  program.commandsGroup('Set-up:');
  declareSkillsCommands(program, reporting, exitWith);

  // It reads its own arguments, because the exit code of a usage error here would block the agent.
  program
    .command('hook')
    .description("answer an agent's or git's hook, whose input is on standard input")
    .usage('<event> [--host claude|codex|gemini|qwen|opencode|pi|git]')
    .argument('[event...]', 'session-start, pre-tool, post-tool, stop or pre-push')
    .allowUnknownOption()
    .action(async (words, _, command) => {
      const { config } = command.optsWithGlobals();
      exitWith(await (await import('./hook.ts')).hook(config ? [...words, '--config', config] : words));
    });

  reporting(program.command('install'))
    .description(
      'add the skills, the recording hooks, the MCP server and the status line to an agent, or the push gate to git',
    )
    .usage('[options] <hosts...>')
    .argument('[hosts...]', 'claude, codex, opencode, pi, qwen, gemini, git, or all that are present')
    .option('--guards', 'also add the hooks that can deny or block')
    .option('--no-guards', 'take those out again')
    .option('--proxy', 'also point the agent at `tiergate serve`, for good')
    .option('--no-proxy', 'point it back')
    .option('--url <url>', "the proxy's address, if not the one in the settings; implies --proxy")
    .option('--dry-run', 'show the changes, and write nothing')
    .action(async (hosts, _, command) =>
      (await import('./commands/setup/install.ts')).install(hosts, command.optsWithGlobals()),
    );

  reporting(program.command('uninstall'))
    .description('undo `install` exactly')
    .argument('[hosts...]', 'as for install (default: everything that was installed)')
    .option('--dry-run', 'show the changes, and write nothing')
    .action(async (hosts, _, command) =>
      (await import('./commands/setup/install.ts')).uninstall(hosts, command.optsWithGlobals()),
    );

  reporting(program.command('doctor'))
    .description("check the settings, keys, providers, prices, store, port and agents' wiring; exit 1 if any fails")
    .option('--live', 'also make a few small paid calls, after saying the most that they can cost')
    .action(async (_, command) =>
      exitWith(await (await import('./commands/setup/doctor.ts')).runDoctor(command.optsWithGlobals())),
    );

  reporting(program.command('init'))
    .description('write the starter files that are missing from TIERGATE_HOME and from the repository')
    .option(...WORKSPACE_FLAG)
    .action(async (_, command) => (await import('./commands/setup/init.ts')).runInit(command.optsWithGlobals()));

  return program;
}

/** A reader that has gone, such as `head` or a closed terminal, is not a failure. A full disk is. */
function onOutputError(error: NodeJS.ErrnoException): void {
  if (error.code === 'EPIPE' || error.code === 'EIO') return;
  process.stderr.write(`tiergate: cannot write to standard output (${error.message}).\n`);
  process.once('exit', () => {
    process.exitCode ||= 1;
  });
}

/** Runs one command and returns its exit code. */
export async function main(args: string[]): Promise<number> {
  process.stdout.on('error', onOutputError);
  process.stderr.on('error', () => {});
  try {
    let exitCode = 0;
    const program = buildProgram((code) => {
      exitCode = code;
    });
    await program.parseAsync(args.length > 0 ? args : ['--help'], { from: 'user' });
    return exitCode;
  } catch (error) {
    const command = args.find((arg, index) => !arg.startsWith('-') && args[index - 1] !== '--config');
    const own = UNATTENDED_COMMANDS.some((name) => name === command) ? UNATTENDED_EXIT_CODES.failed : undefined;
    // Commander has already printed its message.
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : (own ?? 2);
    if (!(error instanceof UsageError || error instanceof StoreError)) throw error;
    process.stderr.write(`tiergate: ${error.message.split('\n').map(toPrintable).join('\n')}\n`);
    return own ?? (error instanceof UsageError ? 2 : 1);
  }
}
