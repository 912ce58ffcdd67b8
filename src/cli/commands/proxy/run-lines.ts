// What `run` prints before and after the agent.
import type { MeteredSpend } from '../../../budget/meter.ts';
import type { Config } from '../../../core/config.ts';
import { formatUsd, toUsd } from '../../../core/money.ts';
import { alignColumns, toPrintable } from '../../output.ts';
import { describeCaps, describeMissingKeys } from './banner.ts';

function describeBilling({ mode, providers, catalogue }: Config): string {
  const serving = mode === 'forwarding' ? providers : Object.values(catalogue.tiers).map(({ provider }) => provider);
  const usable = serving.filter((provider) => provider.usable);
  const keys = new Set(
    usable.filter(({ apiKey }) => apiKey).map(({ apiKeyEnv }) => apiKeyEnv ?? 'TIERGATE_UPSTREAM_AUTH_TOKEN'),
  );
  if (keys.size > 0) return `this run is billed to your ${[...keys].join(' and ')}, never to a subscription`;
  const hosts = new Set(usable.map(({ baseUrl }) => new URL(baseUrl).host));
  return `no key pays for this run: it goes to ${[...hosts].join(' and ')} without one`;
}

export function formatOpeningLine(config: Config, isAgent: boolean): string {
  const scope = isAgent
    ? ''
    : ' This command is not a known agent, so that holds only if it takes its address from ANTHROPIC_BASE_URL, OPENAI_BASE_URL or GOOGLE_GEMINI_BASE_URL.';
  if (config.mode === 'preview') {
    return `tiergate: preview mode: no model is called and no key pays. Set ${describeMissingKeys(config)} for real answers.${scope}`;
  }
  return toPrintable(`tiergate: ${describeBilling(config)}. Cap: ${describeCaps(config.budgets)}.${scope}`);
}

export function formatClosingLines(
  { budgets }: Config,
  { cost, estimatedCost, requests, byTier }: MeteredSpend,
): string[] {
  const usd = (nanos: number) => formatUsd(toUsd(nanos));
  const counted = (count: number) => `${count} ${count === 1 ? 'request' : 'requests'}`;
  const spent = `tiergate: this run spent ${usd(cost)}${budgets.run ? ` of ${usd(budgets.run.limit)}` : ''}`;
  if (requests === 0) return [`${spent}: no request went through tiergate to a model.`];
  const estimate = estimatedCost > 0 ? ` (${usd(estimatedCost)} of that is an estimate)` : '';
  const rows = [...byTier]
    .sort(([, a], [, b]) => b.cost - a.cost)
    .map(([tier, share]) => ['', tier, usd(share.cost), counted(share.requests)]);
  return [`${spent} on ${counted(requests)}${estimate}.`, ...alignColumns(rows, [2])];
}
