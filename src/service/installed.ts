// Finds this machine's service manager, and the service that it has.
import { existsSync } from 'node:fs';
import type { Env } from '../config/variables.ts';
import { findOnPath } from '../install/self-command.ts';
import { readTextFile } from '../lib/text-file.ts';
import { openLaunchd } from './launchd.ts';
import { FILE_MARK, type ServiceManager } from './manager.ts';
import { openSystemd } from './systemd.ts';

export function findServiceManager(env: Env): ServiceManager | undefined {
  if (findOnPath('launchctl', env).length > 0) return openLaunchd(env);
  return findOnPath('systemctl', env).length > 0 ? openSystemd(env) : undefined;
}

/** The text of the service's file, if there is one and tiergate wrote it. */
export function readServiceFile({ file }: ServiceManager): string | undefined {
  const text = existsSync(file) ? readTextFile(file) : '';
  return text.includes(FILE_MARK) ? text : undefined;
}
