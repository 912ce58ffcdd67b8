// Claude Code has room for one status line command. So that of a run calls the person's own, and then adds a row.
import { basename, dirname, join } from 'node:path';
import { resolvePath } from '../../config/paths.ts';
import { runGitSync } from '../../lib/git.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';
import { takeFlag } from '../shared/flags.ts';
import type { SelfCommand } from '../shared/install.ts';
import { readJsonSettings } from '../shared/json-settings.ts';
import { type LaunchContext, SESSION_SHOWN_VARIABLE } from '../shared/launch.ts';
import { formatSelfCommand, quoteForSh } from '../shared/self-command.ts';

/** The main checkout, whose local settings apply in all its folders and worktrees. git refuses another user's. */
function findMainCheckout({ cwd, env }: LaunchContext): string[] {
  const gitFolder = runGitSync(['rev-parse', '--path-format=absolute', '--git-common-dir'], { cwd, env })?.trim();
  return gitFolder && basename(gitFolder) === '.git' ? [dirname(gitFolder)] : [];
}

/** The files that Claude Code will read, weakest first. A command from any other must not be run. */
function listSettingsFiles(context: LaunchContext): string[] {
  const { args, env, cwd } = context;
  if (args.includes('--restricted')) return [];
  const files = {
    user: [join(resolvePath(env.CLAUDE_CONFIG_DIR || '~/.claude', cwd, env), 'settings.json')],
    project: [join(cwd, '.claude', 'settings.json')],
    local: [cwd, ...findMainCheckout(context)].map((folder) => join(folder, '.claude', 'settings.local.json')),
  };
  const sources = takeFlag(args, '--setting-sources').value?.split(/\s*,\s*/);
  return Object.entries(files).flatMap(([source, paths]) => (!sources || sources.includes(source) ? paths : []));
}

function readStatusLineSetting(path: string): unknown {
  try {
    return readJsonSettings(path).statusLine;
  } catch {
    // Claude Code reports a broken file itself, and starts without it.
    return undefined;
  }
}

/** `given` is the content of the person's own `--settings`. */
export function buildStatusLine(context: LaunchContext, statusCommand: SelfCommand, given: JsonObject): JsonObject {
  const settings = [...listSettingsFiles(context).map(readStatusLineSetting), given.statusLine].filter(isObject);
  const own: JsonObject = Object.assign({}, ...settings);
  const ours = formatSelfCommand(statusCommand, []);
  if (typeof own.command !== 'string') return { type: 'command', command: ours };
  // Both read the same input. With `eval` in a subshell, no error or `exit` in the person's command affects ours.
  const theirs = `(export ${SESSION_SHOWN_VARIABLE}=1; eval ${quoteForSh(own.command)})`;
  const command = `tiergate_input=$(cat); printf '%s\\n' "$(printf '%s\\n' "$tiergate_input" | ${theirs})"; printf %s "$tiergate_input" | ${ours}`;
  return { ...own, type: 'command', command };
}
