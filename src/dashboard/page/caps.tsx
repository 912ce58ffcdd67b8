// Today's figures, and spend against each cap.
import type { BudgetStatus } from '../../budget/budget.ts';
import { toCapTitle } from '../../budget/caps.ts';
import { formatCount } from '../../evidence/status-words.ts';
import type { CostReport } from '../../reports/cost.ts';
import type { CapStop } from '../../reports/stops.ts';
import { Badge, Fact, Panel } from './components.tsx';
import { formatAt, formatInteger, formatPercent, formatUsd, lookUp } from './format.ts';

const NEARLY_SPENT = 0.8;
const TITLES = {
  daily: 'Daily cap',
  monthly: 'Monthly cap',
  run: 'Cap on this run',
  'key:daily': "This key's daily cap",
  'key:monthly': "This key's monthly cap",
};

function Cap({
  cap: { scope, limitUsd, spentUsd, heldUsd, resetsAt },
  timezone,
  hasStopped,
}: {
  cap: BudgetStatus;
  /** A cap stops a request whose worst case does not fit, which can be long before it is spent. */
  hasStopped: boolean;
  timezone: string;
}) {
  const title = lookUp(TITLES, scope) ?? `Daily cap on ${scope.replace('tier:', '')}`;
  const share = (usd: number) => (limitUsd > 0 ? Math.min(1, usd / limitUsd) : 1);
  const spent = share(spentUsd);
  const tone = spent >= 1 || hasStopped ? 'bad' : spent >= NEARLY_SPENT ? 'warn' : 'plain';
  const mark = spent >= 1 ? 'spent' : hasStopped ? 'stopped a request' : 'nearly spent';
  const remarks = [
    `${formatUsd(Math.max(0, limitUsd - spentUsd))} left`,
    heldUsd > 0 && `${formatUsd(heldUsd)} held for requests under way`,
    resetsAt && `resets ${formatAt(resetsAt, 'dayAndHour', timezone)}`,
  ];
  return (
    <li class="cap">
      <span>
        {title} {tone !== 'plain' && <Badge tone={tone}>{mark}</Badge>}
      </span>
      <span class="cost">
        {formatUsd(spentUsd)} <span class="muted">of {formatUsd(limitUsd)}</span>
      </span>
      <div class={`bar ${tone}`} aria-hidden="true">
        <div class="spent" style={{ width: `${100 * spent}%` }} />
        <div class="held" style={{ width: `${100 * Math.min(share(heldUsd), 1 - spent)}%` }} />
      </div>
      <span class="aside">
        {remarks.filter(Boolean).join(' · ')}
        {tone !== 'plain' && scope === 'daily' && (
          <>
            {' · '}
            <code>tiergate budget add USD</code> raises it
          </>
        )}
      </span>
    </li>
  );
}

export function Today({ cost, stops }: { cost?: CostReport; stops: CapStop[] }) {
  if (!cost)
    return (
      <Panel id="today" title="Today">
        <p class="empty">Loading…</p>
      </Panel>
    );
  const { totalUsd, subscriptionUsd, estimatedUsd, requests, cacheHitRate, refusals, refusedUsd, budgets, timezone } =
    cost;
  const remarks = [
    estimatedUsd > 0 && `${formatUsd(estimatedUsd)} of the spend is an estimate.`,
    refusals > 0 && `${formatCount(refusals, 'refusal')} cost ${formatUsd(refusedUsd)}.`,
    subscriptionUsd > 0 && 'What a subscription covered is shown at list prices, and counts against no cap.',
  ].filter(Boolean);
  return (
    <Panel id="today" title="Today">
      <dl class="figures">
        <Fact name="Spent">{formatUsd(totalUsd)}</Fact>
        {subscriptionUsd > 0 && <Fact name="Not billed">{formatUsd(subscriptionUsd)}</Fact>}
        <Fact name="Requests">{formatInteger(requests)}</Fact>
        <Fact name="Cache hits">{formatPercent(cacheHitRate)}</Fact>
      </dl>
      <ul class="caps">
        {budgets.map((cap) => (
          <Cap
            key={cap.scope}
            cap={cap}
            timezone={timezone}
            hasStopped={stops.some(({ stoppedBy }) => stoppedBy === toCapTitle(cap.scope, cost.key))}
          />
        ))}
        {budgets.length === 0 && (
          <li class="muted">
            {cost.key ? 'This key has no cap of its own. Shared caps still apply.' : 'No daily or monthly cap is set.'}
          </li>
        )}
      </ul>
      {remarks.length > 0 && <p class="footnote">{remarks.join(' ')}</p>}
    </Panel>
  );
}
