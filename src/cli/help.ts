// `tiergate --help` lists only the everyday commands. With --all, and for any single command, the help is Commander's.
import { type Command, Help } from 'commander';

const EVERYDAY_COMMANDS = ['run', 'serve', 'route', 'cost', 'replay', 'status', 'install', 'doctor'];

const FOOTER = [
  'To start, run an agent through the proxy:  tiergate run -- claude',
  'To list all commands:                      tiergate help --all',
  "To see one command's options:              tiergate help COMMAND",
];

function formatShortHelp(program: Command, help: Help): string {
  const commands = EVERYDAY_COMMANDS.flatMap((name) => program.commands.filter((command) => command.name() === name));
  const width = help.padWidth(program, help);
  const commandLines = commands.map((command) =>
    help.formatItem(help.subcommandTerm(command), width, help.subcommandDescription(command), help),
  );
  const optionLines = help
    .visibleOptions(program)
    .map((option) => help.formatItem(help.optionTerm(option), width, help.optionDescription(option), help));
  return [
    `Usage: ${help.commandUsage(program)}`,
    '',
    help.boxWrap(program.description(), help.helpWidth ?? 80),
    '',
    ...help.formatItemList('Everyday commands:', commandLines, help),
    ...help.formatItemList('Options:', optionLines, help),
    ...FOOTER,
    '',
  ].join('\n');
}

export function formatHelp(command: Command, help: Help): string {
  const isShort = !command.parent && !command.args.includes('--all');
  return isShort ? formatShortHelp(command, help) : Help.prototype.formatHelp.call(help, command, help);
}
