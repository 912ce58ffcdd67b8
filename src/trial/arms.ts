// An arm is one way of serving the worker: a profile or a pinned tier, with contracts on or off.
import { readFileSync } from 'node:fs';
import { z } from 'zod';
import { loadSkills } from '../../compiler/skills.ts';
import { withRoutingProfile } from '../config/profile.ts';
import type { Config } from '../core/config.ts';
import { TIERS, type Tier } from '../core/model.ts';
import { PROFILES } from '../core/rule.ts';
import { UsageError } from '../lib/errors.ts';
import { digest } from '../lib/hash.ts';
import { shippedPath } from '../lib/package.ts';
import { readTextFile } from '../lib/text-file.ts';
import { parseYaml } from '../lib/yaml/parse.ts';
import type { ArmVersions, TrialArm } from './types.ts';

const ROUTES: string[] = ['auto', ...PROFILES, ...TIERS];

function parseArm(name: string): TrialArm {
  const [, route = '', contracts] = /^([a-z]+)(?::(contracts|no-contracts))?$/.exec(name) ?? [];
  if (!ROUTES.includes(route)) {
    throw new UsageError(
      `"${name.slice(0, 40)}" is not an arm. Use one of ${ROUTES.join(', ')}, alone or followed by :contracts or :no-contracts.`,
    );
  }
  return {
    name,
    profile: PROFILES.find((profile) => profile === route),
    tier: TIERS.find((tier) => tier === route),
    contracts: contracts ? contracts === 'contracts' : undefined,
  };
}

/** An arm may be given twice, which shows how much two runs of the same thing differ. The second is named `NAME#2`. */
export function parseArms(list: string): TrialArm[] {
  const names = list
    .toLowerCase()
    .split(/[\s,]+/)
    .filter(Boolean);
  if (names.length === 0) throw new UsageError('--arms needs a list, as in `--arms opus,balanced`.');
  return names.map((name, index) => {
    const earlier = names.slice(0, index).filter((other) => other === name).length;
    return { ...parseArm(name), name: earlier > 0 ? `${name}#${earlier + 1}` : name };
  });
}

export function toArmConfig(config: Config, { profile, contracts = config.contracts.enabled }: TrialArm): Config {
  const routed = profile ? withRoutingProfile(config, profile) : config;
  return { ...routed, contracts: { ...config.contracts, enabled: contracts } };
}

/** A pinned arm may not fall back, or it would measure another model. */
export function listArmTiers({ tier }: TrialArm): Tier[] {
  return tier ? [tier] : [...TIERS];
}

/** Comments, prices and the places of files are left out, since they do not change what a model is sent. */
export function readArmVersions(userConfig: Config, arm: TrialArm): ArmVersions {
  const { contracts, routing, fallback, catalogue } = toArmConfig(userConfig, arm);
  const hashOf = (...values: unknown[]) => digest(JSON.stringify(values));
  const { core, skills } = loadSkills(contracts.dirs);
  const { rules: file, routeModels: _, ...settings } = routing;
  const rules = parseYaml(readTextFile(file), z.unknown(), { file });
  const classifier = readFileSync(shippedPath('policies', 'intents.model'), 'base64');
  const models = listArmTiers(arm).map((tier) => catalogue.tiers[tier]);
  return {
    contracts: hashOf(contracts.enabled && [core, [...skills.values()].map(({ file: _, ...skill }) => skill)]),
    rules: hashOf(rules, settings, fallback, classifier),
    models: hashOf(models.map((model) => [model?.provider.name, model?.id])),
  };
}
