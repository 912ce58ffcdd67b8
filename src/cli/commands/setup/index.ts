// The commands that set tiergate up and check the set-up.
import type { Command } from 'commander';
import { HOOK_HOST_IDS, HOST_IDS } from '../../../agents/index.ts';
import { addReportCommand, addWorkspaceCommand, type SetExitCode } from '../../declare.ts';

/** These are commands of `skills`, and also of the program itself. */
function declareSkillViews(parent: Command): void {
  addReportCommand(parent, 'packs', 'list the groups of skills').action(async (_, command) =>
    (await import('./skills.ts')).showPacks(command.optsWithGlobals()),
  );
  addReportCommand(parent, 'recipes', 'list named sequences of skills').action(async (_, command) =>
    (await import('./skills.ts')).showRecipes(command.optsWithGlobals()),
  );
  addReportCommand(parent, 'graph', 'print which skill leads to which, as Mermaid').action(async (_, command) =>
    (await import('./skills.ts')).showGraph(command.optsWithGlobals()),
  );
}

function declareSkillCommands(skills: Command, exitWith: SetExitCode): void {
  addReportCommand(skills, 'list', 'list the skills (the default)').action(async (_, command) =>
    (await import('./skills.ts')).list(command.optsWithGlobals()),
  );
  declareSkillViews(skills);
  addReportCommand(skills, 'show <id>', "print a skill's triggers, gates and contract").action(async (id, _, command) =>
    (await import('./skills.ts')).show(id, command.optsWithGlobals()),
  );
  addReportCommand(
    skills,
    'lint [paths...]',
    'check skill files or folders (default: all in use); exit 1 on a finding',
  ).action(async (paths, _, command) => exitWith((await import('./skills.ts')).lint(paths, command.optsWithGlobals())));
}

function declareAddedSkillCommands(skills: Command, exitWith: SetExitCode): void {
  const load = () => import('./added-skills.ts');
  const refFlag = [
    '--ref <name>',
    "a branch, tag or full commit of a git URL (default: the repository's own)",
  ] as const;
  const approveFlag = ['--approve <hash>', 'install only the text that was shown with this hash'] as const;
  const addChangeCommand = (usage: string, description: string) =>
    addReportCommand(skills, usage, description)
      .option('--force', 'go ahead although the name is taken, or you have edited the skill')
      .option('--dry-run', 'show the changes, and write nothing');

  addReportCommand(skills, 'search [words...]', 'find skills by the words of their names and descriptions')
    .option('--from <source>', 'look in a git URL or a folder (default: the skills in use)')
    .option(...refFlag)
    .action(async (words, _, command) => (await load()).search(words, command.optsWithGlobals()));
  addChangeCommand('add <source> [names...]', 'lint and add the skills of a git URL or a folder (default: all)')
    .option(...refFlag)
    .option(...approveFlag)
    .action(async (source, names, _, command) =>
      exitWith(await (await load()).add(source, names, command.optsWithGlobals())),
    );
  addChangeCommand('update [names...]', 'show how added skills have changed at their sources; --approve installs that')
    .option(...approveFlag)
    .action(async (names, _, command) => exitWith(await (await load()).update(names, command.optsWithGlobals())));
  addChangeCommand('remove <names...>', 'remove added skills').action(async (names, _, command) =>
    exitWith(await (await load()).remove(names, command.optsWithGlobals())),
  );
}

function declareServiceCommands(service: Command, exitWith: SetExitCode): void {
  addReportCommand(service, 'install', 'start the proxy now and at each login, or restart it with new settings')
    .option('--dry-run', 'check the settings and show the file, and change nothing')
    .action(async (_, command) => exitWith(await (await import('./service.ts')).install(command.optsWithGlobals())));
  addReportCommand(service, 'status', 'check the service; exit 1 unless it is serving').action(async (_, command) =>
    exitWith(await (await import('./service.ts')).showStatus(command.optsWithGlobals())),
  );
  addReportCommand(service, 'uninstall', 'stop the service and remove it').action(async (_, command) =>
    (await import('./service.ts')).uninstall(command.optsWithGlobals()),
  );
}

