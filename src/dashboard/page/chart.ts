// The stacked bars. Their colours come from the style sheet, so they follow the theme.
import { BarController, BarElement, CategoryScale, Chart, LinearScale, Tooltip } from 'chart.js';
import { formatUsd } from './format.ts';

Chart.register(BarController, BarElement, CategoryScale, LinearScale, Tooltip);

export interface ChartBars {
  labels: string[];
  series: { tier: string; name: string; isBilled: boolean; usd: number[] }[];
}

/** The places that show an axis's step in full, and at least two. */
function countPlaces(step: number): number {
  return (
    step
      .toFixed(6)
      .replace(/0{1,4}$/, '')
      .split('.')[1]?.length ?? 2
  );
}

export function createChart(canvas: HTMLCanvasElement) {
  const colour = (name: string) => () => getComputedStyle(canvas).getPropertyValue(`--${name}`);
  Chart.defaults.font.family = getComputedStyle(canvas).fontFamily;
  const chart = new Chart<'bar', number[], string>(canvas, {
    type: 'bar',
    data: { labels: [], datasets: [] },
    options: {
      animation: false,
      maintainAspectRatio: false,
      interaction: { mode: 'index', intersect: false },
      scales: {
        x: {
          stacked: true,
          grid: { display: false },
          border: { display: false },
          ticks: { color: colour('muted'), maxRotation: 0, autoSkipPadding: 24 },
        },
        y: {
          stacked: true,
          min: 0,
          grid: { color: colour('line'), drawTicks: false },
          border: { display: false },
          ticks: {
            color: colour('muted'),
            maxTicksLimit: 5,
            padding: 8,
            callback: (usd, _, ticks) => formatUsd(Number(usd), countPlaces(ticks[1]?.value ?? 0)),
          },
        },
      },
      plugins: {
        tooltip: {
          filter: ({ raw }) => raw !== 0,
          callbacks: { label: ({ dataset, raw }) => `${dataset.label}: ${formatUsd(Number(raw))}` },
        },
      },
    },
  });
  return {
    draw({ labels, series }: ChartBars): void {
      chart.data.labels = labels;
      chart.data.datasets = series.map(({ tier, name, isBilled, usd }) => ({
        label: name,
        data: usd,
        // What a subscription covered is drawn as an outline.
        backgroundColor: isBilled ? colour(tier)() : 'transparent',
        borderColor: colour(tier)(),
        borderWidth: isBilled ? 0 : 2,
        borderSkipped: false,
        maxBarThickness: 48,
      }));
      chart.update();
    },
    destroy: () => chart.destroy(),
  };
}
