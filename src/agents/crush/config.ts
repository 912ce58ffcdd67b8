// Where Crush keeps its settings, and the parts of them that both `run` and `install` write.
import { join } from 'node:path';
import type { Env } from '../../config/variables.ts';
import { resolveFolder } from '../shared/install-parts.ts';
import { PROVIDER_NAME, type ProxyConnection } from '../shared/launch.ts';
import { USER_AGENT } from './traffic.ts';

export const SETTINGS_NAME = 'crush.json';

export function findFolder(env: Env, cwd: string): string {
  const usual = join(resolveFolder('XDG_CONFIG_HOME', '~/.config')(env, cwd), 'crush');
  return resolveFolder('CRUSH_GLOBAL_CONFIG', usual)(env, cwd);
}

/** Crush saves its own choices here, and they beat the user's settings. Only a project's settings beat them. */
export function findDataFolder(env: Env, cwd: string): string {
  const base = process.platform === 'win32' ? env.LOCALAPPDATA || '~/AppData/Local' : '~/.local/share';
  return resolveFolder('CRUSH_GLOBAL_DATA', join(resolveFolder('XDG_DATA_HOME', base)(env, cwd), 'crush'))(env, cwd);
}

/** The proxy as an entry of `providers`. */
export function buildProviderEntry({ url, token, model, limits }: ProxyConnection) {
  return {
    type: 'openai-compat',
    base_url: `${url}/v1`,
    api_key: token,
    extra_headers: { 'User-Agent': USER_AGENT },
    models: [
      {
        id: model,
        name: model,
        context_window: limits.context,
        default_max_tokens: limits.output,
        supports_attachments: true,
      },
    ],
  };
}

export function buildModelChoice(model: string) {
  const choice = { provider: PROVIDER_NAME, model };
  return { large: choice, small: choice };
}
