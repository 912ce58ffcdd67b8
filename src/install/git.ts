import { basename, dirname, join, resolve } from 'node:path';
import { type DesiredConfig, type InstallContext, type SelfCommand, SIGNATURE } from '../agents/shared/install.ts';
import { formatSelfCommand, quoteForSh } from '../agents/shared/self-command.ts';
import type { Env } from '../config/variables.ts';
import { runGitSync } from '../lib/git.ts';

const HOOK = 'pre-push';
const BACKUP_SUFFIX = '.before-tiergate';

/** Hook managers pick their work by the script's name, so a shell script that asks for its name is run under the old one. */
function buildHookScript(self: SelfCommand): string {
  return `#!/bin/sh
# ${SIGNATURE}. \`tiergate uninstall git\` removes it, and puts any earlier hook back.
refs=$(cat)
with_refs() { { [ -z "$refs" ] || printf '%s\\n' "$refs"; } | "$@"; }
gate() { ${formatSelfCommand(self, ['hook', HOOK, '--host', 'git'])} "$@"; }

earlier="$0${BACKUP_SUFFIX}"
if [ -x "$earlier" ]; then
  shell=$(sed -nE '1s,^#!.*[/ ]((ba|da)?sh)$,\\1,p' "$earlier" 2>/dev/null)
  if [ -n "$shell" ] && grep -qE 'basename.*[$][{]?0|[$][{]0##' "$earlier" && ! grep -qE 'BASH_SOURCE|readlink|realpath' "$earlier"; then
    with_refs "$shell" -c '. "$0${BACKUP_SUFFIX}"' "$0" "$@" || exit
  else
    with_refs "$earlier" "$@" || exit
  fi
fi

if ${self.program.map((path) => `[ -e ${quoteForSh(path)} ]`).join(' && ')}; then
  with_refs gate "$@"
else
  echo 'tiergate has moved, so this push is not checked. Run \`tiergate install git\` again.' >&2
fi
`;
}

/** Asks git, because its answer covers core.hooksPath, worktrees and submodules. */
export function findGitHooksFolder(env: Env, cwd: string): string | undefined {
  const path = runGitSync(['rev-parse', '--git-path', 'hooks'], { cwd, env });
  return path === undefined ? undefined : resolve(cwd, path.replace(/\n$/, ''));
}

export function buildGitConfig({ folder, self }: InstallContext): DesiredConfig {
  const path = join(folder, HOOK);
  const isPrivate = basename(folder) === 'hooks' && /\.git(?:$|[/\\])/.test(dirname(folder));
  const shared = `core.hooksPath leads to ${folder}. Every repository that uses that folder gets the gate. Do not commit the hook: it holds this machine's paths.`;
  return {
    settings: [],
    files: [{ path, text: buildHookScript(self), executable: true, aside: path + BACKUP_SUFFIX }],
    notes: isPrivate ? [] : [shared],
  };
}
