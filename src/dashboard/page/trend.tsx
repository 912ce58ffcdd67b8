// Spend over time by tier.
import { useEffect, useMemo, useRef } from 'preact/hooks';
import { TIERS } from '../../core/model.ts';
import type { SpendTrend } from '../../reports/trend.ts';
import { type ApiAccess, toReportPath, usePoll } from './api.ts';
import { type ChartBars, createChart } from './chart.ts';
import { NotBilled, Panel, TierLabel } from './components.tsx';
import { formatAt, formatUsd, sum } from './format.ts';

export const RANGES = [
  { days: 1, label: 'Today', everyMs: 5000 },
  { days: 7, label: '7 days', everyMs: 15_000 },
  { days: 30, label: '30 days', everyMs: 30_000 },
] as const;
export type SpendRange = (typeof RANGES)[number];

function toBars(trend?: SpendTrend): ChartBars {
  if (!trend) return { labels: [], series: [] };
  const { periods, by, timezone } = trend;
  const series = [...TIERS, 'none'].flatMap((tier) => {
    const name = tier === 'none' ? 'no tier' : tier;
    return [
      { tier, name, isBilled: true, usd: periods.map((period) => period.usdByTier[tier] ?? 0) },
      {
        tier,
        name: `${name} (not billed)`,
        isBilled: false,
        usd: periods.map((period) => period.subscriptionUsdByTier[tier] ?? 0),
      },
    ];
  });
  return {
    labels: periods.map(({ start }) => formatAt(start, by, timezone)),
    series: series.filter(({ usd }) => sum(usd) > 0),
  };
}

/** A screen reader cannot see into a canvas. */
function BarsAsTable({ labels, series }: ChartBars) {
  return (
    <div class="unseen">
      <table>
        <caption>Spend in each period, by tier</caption>
        <tbody>
          {labels.map((label, index) => {
            const spent = series.flatMap(({ name, usd }) => (usd[index] ? `${name} ${formatUsd(usd[index])}` : []));
            return (
              spent.length > 0 && (
                <tr key={index}>
                  <th scope="row">{label}</th>
                  <td>{spent.join(', ')}</td>
                </tr>
              )
            );
          })}
        </tbody>
      </table>
    </div>
  );
}

interface TrendProps {
  access: ApiAccess;
  theme: string;
  range: SpendRange;
  setRange(range: SpendRange): void;
}

export function TrendPanel({ access, theme, range, setRange }: TrendProps) {
  const { data, failure } = usePoll<SpendTrend>(
    toReportPath('trend', access, { days: String(range.days) }),
    access,
    range.everyMs,
  );
  const bars = useMemo(() => toBars(data), [data]);
  const canvas = useRef<HTMLCanvasElement>(null);
  const chart = useRef<ReturnType<typeof createChart> | undefined>(undefined);

  useEffect(() => {
    if (canvas.current) chart.current ??= createChart(canvas.current);
    chart.current?.draw(bars);
  }, [bars, theme]);
  useEffect(() => () => chart.current?.destroy(), []);

  const ranges = (
    <div class="segments">
      {RANGES.map((each) => (
        <button type="button" key={each.days} aria-pressed={each === range} onClick={() => setRange(each)}>
          {each.label}
        </button>
      ))}
    </div>
  );
  return (
    <Panel id="spend" title="Spend by tier" tools={ranges}>
      <div class="chart">
        <canvas ref={canvas} role="img" aria-label="A bar chart of spend. A table of its figures follows." />
        {bars.series.length === 0 && (
          <p class="empty">{data ? 'Nothing was spent in this period.' : (failure?.message ?? 'Loading…')}</p>
        )}
      </div>
      {bars.series.length > 0 && <BarsAsTable {...bars} />}
      <ul class="legend">
        {bars.series.map(({ tier, name, isBilled, usd }) => (
          <li key={name}>
            <TierLabel tier={tier === 'none' ? null : tier} /> <span class="cost">{formatUsd(sum(usd))}</span>{' '}
            {!isBilled && <NotBilled />}
          </li>
        ))}
      </ul>
    </Panel>
  );
}
