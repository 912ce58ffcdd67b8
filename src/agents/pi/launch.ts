import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { takeFlag, withoutProvider } from '../shared/flags.ts';
import { type Launcher, PROVIDER_NAME, RUN_TOKEN_VARIABLE } from '../shared/launch.ts';

/** These call no model, and must be its first argument. */
const SUBCOMMANDS = ['install', 'remove', 'uninstall', 'update', 'list', 'config', 'auth', 'mcp'];
const THINKING_SUFFIX = /:(?:off|minimal|low|medium|high|xhigh|max)$/;
/** Without the affinity headers, pi's requests carry no session id. */
export const COMPAT = { sendSessionAffinityHeaders: true, supportsDeveloperRole: false };

export const launcher: Launcher = {
  readModel: (args, isListed) =>
    withoutProvider(takeFlag(args, '--model').value?.replace(THINKING_SUFFIX, ''), isListed),
  setUp({ url, token, model, limits, args, folder }) {
    const env = { [RUN_TOKEN_VARIABLE]: token };
    if (SUBCOMMANDS.includes(args[0] ?? '')) return { env };
    const provider = {
      baseUrl: `${url}/v1`,
      apiKey: `$${RUN_TOKEN_VARIABLE}`,
      api: 'openai-completions',
      models: [
        {
          id: model,
          name: model,
          reasoning: true,
          input: ['text', 'image'],
          cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
          contextWindow: limits.context,
          maxTokens: limits.output,
          compat: COMPAT,
        },
      ],
    };
    // An extension adds a provider beside the user's, where another models.json would need another home.
    const extension = join(folder, `${PROVIDER_NAME}.js`);
    writeFileSync(
      extension,
      `export default (pi) => pi.registerProvider('${PROVIDER_NAME}', ${JSON.stringify(provider)});\n`,
    );
    const given = takeFlag(takeFlag(args, '--provider').rest, '--model');
    const thinking = THINKING_SUFFIX.exec(given.value ?? '')?.[0] ?? '';
    return {
      env,
      args: ['--extension', extension, '--provider', PROVIDER_NAME, '--model', model + thinking, ...given.rest],
    };
  },
};
