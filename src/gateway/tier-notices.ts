// Tells the user when work goes to another model than the settings say, and how to change that.
import type { Logger } from 'pino';
import type { Config } from '../core/config.ts';
import type { HubRequest } from '../core/hub.ts';
import { type Model, TIERS, type Tier } from '../core/model.ts';
import { measureRequest } from '../core/request-size.ts';
import { describeSubstitution, EMPTY_ROUTING_HISTORY, type Substitution } from '../core/route.ts';
import { findNearestModel } from '../routing/model-plan.ts';
import { type Requirements, readRequirements } from '../routing/requirements.ts';
import { getUpstreamLimits } from '../upstreams/registry.ts';

export interface TierNotice {
  detail: string;
  fix: string;
  /** Set if it concerns only this agent. */
  agent?: string;
}

const AUTO_MODE = "Claude Code's auto permission mode";
const OTHER_MODE = 'start it with `--permission-mode acceptEdits`';

function requireFields(fields: object): Requirements {
  const hub: HubRequest = { model: 'auto', messages: [{ role: 'user', content: 'Hello' }], ...fields };
  return readRequirements({ hub, stream: false, dropped: [] }, measureRequest(hub), getUpstreamLimits);
}

function findModel(config: Config, tier: Tier, requirements: Requirements): Model {
  return findNearestModel({ config, input: { requirements, past: EMPTY_ROUTING_HISTORY }, decision: {} }, tier).model;
}

function describeMove(tier: Tier, model: Model): string {
  const work = tier === 'fable' ? 'plans and reviews go' : `the ${tier} tier's work goes`;
  return `${work} to ${model.id}${model.tier === tier ? '' : ` (the ${model.tier} tier)`}`;
}

function listKeyNotices(config: Config): TierNotice[] {
  const { tierLists, tiers } = config.catalogue;
  return config.providers.flatMap((provider) => {
    const served = TIERS.filter((tier) => tierLists[tier]?.some((model) => model.provider.name === provider.name));
    if (provider.usable || served.length === 0) return [];
    const lost = served.filter((tier) => !tiers[tier]?.provider.usable);
    const moves = lost.map((tier) => describeMove(tier, findModel(config, tier, requireFields({}))));
    const result = moves.join(', and ') || `${provider.name} cannot take over when another host fails`;
    return {
      detail: `${provider.apiKeyEnv} is not set, so ${result}.`,
      fix: `Set it where tiergate starts, or choose other models with \`use\` or \`tiers\`.`,
    };
  });
}

/** That mode has the provider check each command, by a field that only Claude's API has. */
function listAutoModeNotices(config: Config): TierNotice[] {
  const requirements = requireFields({ safeguards: [] });
  const plain = requireFields({});
  const lacksMode = (model: Model) => requirements.findDegraded(model) && !plain.findDegraded(model);
  const lacking = TIERS.flatMap((tier) => {
    const own = config.catalogue.tiers[tier];
    if (!own?.provider.usable || !lacksMode(own)) return [];
    const model = findModel(config, tier, requirements);
    // A later model in the tier's own list is what the settings ask for.
    return !lacksMode(model) && config.catalogue.tierLists[tier]?.includes(model) ? [] : [{ tier, own, model }];
  });
  if (lacking.length === 0) return [];
  const agent = 'claude-code';
  if (lacking.some(({ model }) => lacksMode(model))) {
    const detail = `No tier's model supports ${AUTO_MODE}, so in that mode it will refuse to run commands.`;
    return [{ agent, detail, fix: `Leave that mode, or ${OTHER_MODE}.` }];
  }
  const names = [...new Set(lacking.map(({ own }) => own.id))].join(' or ');
  const moves = lacking.map(({ tier, model }) => describeMove(tier, model)).join(', and ');
  const detail = `${AUTO_MODE} does not work with ${names}, so in that mode ${moves}.`;
  return [{ agent, detail, fix: `To use your own models, leave that mode, or ${OTHER_MODE}.` }];
}

/** What the settings alone show. In preview mode no key is set, which is said elsewhere. */
export function listTierNotices(config: Config): TierNotice[] {
  return config.mode === 'preview' ? [] : [...listKeyNotices(config), ...listAutoModeNotices(config)];
}

const warned = new WeakMap<Config, Set<string>>();

/** Warns once for each tier and substitute, until the settings change. */
export function warnOfSubstitution({ config, log }: { config: Config; log: Logger }, substitution: Substitution): void {
  const known = warned.get(config) ?? new Set();
  const name = `${substitution.tier} ${substitution.to}`;
  if (known.has(name)) return;
  warned.set(config, known.add(name));
  const { detail, fix } = describeSubstitution(substitution);
  log.warn(`${detail} ${fix}`);
}
