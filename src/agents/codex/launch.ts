import { takeFlag } from '../shared/flags.ts';
import { type Launcher, PROVIDER_NAME, RUN_TOKEN_VARIABLE } from '../shared/launch.ts';
import { buildStatusHookOverrides } from './status-hook.ts';

/** Parses Codex's `-c key=value` flags in every spelling. `end` is the index of the argument after the flag. */
function parseOverrides(args: string[]): { key: string; value: string; end: number }[] {
  const own = args.includes('--') ? args.slice(0, args.indexOf('--')) : args;
  return own.flatMap((arg, index) => {
    const apart = ['-c', '--config'].includes(own[index - 1] ?? '');
    const pair = apart ? arg : (/^(?:-c=?|--config=)(.*)/s.exec(arg)?.[1] ?? '');
    const at = pair.indexOf('=');
    return at < 0 ? [] : [{ key: pair.slice(0, at).trim(), value: pair.slice(at + 1).trim(), end: index + 1 }];
  });
}

function readModelOverride(args: string[]): string | undefined {
  return parseOverrides(args)
    .findLast(({ key }) => key === 'model')
    ?.value.replace(/^["']|["']$/g, '');
}

export const launcher: Launcher = {
  readModel: (args) => takeFlag(args, '--model', '-m').value ?? readModelOverride(args),
  setUp({ url, token, model, statusCommand, limits, args }) {
    // A provider of its own: the built-in one would send a ChatGPT login, and try a WebSocket first.
    const provider = `model_providers.${PROVIDER_NAME}`;
    const given = parseOverrides(args);
    const overrides = {
      model,
      ...(!given.some(({ key }) => key === 'model_context_window') && { model_context_window: limits.context }),
      model_provider: PROVIDER_NAME,
      [`${provider}.name`]: PROVIDER_NAME,
      [`${provider}.base_url`]: `${url}/v1`,
      [`${provider}.env_key`]: RUN_TOKEN_VARIABLE,
      [`${provider}.wire_api`]: 'responses',
    };
    // Ours would replace hooks that the person gives in the same way.
    const hasHooks = given.some(({ key }) => /^hooks(?:$|\.Stop|\.state)/.test(key));
    const flags = [
      ...Object.entries(overrides).map(([key, value]) => `${key}=${JSON.stringify(value)}`),
      ...(statusCommand && !hasHooks ? buildStatusHookOverrides(statusCommand) : []),
    ].flatMap((override) => ['-c', override]);
    // Right after the user's last -c, ours win whether a subcommand's flags add to the earlier ones or replace them.
    return { env: { [RUN_TOKEN_VARIABLE]: token }, args: args.toSpliced(given.at(-1)?.end ?? 0, 0, ...flags) };
  },
};
