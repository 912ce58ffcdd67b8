import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { isObject } from '../../lib/json.ts';
import { buildConfig, chooseSettingsFile, resolveConfigFolder, SETTINGS_NAMES } from '../opencode/install.ts';
import type { AgentInstaller, SettingEntry } from '../shared/install.ts';
import { readJsonSettings } from '../shared/json-settings.ts';
import { KILO_MODEL_SETTINGS } from './launch.ts';

const NAMES = [...SETTINGS_NAMES, 'kilo.jsonc', 'kilo.json'];

/**
 * If Kilo finds settings at its first start, and they say nothing about the shell, it takes them for an earlier
 * version's and allows every command. An empty set of rules keeps ours from causing that, and changes no permission.
 */
function keepShellPrompts(folder: string): SettingEntry[] {
  if (existsSync(join(folder, '.bash-permission-migrated'))) return [];
  const hasRules = [...NAMES, 'config.json'].some((name) => {
    const { permission = {} } = readJsonSettings(join(folder, name));
    return !isObject(permission) || !isDeepStrictEqual(permission.bash ?? {}, {});
  });
  return hasRules ? [] : [{ how: 'offer', at: ['permission', 'bash'], value: {} }];
}

export const installer: AgentInstaller = {
  findFolder: resolveConfigFolder('KILO_CONFIG_DIR', 'kilo'),
  buildConfig: (context) =>
    buildConfig(
      context,
      chooseSettingsFile(context.folder, NAMES),
      KILO_MODEL_SETTINGS,
      keepShellPrompts(context.folder),
    ),
};
