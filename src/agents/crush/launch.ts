import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { takeFlag, withoutProvider } from '../shared/flags.ts';
import { toObjectOrEmpty } from '../shared/hooks.ts';
import { readJsonSettings } from '../shared/json-settings.ts';
import { type Launcher, PROVIDER_NAME, RUN_TOKEN_VARIABLE } from '../shared/launch.ts';
import { mirrorFolder } from '../shared/mirror-folder.ts';
import { buildModelChoice, buildProviderEntry, findDataFolder, findFolder, SETTINGS_NAME } from './config.ts';

const MODEL_FLAGS = ['--model', '-m'];

function listProjectFiles(folder: string): string[] {
  const above = dirname(folder) === folder ? [] : listProjectFiles(dirname(folder));
  return [join(folder, SETTINGS_NAME), join(folder, `.${SETTINGS_NAME}`), ...above];
}

export const launcher: Launcher = {
  readModel: (args, isListed) => withoutProvider(takeFlag(args, ...MODEL_FLAGS).value, isListed),
  setUp(context) {
    const { token, model, args, env, cwd, folder } = context;
    const data = findDataFolder(env, cwd);
    const project = resolve(cwd, takeFlag(args, '--cwd', '-c').value ?? '.');
    // A project's choice of model beats ours, unless its provider is switched off.
    const others = [join(findFolder(env, cwd), SETTINGS_NAME), ...listProjectFiles(project)].flatMap((path) =>
      Object.keys(toObjectOrEmpty(readJsonSettings(path).providers)),
    );
    const settings = {
      ...readJsonSettings(join(data, SETTINGS_NAME)),
      models: buildModelChoice(model),
      providers: {
        ...Object.fromEntries(others.map((name) => [name, { disable: true }])),
        [PROVIDER_NAME]: { ...buildProviderEntry({ ...context, token: `$${RUN_TOKEN_VARIABLE}` }), disable: false },
      },
    };
    const mirror = join(folder, 'data');
    mkdirSync(data, { recursive: true });
    const saveFiles = mirrorFolder(data, mirror, SETTINGS_NAME);
    writeFileSync(join(mirror, SETTINGS_NAME), JSON.stringify(settings), { flag: 'wx', mode: 0o600 });
    return {
      env: { [RUN_TOKEN_VARIABLE]: token, CRUSH_GLOBAL_DATA: mirror, CRUSH_DISABLE_DEFAULT_PROVIDERS: '1' },
      args: takeFlag(args, ...MODEL_FLAGS, '--small-model').rest,
      saveFiles,
    };
  },
};
