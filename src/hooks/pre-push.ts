// Git's pre-push hook. Unlike the other hooks it fails closed, since a push that went through would look checked.

import type { WorkConfig } from '../core/config.ts';
import type { WorkChange } from '../core/work.ts';
import { LOOP_FILE, readGate } from '../evidence/gate.ts';
import { recordWork } from '../evidence/journal.ts';
import { runCheck } from '../evidence/run-check.ts';
import { loadRunners } from '../evidence/shell/read.ts';
import { shellCommand } from '../evidence/strict-shell.ts';
import { resolveWorkspace } from '../evidence/workspace.ts';
import { getErrorMessage, UsageError } from '../lib/errors.ts';
import { runGitSync } from '../lib/git.ts';
import { openStore } from '../store/open.ts';

function git(...args: string[]): string {
  return runGitSync(args)?.trim() ?? '';
}

/** Git gives a line for each ref: its local name and object, then the remote's. An object of zeros is a deletion. */
function parsePushedObjects(input: string): string[] {
  const lines = input.split('\n').filter((line) => line.trim());
  return lines.map((line) => {
    const object = line.trim().split(' ').at(-3) ?? '';
    if (/^[0-9a-f]{40,64}$/.test(object)) return object;
    throw new UsageError("the input is not git's list of refs. Pass the hook's standard input on unchanged.");
  });
}

function differsFromWorkingTree(objects: string[]): boolean {
  const trees = git('rev-parse', ...['HEAD', ...objects].map((object) => `${object}^{tree}`)).split('\n');
  // git gives no trees if it fails, as it does for a tag that points at a file.
  const isOtherTree = objects.length > 0 && (trees[0] === '' || new Set(trees).size > 1);
  return isOtherTree || git('status', '--porcelain', '--', ':/', ':/!.tiergate', ':/!.workflow') !== '';
}

/** A simple command runs without a shell, so that the check is recorded under the same name as everywhere else. */
function toCheckCommand(command: string): { command: string[]; start?: string[] } {
  if (/^[\w./-]+( [\w@%+=:,./-]+)*$/.test(command)) return { command: command.split(' ') };
  return { command: ['sh', '-c', command], start: shellCommand(command) };
}

async function recordChanges(config: WorkConfig, workspace: string, changes: WorkChange[]): Promise<void> {
  const store = await openStore(config.store);
  const events = changes.map((change) => ({ ...change, at: Date.now() }));
  await recordWork(store, workspace, events).finally(() => store.close());
}

/** Throws if the push is to be refused. */
export async function guardPush(input: string, config: WorkConfig, say: (message: string) => void): Promise<void> {
  const objects = parsePushedObjects(input);
  const sent = objects.filter((object) => /[^0]/.test(object));
  if (objects.length > 0 && sent.length === 0) return;
  const { key: workspace, root } = resolveWorkspace(process.cwd());
  const commands = readGate(root);
  if (commands.length === 0)
    return say(`found no checks, so this push is unchecked. Name some under gate: in ${LOOP_FILE}.`);
  if (differsFromWorkingTree(sent))
    say('the working tree differs from what is pushed, and the checks run on the working tree.');
  // With these set, a test that makes a repository of its own would write to this one.
  for (const name of git('rev-parse', '--local-env-vars').split('\n')) delete process.env[name];

  const runners = await loadRunners(config.evidence.runners);
  const where = { site: { root, directory: root }, stdout: process.stderr, stderr: process.stderr };
  for (const command of commands) {
    say(`running ${command}`);
    const { code, change } = await runCheck(runners, { ...toCheckCommand(command), ...where }).catch((error) => {
      throw new UsageError(
        `${command} could not start (${getErrorMessage(error)}). Install it, or set gate: in ${LOOP_FILE}.`,
      );
    });
    const failed = code !== 0 || change.result === 'fail';
    await recordChanges(config, workspace, failed ? [change, { type: 'guard', guard: 'push' }] : [change]).catch(
      (error) => say(`the result could not be recorded. ${getErrorMessage(error)}`),
    );
    if (failed) throw new UsageError(`${command} failed (${change.detail}). Fix what it reports, and push again.`);
    if (change.result === 'unknown') say(`${command} gave no clear result (${change.detail}).`);
  }
}
