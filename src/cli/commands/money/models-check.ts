import { loadConfig } from '../../../config/load.ts';
import { compareCatalogue, type ModelDifference, type ProviderComparison } from '../../../doctor/catalogue.ts';
import { openConnections } from '../../../upstreams/transport/connections.ts';
import { printReport, type ReportOptions, toBold, toPrintable } from '../../output.ts';
import { alignColumns } from '../../table.ts';

function describeDifference({ field, catalogue, provider }: ModelDifference): string {
  if (field === 'listed') return 'is not in its list';
  return field === 'retires' ? `ends on ${provider}` : `${field} is ${catalogue} here, and ${provider} in its list`;
}

function formatComparison({ provider, status, detail, fix, differences }: ProviderComparison): string[] {
  const rows = differences.map((difference) => [difference.status, difference.model, describeDifference(difference)]);
  const lines = [detail, ...alignColumns(rows), ...(fix ? [`→ ${fix}`] : [])];
  return [
    `${toBold(toPrintable(provider))}: ${status.replace('-', ' ')}`,
    ...lines.map((line) => `  ${toPrintable(line)}`),
  ];
}

export async function check(options: ReportOptions): Promise<number> {
  const config = loadConfig({ env: process.env, file: options.config });
  const connections = openConnections(config);
  const providers = await compareCatalogue(config, connections).finally(() => connections.close());
  const ok = providers.every(({ status }) => status === 'pass' || status === 'warn');
  printReport('models check', { ok, providers }, options, () => providers.flatMap(formatComparison));
  return ok ? 0 : 1;
}
