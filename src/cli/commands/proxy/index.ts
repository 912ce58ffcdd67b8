// The commands that run the proxy or explain its routing.
import type { Command } from 'commander';
import { addReportCommand, addWorkspaceCommand, type SetExitCode } from '../../declare.ts';

const PROFILE_FLAG = ['--profile <name>', 'best, balanced or thrifty (default: the settings, or balanced)'] as const;
const USE_FLAG = ['--use <provider>', 'the provider of all four tiers (default: the settings, or anthropic)'] as const;

export function declareProxyCommands(program: Command, exitWith: SetExitCode): void {
  program
    .command('serve')
    .alias('router')
    .description('run the proxy and its dashboard')
    .argument('[port]', 'the port to listen on; 0 picks a free one (default: 8080)')
    .option('--port <port>', 'the same as the argument')
    .option('--host <address>', 'the address to listen on (default: 127.0.0.1)')
    .option(...PROFILE_FLAG)
    .option(...USE_FLAG)
    .action(async (port, options, command) =>
      (await import('./serve.ts')).serve(port ?? options.port, command.optsWithGlobals()),
    );

  program
    .command('run')
    .description('run an agent through a proxy of its own, with no set-up')
    .usage('[options] -- <command...>')
    .argument('[command...]', 'the agent and its arguments')
    .option('--budget <usd>', 'a cap on this run, in US dollars')
    .option('--model <name>', 'a tier or a model to pin (default: auto, which is routed)')
    .option(...PROFILE_FLAG)
    .option(...USE_FLAG)
    .showHelpAfterError("The agent's own flags go after --, as in `tiergate run -- claude --continue`.")
    .action(async (words, _, command) =>
      exitWith(await (await import('./run.ts')).runAgent(words, command.optsWithGlobals())),
    );

  program
    .command('status-line <url>')
    .description('print who answered in the session on standard input; an agent under run calls this')
    .option('--field <name>', 'print a JSON object with the line in this field')
    .action(async (url, options) => (await import('./status-line.ts')).showStatusLine(url, options));

  addWorkspaceCommand(program, 'route', 'explain where a request would go, with no key, server or network')
    .argument('<text...>', 'what a person would ask; - reads standard input')
    .option('--apply', "save the chosen skill and its phase in the workspace's state")
    .option('--judge', 'ask the judge, if its verdict could change the route (a paid call)')
    .option(...PROFILE_FLAG)
    .option(...USE_FLAG)
    .action(async (words, _, command) => (await import('./route.ts')).showRoute(words, command.optsWithGlobals()));

  addWorkspaceCommand(program, 'prompt', 'print what the proxy would add to a first message, and its size')
    .argument('[text...]', 'what a person would ask; - reads standard input (default: only the core contract)')
    .option('--skill <id>', 'use this skill, whatever the text')
    .option('--judge', 'ask the judge, if the proxy would (a paid call)')
    .option(...PROFILE_FLAG)
    .action(async (words, _, command) => (await import('./prompt.ts')).showPrompt(words, command.optsWithGlobals()));

  addReportCommand(program, 'eval', 'score the router on labelled prompts, with no key, server or network')
    .argument('<file>', 'JSON lines, each with text and intent, and optionally also and pick')
    .option(...PROFILE_FLAG)
    .action(async (file, _, command) => (await import('./eval.ts')).runEval(file, command.optsWithGlobals()));
}
