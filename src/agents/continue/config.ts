// The parts of Continue's config.yaml that both `run` and `install` write.
import { resolveFolder } from '../shared/install-parts.ts';
import { PROVIDER_NAME, type ProxyConnection } from '../shared/launch.ts';
import { USER_AGENT } from './traffic.ts';

export const CONFIG_NAME = 'config.yaml';
/** Continue refuses a file without these. */
export const REQUIRED_FIELDS = { name: 'Local Config', version: '1.0.0', schema: 'v1' };

export const findFolder = resolveFolder('CONTINUE_GLOBAL_DIR', '~/.continue');

/** Continue looks a secret up in its environment first. */
export const referToVariable = (name: string) => `\${{ secrets.${name} }}`;

/** The proxy as an entry of `models`. */
export function buildModelEntry({ url, token, model, limits }: ProxyConnection, userAgent = USER_AGENT) {
  return {
    name: PROVIDER_NAME,
    provider: 'openai',
    model,
    apiBase: `${url}/v1`,
    apiKey: token,
    roles: ['chat'],
    capabilities: ['tool_use', 'image_input'],
    defaultCompletionOptions: { contextLength: limits.context, maxTokens: limits.output },
    // Only the name in lower case replaces the SDK's own.
    requestOptions: { headers: { 'user-agent': userAgent } },
  };
}