export function declareSetupCommands(program: Command, exitWith: SetExitCode): void {
  const skills = program.command('skills').alias('feed').description('list, check and add skills');
  declareSkillCommands(skills, exitWith);
  declareAddedSkillCommands(skills, exitWith);
  declareSkillViews(program);

  addWorkspaceCommand(
    program,
    'assets',
    'list the shipped skills, workers and policies, and which are overridden',
  ).action(async (_, command) => (await import('./assets.ts')).showAssets(command.optsWithGlobals()));

  // `hook` parses its own arguments, because Commander's exit code for wrong usage, 2, would block the agent.
  program
    .command('hook')
    .description("handle an agent's or git's hook, whose input is on standard input")
    .usage(`<event> [--host ${HOOK_HOST_IDS.join('|')}|git]`)
    .argument('[event...]', 'session-start, session-end, pre-tool, post-tool, stop or pre-push')
    .allowUnknownOption()
    .action(async (words, _, command) => {
      const { config } = command.optsWithGlobals();
      exitWith(await (await import('../../hook.ts')).hook(config ? [...words, '--config', config] : words));
    });

  program
    .command('routing-helper')
    .description("make the routing decisions of an agent's plugin, on standard input and output")
    .option('--models <ids>', 'the only models that the agent can call, with commas between them')
    .option('--billed', 'every call is billed, whatever the login')
    .option('--no-workflows', 'the plugin makes no calls for plan, review or consult')
    .action(async (_, command) => (await import('./routing-helper.ts')).runRoutingHelper(command.optsWithGlobals()));

  addReportCommand(
    program,
    'install',
    'add the skills, the recording hooks, the MCP server and the status line to an agent, or the push gate to git',
  )
    .summary('add skills, hooks and MCP tools to an agent')
    .usage('[options] [agents...]')
    .argument('[agents...]', `${HOST_IDS.join(', ')}, git, or all that are present`)
    .option('--dir <folder>', 'write the skills and the core contract there, for any other agent')
    .option('--guards', 'also add the hooks that can deny or block')
    .option('--no-guards', 'remove those hooks')
    .option('--route', 'route inside the agent, with its own login and no proxy')
    .option('--no-route', 'undo --route')
    .option('--proxy', 'also point the agent at `tiergate serve`, permanently')
    .option('--no-proxy', 'undo --proxy')
    .option('--url <url>', "the proxy's address, if not the one in the settings; implies --proxy")
    .option('--dry-run', 'show the changes, and write nothing')
    .action(async (names, _, command) => (await import('./install.ts')).install(names, command.optsWithGlobals()));

  addReportCommand(program, 'install-quality-gate', 'the same as `install git`')
    .option('--dry-run', 'show the changes, and write nothing')
    .action(async (_, command) => (await import('./install.ts')).install(['git'], command.optsWithGlobals()));

  addReportCommand(program, 'uninstall', 'undo `install` exactly')
    .argument('[agents...]', 'as for install (default: everything that was installed)')
    .option('--dir <folder>', 'undo `install --dir` in that folder')
    .option('--dry-run', 'show the changes, and write nothing')
    .action(async (names, _, command) => (await import('./install.ts')).uninstall(names, command.optsWithGlobals()));

  addReportCommand(program, 'reap', 'close the tmux panes of Claude Code teammates whose session has ended')
    .option('--dry-run', 'show the panes, and close none')
    .action(async (_, command) => exitWith(await (await import('./reap.ts')).reap(command.optsWithGlobals())));

  declareServiceCommands(
    program.command('service').description('keep the proxy running from login, by systemd or launchd'),
    exitWith,
  );

  addReportCommand(
    program,
    'doctor',
    'check the settings, keys, providers, prices, store, port and installed agents; exit 1 if any check fails',
  )
    .summary('check the set-up, and say how to fix it')
    .option('--live', 'also make a few small paid calls, after saying the most that they can cost')
    .action(async (_, command) => exitWith(await (await import('./doctor.ts')).runDoctor(command.optsWithGlobals())));

  addWorkspaceCommand(
    program,
    'init',
    'write the starter files that are missing from TIERGATE_HOME and from the repository',
  )
    .option('--skills', "also put the skills in the repository's .agents/skills")
    .option('--rules', "also add the starter rules to the repository's AGENTS.md")
    .action(async (_, command) => (await import('./init.ts')).runInit(command.optsWithGlobals()));
}
