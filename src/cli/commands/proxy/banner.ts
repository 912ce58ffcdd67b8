// What `serve` prints once it listens.
import { describeLimits } from '../../../budget/caps.ts';
import { toLocalUrl } from '../../../config/listen-address.ts';
import { describeOtherUses } from '../../../config/other-uses.ts';
import { describeProfile } from '../../../config/profile.ts';
import { type Config, listServingModels } from '../../../core/config.ts';
import type { Model } from '../../../core/model.ts';
import { listTierNotices } from '../../../gateway/tier-notices.ts';
import { VERSION } from '../../../lib/package.ts';
import { describeJudge } from '../../../routing/judge/permission.ts';
import { loadRouter } from '../../../routing/router.ts';
import { toBold } from '../../output.ts';
import { alignColumns } from '../../table.ts';

/** The variables of which one must be set to leave preview mode. */
export function describeMissingKeys({ catalogue }: Config): string {
  return [...new Set(listServingModels(catalogue).map(({ provider }) => provider.apiKeyEnv))].join(' or ');
}

function describeMode(config: Config): string {
  const { mode, providers } = config;
  if (mode === 'forwarding') return `forwarding to ${providers[0]?.baseUrl}`;
  if (mode === 'live') return 'live: requests are billed to your API keys, never to a subscription';
  return `preview: no model is called. Set ${describeMissingKeys(config)} and start again`;
}

function describeModel({ id, provider, priceKnown }: Model): string {
  if (!provider.usable) return `${id} (needs ${provider.apiKeyEnv})`;
  return priceKnown ? id : `${id} (price unknown, so costs are estimates)`;
}

export function describeCaps(budgets: Config['budgets']): string {
  const limits = describeLimits(budgets);
  return limits === 'none' ? limits : `${limits} (${budgets.timezone})`;
}

export function formatBanner(config: Config, listening: string): string[] {
  const url = toLocalUrl({ ...config.server, port: Number(new URL(listening).port || 80) });
  const key = config.server.authToken ? '"$TIERGATE_PROXY_AUTH_TOKEN"' : 'unused';
  const tiers = Object.entries(config.catalogue.tierLists);
  // With no tiers to route to, the upstream would be asked for a model called "auto".
  const model = tiers.length > 0 ? 'auto' : 'YOUR_MODEL';
  const settings = alignColumns([
    ['dashboard', `${url}/`],
    ['mode', describeMode(config)],
    ...describeOtherUses(config).map((line) => ['', line]),
    ...(tiers.length > 0 ? [['profile', describeProfile(config)]] : []),
    ...tiers.flatMap(([tier, models]) =>
      models.map((served, index) =>
        index === 0 ? [tier, describeModel(served)] : ['', `or ${describeModel(served)}`],
      ),
    ),
    ...(tiers.length > 0 ? [['judge', describeJudge(loadRouter(config))]] : []),
    ...listTierNotices(config).flatMap(({ detail, fix }) => [
      ['note', detail],
      ['', fix],
    ]),
    ['cap', describeCaps(config.budgets)],
    ['settings', config.file ?? 'the defaults (`tiergate init` writes a file to edit)'],
  ]);
  return [
    `${toBold(`tiergate ${VERSION}`)} is listening on ${listening}`,
    '',
    ...settings.map((line) => `  ${line}`),
    '',
    'Claude Code:',
    `  ANTHROPIC_BASE_URL=${url} ANTHROPIC_AUTH_TOKEN=${key} claude --model ${model}`,
    `An OpenAI client, with the model set to ${model}:`,
    `  OPENAI_BASE_URL=${url}/v1 OPENAI_API_KEY=${key}`,
    '',
  ];
}
