import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { findMisnamedFile } from '../config/misnamed.ts';
import type { Env } from '../config/variables.ts';
import type { Config } from '../core/config.ts';
import { LOOP_FILE } from '../evidence/gate.ts';
import { workspaceOf } from '../evidence/workspace.ts';
import { isInstalled } from '../launch/program.ts';
import { requireSandbox } from '../workflows/loop/sandbox/sandbox.ts';
import { readLoopSettings } from '../workflows/loop/settings.ts';
import { workerCommand } from '../workflows/loop/worker.ts';
import { attempt, type Finding, fail, pass, type Verdict, warn } from './finding.ts';

function checkWorker(root: string, env: Env): Verdict {
  const settings = readLoopSettings(root);
  const { file } = settings;
  const [program = ''] = workerCommand({ settings, root });
  if (isInstalled(program, env)) return pass(`${file} loads, and its worker ${program} is installed.`);
  return fail(
    `The worker ${program} is not installed.`,
    `Install it on the PATH, or name another \`worker\` in ${file}.`,
  );
}

async function checkSandbox(config: Config): Promise<Verdict> {
  if (!config.loop.sandbox) {
    return warn(
      "The loop's sandbox is off, so its worker can read and change whatever you can.",
      `Remove \`loop.sandbox: false\` from ${config.file}.`,
    );
  }
  await requireSandbox(config, new AbortController().signal);
  return pass("A command runs in the loop's sandbox.");
}

/** Nothing, where the workspace has no loop. No command that the file names is run. */
export async function checkLoop(config: Config, cwd: string, env: Env): Promise<Finding[]> {
  const hasLoop = (file: string) => existsSync(file) || findMisnamedFile(file);
  const root = [workspaceOf(cwd).root, cwd].find((folder) => hasLoop(join(folder, LOOP_FILE)));
  if (!root) return [];
  return [
    { check: 'loop', ...(await attempt(() => checkWorker(root, env))) },
    { check: 'sandbox', ...(await attempt(() => checkSandbox(config))) },
  ];
}
