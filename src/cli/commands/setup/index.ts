// Declares `tiergate skills` and its subcommands.
import type { Command } from 'commander';

export function declareSkillsCommands(
  program: Command,
  reporting: (command: Command) => Command,
  exitWith: (code: number) => void,
): void {
  const skills = program.command('skills').description('list, show and check the skills');
  const declare = (usage: string, description: string) =>
    reporting(skills.command(usage, { isDefault: usage === 'list' })).description(description);
  const module = () => import('./skills.ts');

  for (const [name, description] of [
    ['list', 'list the skills (the default)'],
    ['packs', 'list the groups of skills'],
    ['recipes', 'list named paths through the skills'],
    ['graph', 'print which skill leads to which, as Mermaid'],
  ] as const) {
    declare(name, description).action(async (_, command) => (await module())[name](command.optsWithGlobals()));
  }
  declare('show <id>', "print a skill's triggers, gates and contract").action(async (id, _, command) =>
    (await module()).show(id, command.optsWithGlobals()),
  );
  declare('lint [paths...]', 'check skill files or folders (default: all in use); exit 1 on a finding').action(
    async (paths, _, command) => exitWith((await module()).lint(paths, command.optsWithGlobals())),
  );
}
