import { join, resolve } from 'node:path';
import { UsageError } from '../../lib/errors.ts';
import { takeFlag } from '../shared/flags.ts';
import { writeJsonSettings } from '../shared/json-settings.ts';
import { type LaunchContext, type Launcher, PROVIDER_NAME, type ProxyConnection } from '../shared/launch.ts';
import { USER_AGENT } from './traffic.ts';

/** The proxy as an entry of providers.json. Cline drops the whole file if an entry has no time. */
export function buildProviderEntry({ url, token, model, limits }: ProxyConnection, headers = {}) {
  const settings = {
    provider: PROVIDER_NAME,
    baseUrl: `${url}/v1`,
    apiKey: token,
    model,
    headers: { 'User-Agent': USER_AGENT, ...headers },
    contextWindow: limits.context,
    maxTokens: limits.output,
  };
  return { settings, updatedAt: new Date(0).toISOString() };
}

/** A subagent's requests name no directory, so its edits and checks would belong to no workspace. */
function buildWorkspaceHeader({ args, cwd }: LaunchContext): Record<string, string> {
  const directory = resolve(cwd, takeFlag(args, '--cwd', '-c').value ?? '');
  // Cline has yet to choose a new worktree's path, and it refuses a header that is not plain text.
  return args.includes('--worktree') || /[^ -~]/.test(directory) ? {} : { 'x-tiergate-workspace': directory };
}

function refuseBypass({ args, env }: LaunchContext): void {
  if (takeFlag(args, '--data-dir').value !== undefined || env.CLINE_SANDBOX?.trim() === '1') {
    throw new UsageError(
      'With --data-dir or CLINE_SANDBOX, Cline would use the provider saved there and bypass tiergate. Set CLINE_DATA_DIR instead.',
    );
  }
  if (args.includes('--zen') || args.includes('-z')) {
    throw new UsageError(
      "With --zen, Cline's background hub would do the work and bypass tiergate. Leave it out, or use tiergate install cline --proxy.",
    );
  }
}

export const launcher: Launcher = {
  readModel: (args) => takeFlag(args, '--model', '-m').value,
  setUp(context) {
    refuseBypass(context);
    const providers = writeJsonSettings(context.folder, {
      version: 1,
      lastUsedProvider: PROVIDER_NAME,
      providers: { [PROVIDER_NAME]: buildProviderEntry(context, buildWorkspaceHeader(context)) },
    });
    return {
      args: takeFlag(context.args, '--provider', '-P', '--key', '-k').rest,
      env: {
        CLINE_PROVIDER_SETTINGS_PATH: providers,
        // Cline hands its work to a shared background hub. One that is running has the user's provider, and one that
        // started now would keep ours after the run. Under a file, no hub can be found or registered, so Cline does
        // the work itself. Its own switch for that is ignored in interactive sessions.
        CLINE_HUB_DISCOVERY_PATH: join(providers, 'no-hub', 'hub.json'),
      },
    };
  },
};
