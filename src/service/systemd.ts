import { resolvePath } from '../config/paths.ts';
import type { Env } from '../config/variables.ts';
import { FILE_MARK, requireCommand, type ServiceManager } from './manager.ts';

const UNIT = 'tiergate.service';
/** systemd refuses a program whose path holds a quote or a backslash, but takes that path as an argument. */
const LAUNCHER = ['/bin/sh', '-c', 'exec "$0" "$@"'];
const NO_SESSION =
  'It needs a systemd login session, which a container, `su` and `sudo` do not give. Log in as this user, or run `tiergate serve` under another supervisor.';

/** systemd reads JSON's escapes. It expands % everywhere, and $ in a command. */
const quote = (text: string) => JSON.stringify(text).replaceAll('%', '%%');
const quoteArgument = (text: string) => quote(text).replaceAll('$', () => '$$');

function readWords(unit: string, setting: string): string[] {
  const lines = unit.split('\n').filter((line) => line.startsWith(`${setting}=`));
  const words = lines.flatMap((line) => line.match(/"(?:[^"\\]|\\["\\bfnrt]|\\u[\da-f]{4})*"/g) ?? []);
  return words.map((word) => String(JSON.parse(word)).replaceAll('%%', '%'));
}

export function openSystemd(env: Env): ServiceManager {
  const file = resolvePath(`~/.config/systemd/user/${UNIT}`, '.', env);
  const systemctl = (args: string[], fix?: string) => requireCommand(['systemctl', '--user', ...args], env, fix);
  const show = () => systemctl(['show', UNIT, '--property=LoadState,SubState,UnitFileState'], NO_SESSION).split('\n');
  return {
    name: 'systemd',
    file,
    logCommand: 'journalctl --user --unit tiergate',
    format: ({ command, env: variables }, { unset, stopSeconds }) =>
      [
        `# ${FILE_MARK}`,
        '[Unit]',
        'Description=tiergate, a routing proxy for coding agents',
        // A keychain may be locked, or a database down, for a long while after login.
        'StartLimitIntervalSec=0',
        '',
        '[Service]',
        `ExecStart=${[...LAUNCHER, ...command].map(quoteArgument).join(' ')}`,
        ...Object.entries(variables).map(([name, value]) => `Environment=${quote(`${name}=${value}`)}`),
        `UnsetEnvironment=${unset.join(' ')}`,
        'SyslogIdentifier=tiergate',
        'Restart=always',
        'RestartSec=3',
        // The proxy still needs its child processes while its last requests finish.
        'KillMode=mixed',
        `TimeoutStopSec=${stopSeconds}`,
        '',
        '[Install]',
        'WantedBy=default.target',
        '',
      ].join('\n'),
    parse: (unit) => ({
      command: readWords(unit, 'ExecStart')
        .slice(LAUNCHER.length)
        .map((word) => word.replaceAll('$$', '$')),
      env: Object.fromEntries(readWords(unit, 'Environment').map((pair) => pair.split(/=(.*)/s, 2))),
    }),
    readState() {
      const lines = show();
      return { isRunning: lines.includes('SubState=running'), startsAtLogin: lines.includes('UnitFileState=enabled') };
    },
    start() {
      // Given a path, it also links the unit for a manager whose XDG_CONFIG_HOME is elsewhere.
      systemctl(['enable', file]);
      systemctl(['restart', UNIT]);
    },
    async stop() {
      if (show().includes('LoadState=not-found')) return;
      systemctl(['stop', UNIT]);
      systemctl(['disable', UNIT]);
    },
  };
}
