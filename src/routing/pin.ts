import { getFamilyTier, isClaude } from '../config/claude-ids.ts';
import { type Config, listServingModels } from '../core/config.ts';
import { isTier, type Model, type Tier } from '../core/model.ts';
import type { AgentTurn } from '../core/turn.ts';
import { RequestError } from '../lib/errors.ts';
import { isModelAllowed } from './allowed-tiers.ts';
import type { Requirements } from './requirements.ts';

interface PinInput {
  allowedTiers?: Tier[];
  requirements: Requirements;
}

/** A tier or a model that was asked for by name, and so overrides the rules. */
export interface Pin {
  name: string;
  model: Model;
  /** Set when a tier was named and not an exact model, so that the request may fall back after an error. */
  tier?: Tier;
  /** Named in the message, and not by the client. */
  byPerson?: boolean;
  /** Read from plain words, such as "use opus for this", and not from `tier:NAME`. */
  inWords?: boolean;
  reason: string;
}

/**
 * A strict pin keeps the client's effort, and fails where its model cannot serve it. Plain words are only a wish, and
 * change nothing but the model that is tried first.
 */
export function isStrictPin(pin: Pin | undefined): boolean {
  return pin !== undefined && !pin.inWords;
}

/** In preview mode every model counts, so that the preview shows where a request would go. */
export function isUsable(config: Config, model: Model | undefined): model is Model {
  return model !== undefined && (model.provider.usable || config.mode === 'preview');
}

export function pinTier(config: Config, tier: Tier, reason: string): Pin {
  const model = config.catalogue.tiers[tier];
  if (isUsable(config, model)) return { name: tier, model, tier, reason };
  const configured = config.catalogue.tiers[tier];
  const fix = configured ? `Set ${configured.provider.apiKeyEnv}` : `Set tiers.${tier} in the configuration`;
  throw new RequestError(400, `The ${tier} tier cannot be used. ${fix} and restart tiergate, or ask for "auto".`);
}

/** Why a tier that is set up should not be given a request, as the end of a sentence about it. */
function findObjection(config: Config, tier: Tier, { allowedTiers, requirements }: PinInput): string | undefined {
  if (!isModelAllowed(config, allowedTiers, tier)) return 'is not allowed for this key';
  const objections = (config.catalogue.tierLists[tier] ?? [])
    .filter((model) => isUsable(config, model))
    .map((model) => requirements.findUnsupported(model) ?? requirements.findDegraded(model));
  return objections.includes(undefined) ? undefined : objections[0];
}

/** The pin for a tier that a message asks for in plain words, or why the request is routed after all. */
export function pinWishedTier(config: Config, tier: Tier, input: PinInput): { pin?: Pin; refusal?: string } {
  const model = config.catalogue.tiers[tier];
  const reason = `the message asks for the ${tier} tier`;
  if (!isUsable(config, model)) return { refusal: `${reason}, which is not set up` };
  const objection = findObjection(config, tier, input);
  if (objection) return { refusal: `${reason}, which ${objection}` };
  return { pin: { name: tier, model, tier, reason, byPerson: true, inWords: true } };
}

/**
 * Agents name Haiku for their light subagents, whoever serves them. Where it cannot be called, it stands for the cheap
 * tier. Any other Claude name may only have been inherited from the main conversation, and is routed as that is.
 */
function pinHaiku(config: Config, name: string, input: PinInput & { turn: AgentTurn }): Pin | undefined {
  const tier = getFamilyTier(name);
  if (tier !== 'cheap' || input.turn.subagent === undefined) return undefined;
  const model = config.catalogue.tiers[tier];
  if (!isUsable(config, model) || isClaude(model.baseId) || findObjection(config, tier, input)) return undefined;
  return { name, model, tier, reason: 'the client named Haiku, which stands for the cheap tier here' };
}

/** What the client's model name pins. Undefined when the request is to be routed. */
export function findClientPin(config: Config, name: string, input: PinInput & { turn: AgentTurn }): Pin | undefined {
  const { catalogue } = config;
  const forwarding = config.mode === 'forwarding';
  if (forwarding && Object.keys(catalogue.tiers).length === 0) {
    const model = catalogue.models.get(name) ?? catalogue.unlisted(name);
    return model && { name, model, reason: "with no tiers set, forwarding keeps the client's model" };
  }
  if (config.routing.routeModels.some((pattern) => pattern.test(name))) return undefined;
  const lowered = name.toLowerCase();
  if (isTier(lowered)) return pinTier(config, lowered, `the client asked for the ${lowered} tier`);
  const named = catalogue.models.get(name) ?? (forwarding ? undefined : catalogue.unlisted(name));
  const hosts = listServingModels(catalogue).filter(({ baseId }) => baseId === named?.baseId);
  const model = [named, ...hosts].find((one) => isUsable(config, one));
  if (!model) return pinHaiku(config, name, input);
  return { name, model, reason: 'the client named the model; ask for "auto" to have the request routed' };
}
