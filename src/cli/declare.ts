// What the groups in commands/ use to declare their commands.
import { type Command, Option } from 'commander';

/** Sets the exit code of the command that is running. The default is 0. */
export type SetExitCode = (code: number) => void;

export const WORKSPACE_FLAG = ['--workspace <dir>', 'the workspace (default: the working directory)'] as const;

/** Adds a command that can print its result as JSON. A subcommand named `list` is its parent's default. */
export function addReportCommand(
  parent: Command,
  usage: string,
  description: string,
  isDefault = usage === 'list',
): Command {
  return parent
    .command(usage, { isDefault })
    .description(description)
    .addOption(new Option('--json', 'print JSON').conflicts('jsonV1'))
    .option('--json-v1', 'print JSON inside {schemaVersion, command, data}');
}

/** Adds a report command that acts on one workspace. */
export function addWorkspaceCommand(parent: Command, usage: string, description: string, isDefault?: boolean): Command {
  return addReportCommand(parent, usage, description, isDefault).option(...WORKSPACE_FLAG);
}
