// The configuration for routing inside an agent, which calls Anthropic's models itself with its own credentials.
import type { Config } from '../core/config.ts';
import { TIERS } from '../core/model.ts';
import { getFamilyTier, isWellFormed } from './claude-ids.ts';
import { type ConfigSources, loadConfig } from './load.ts';
import type { FileSettings } from './schema.ts';
import { shipped } from './shipped.ts';

/** A tier that the settings give to another provider has its default model here. No key is read for any of them. */
function withAnthropicTiers(settings: FileSettings): FileSettings {
  const isAnthropic = (id: string) =>
    isWellFormed(id) && (settings.models[id]?.provider ?? 'anthropic') === 'anthropic';
  const tiers = Object.entries(settings.tiers).map(([tier, names]) => [tier, [names].flat().find(isAnthropic)]);
  return {
    ...settings,
    use: 'anthropic',
    tiers: Object.fromEntries(tiers.filter(([, id]) => id)),
    models: Object.fromEntries(Object.entries(settings.models).filter(([id]) => isAnthropic(id))),
    providers: { anthropic: { apiKeyEnv: null } },
    routing: { ...settings.routing, routeModels: [] },
  };
}

/** A tier whose model the agent cannot call gets the newest of the same family that it can, if there is one. */
function withCallableTiers(settings: FileSettings, callable: string[]): FileSettings {
  const newestFirst = Object.keys(shipped.models).filter((id) => callable.includes(id));
  const tiers = TIERS.map((tier) => {
    const [wanted = shipped.uses.anthropic[tier]] = [settings.tiers[tier]].flat();
    const nearest = newestFirst.find((id) => getFamilyTier(id) === getFamilyTier(wanted));
    return [tier, callable.includes(wanted) ? wanted : (nearest ?? wanted)];
  });
  return { ...settings, tiers: Object.fromEntries(tiers) };
}

/** `callable` is given for an agent that can call only the models of its own catalogue. */
export function loadAgentConfig({ env, ...sources }: ConfigSources, callable?: string[]): Config {
  const editSettings = (settings: FileSettings) =>
    callable ? withCallableTiers(withAnthropicTiers(settings), callable) : withAnthropicTiers(settings);
  return loadConfig({ ...sources, env: { ...env, UPSTREAM_OPENAI_URL: undefined }, editSettings });
}
