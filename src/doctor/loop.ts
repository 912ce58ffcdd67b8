import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Env } from '../config/variables.ts';
import type { Config } from '../core/config.ts';
import { LOOP_FILE } from '../evidence/gate.ts';
import { resolveWorkspace } from '../evidence/workspace.ts';
import { isInstalled } from '../launch/is-installed.ts';
import { findMisnamedFile } from '../lib/misnamed-file.ts';
import { requireSandbox } from '../loop/sandbox/sandbox.ts';
import { readLoopSettings } from '../loop/settings.ts';
import { resolveWorkerCommand } from '../loop/stages/agent.ts';
import { type DoctorFinding, type DoctorResult, fail, pass, runCheckSafely, warn } from './finding.ts';

function checkWorker(root: string, env: Env): DoctorResult {
  const settings = readLoopSettings(root);
  const { file } = settings;
  const [program = ''] = resolveWorkerCommand({ settings, root });
  if (isInstalled(program, env)) return pass(`${file} loads, and its worker ${program} is installed.`);
  return fail(
    `The worker ${program} is not installed.`,
    `Install it on the PATH, or name another \`worker\` in ${file}.`,
  );
}

async function checkSandbox(config: Config): Promise<DoctorResult> {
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
export async function checkLoop(config: Config, cwd: string, env: Env): Promise<DoctorFinding[]> {
  const hasLoop = (file: string) => existsSync(file) || findMisnamedFile(file);
  const root = [resolveWorkspace(cwd).root, cwd].find((folder) => hasLoop(join(folder, LOOP_FILE)));
  if (!root) return [];
  return [
    { check: 'loop', ...(await runCheckSafely(() => checkWorker(root, env))) },
    { check: 'sandbox', ...(await runCheckSafely(() => checkSandbox(config))) },
  ];
}
