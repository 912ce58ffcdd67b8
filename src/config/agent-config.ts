// The configuration for routing inside an agent, which calls Anthropic's models itself with its own credentials.
import type { Config } from '../core/config.ts';
import { isWellFormed } from './claude-ids.ts';
import { type ConfigSources, loadConfig } from './load.ts';
import type { FileSettings } from './schema.ts';

/** A tier that the settings give to another provider has its default model here. No key is read for any of them. */
function withAnthropicTiers(settings: FileSettings): FileSettings {
  const isAnthropic = (id: string) =>
    isWellFormed(id) && (settings.models[id]?.provider ?? 'anthropic') === 'anthropic';
  return {
    ...settings,
    tiers: Object.fromEntries(Object.entries(settings.tiers).filter(([, id]) => isAnthropic(id))),
    models: Object.fromEntries(Object.entries(settings.models).filter(([id]) => isAnthropic(id))),
    providers: { anthropic: { apiKeyEnv: null } },
    routing: { ...settings.routing, routeModels: [] },
  };
}

export function loadAgentConfig({ env, ...sources }: ConfigSources): Config {
  return loadConfig({ ...sources, env: { ...env, UPSTREAM_OPENAI_URL: undefined }, editSettings: withAnthropicTiers });
}
