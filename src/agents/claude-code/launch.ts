import { resolve } from 'node:path';
import { isTier } from '../../core/model.ts';
import type { JsonObject } from '../../lib/json.ts';
import { readTextFile } from '../../lib/text-file.ts';
import { takeFlag } from '../shared/flags.ts';
import { mergeSettings, parseJsonSettings, writeJsonSettings } from '../shared/json-settings.ts';
import type { Launcher } from '../shared/launch.ts';
import { buildStatusLine } from './status-line.ts';

/** Each would send requests elsewhere, or with another credential. */
const CLEARED_VARIABLES = [
  'ANTHROPIC_API_KEY',
  'ANTHROPIC_CUSTOM_HEADERS',
  'ANTHROPIC_UNIX_SOCKET',
  'CLAUDE_CODE_OAUTH_TOKEN',
  'CLAUDE_CODE_USE_ANTHROPIC_AWS',
  'CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD',
  'CLAUDE_CODE_USE_BEDROCK',
  'CLAUDE_CODE_USE_FOUNDRY',
  'CLAUDE_CODE_USE_GATEWAY',
  'CLAUDE_CODE_USE_MANTLE',
  'CLAUDE_CODE_USE_VERTEX',
];

function readSettingsFlag(value: string | undefined, cwd: string): JsonObject {
  if (value === undefined) return {};
  return parseJsonSettings(value.trimStart().startsWith('{') ? value : readTextFile(resolve(cwd, value)), '--settings');
}

export const launcher: Launcher = {
  readModel: (args) => takeFlag(args, '--model').value,
  setUp(context) {
    const { url, token, model, routedModel, statusCommand, limits, args, cwd, folder } = context;
    const env = {
      ...Object.fromEntries(CLEARED_VARIABLES.map((name) => [name, ''])),
      ANTHROPIC_BASE_URL: url,
      // Unlike an API key, this replaces a subscription's login without asking.
      ANTHROPIC_AUTH_TOKEN: token,
      ANTHROPIC_MODEL: model,
      // This keeps routing in /model, as its first row. A row of its own would be saved in the person's settings when
      // picked, and a plain `claude` would then ask Anthropic for a model that does not exist.
      ...(routedModel && { ANTHROPIC_DEFAULT_MODEL: routedModel }),
      // Claude Code has aliases with our tiers' names, and would otherwise replace a tier with a model id of its own.
      ...(isTier(model) && { [`ANTHROPIC_DEFAULT_${model.toUpperCase()}_MODEL`]: model }),
      // Behind a proxy it otherwise lets Claude send each argument only once it is whole, so a long Write looks hung.
      CLAUDE_CODE_ENABLE_FINE_GRAINED_TOOL_STREAMING: '1',
      CLAUDE_CODE_GATEWAY_HINT_HEADERS: '1',
      CLAUDE_CODE_MAX_CONTEXT_TOKENS: String(limits.context),
    };
    // A settings file's `env` overrides the environment, and --settings overrides the user's and the project's files.
    const given = takeFlag(args, '--settings');
    const settings = readSettingsFlag(given.value, cwd);
    const status = statusCommand && { statusLine: buildStatusLine(context, statusCommand, settings) };
    const file = writeJsonSettings(folder, mergeSettings(settings, { env, ...status }));
    return { env, args: ['--settings', file, ...given.rest] };
  },
};
