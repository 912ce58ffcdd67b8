// Codex's status line takes only its built-in items, and it reads another model's name in a reply as a safety warning.
// What it does show is a hook's message, so a run says who answered at the end of each turn.
import { createHash } from 'node:crypto';
import type { SelfCommand } from '../shared/install.ts';
import { formatSelfCommand } from '../shared/self-command.ts';

const TIMEOUT_S = 10;
/** Codex's name for the first Stop hook that is given on its command line. */
const HOOK_KEY = `${process.platform === 'win32' ? 'C:\\<session-flags>\\' : '/<session-flags>/'}config.toml:stop:0:0`;

/** Codex runs a hook only if its settings hold this hash of it, taken over JSON with sorted keys. */
function hashHook(command: string): string {
  const hook = { event_name: 'stop', hooks: [{ async: false, command, timeout: TIMEOUT_S, type: 'command' }] };
  return `sha256:${createHash('sha256').update(JSON.stringify(hook)).digest('hex')}`;
}

/** Values for `-c`. They trust this one hook for this one run, and leave the person's hooks as they are. */
export function buildStatusHookOverrides(statusCommand: SelfCommand): string[] {
  const command = formatSelfCommand(statusCommand, ['--field', 'systemMessage'], 'powershell');
  return [
    `hooks.Stop=[{hooks=[{type="command",command=${JSON.stringify(command)},timeout=${TIMEOUT_S}}]}]`,
    `hooks.state={${JSON.stringify(HOOK_KEY)}={trusted_hash="${hashHook(command)}"}}`,
  ];
}
