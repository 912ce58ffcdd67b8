// `worker`, which does the work of `tick` and `trial` for other machines.
import type { Command } from 'commander';
import { addReportCommand, type SetExitCode } from '../../declare.ts';

export function declareWorkerCommands(program: Command, exitWith: SetExitCode): void {
  const worker = program
    .command('worker')
    .alias('worker-serve')
    .description("do other machines' work for tick and trial, through the PostgreSQL store (paid)")
    .addHelpText('after', '\nTo see the options of a worker, such as --concurrency: tiergate worker serve --help');
  const load = () => import('./worker.ts');

  addReportCommand(worker, 'serve', 'take jobs until interrupted (the default)', true)
    .option('--concurrency <n>', 'how many jobs to run at once', '2')
    .option('--env <names...>', "the variables of this machine that a job's `env` may name")
    .action(async (_, command) => exitWith(await (await import('./serve.ts')).serve(command.optsWithGlobals())));
  addReportCommand(worker, 'list', 'show the live workers and the latest jobs', false).action(async (_, command) =>
    exitWith(await (await load()).list(command.optsWithGlobals())),
  );
  addReportCommand(worker, 'logs <job>', "show a job's commands, and the end of its output").action(
    async (job, _, command) => exitWith(await (await load()).logs(job, command.optsWithGlobals())),
  );
  addReportCommand(worker, 'cancel <job>', 'stop a job; exit 1 if it has ended already').action(
    async (job, _, command) => exitWith(await (await load()).cancel(job, command.optsWithGlobals())),
  );
}
