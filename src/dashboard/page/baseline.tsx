// The spend against one model used directly, and what the caches saved and lost.
import { useState } from 'preact/hooks';
import type { Baseline, CacheReport } from '../../reports/baseline/report.ts';
import {
  describeSaving,
  listBaselineRemarks,
  MISS_CAUSE_NAMES,
  MISS_CAUSES,
  type MissCause,
} from '../../reports/baseline/words.ts';
import type { CostReport } from '../../reports/cost.ts';
import type { Overview } from '../overview.ts';
import { type ApiAccess, toReportPath, usePoll } from './api.ts';
import { Fact, Panel, Scroller, TableHead } from './components.tsx';
import { formatInteger, formatUsd, formatWhen, sum } from './format.ts';
import type { Navigation } from './selection.ts';
import type { SpendRange } from './trend.tsx';

const DEFAULT_TIER = 'opus';
const FIRST_MISSES = 5;
const MORE_MISSES = 50;

/** The first of the last `days` days in that time zone, as a date. */
function toFirstDay(days: number, timeZone: string): string {
  const first = new Date(new Date().toLocaleDateString('sv', { timeZone }));
  first.setUTCDate(first.getUTCDate() - days + 1);
  return first.toISOString().slice(0, 10);
}

function Comparison({ baseline, isSubscribed }: { baseline: Baseline; isSubscribed: boolean }) {
  const { model, usd, actualUsd, savedUsd } = baseline;
  const remarks = [
    `The baseline is an estimate for ${model} with no proxy, its own cache, and the same answers.`,
    ...listBaselineRemarks(baseline, isSubscribed, formatUsd),
  ];
  return (
    <>
      <dl class="figures">
        <Fact name="Through tiergate">{formatUsd(actualUsd)}</Fact>
        <Fact name={`On ${baseline.tier} alone`}>{formatUsd(usd)}</Fact>
      </dl>
      {actualUsd > 0 && (
        <p class={savedUsd <= -0.01 ? 'notice warn' : 'strong'}>{describeSaving(baseline, formatUsd)}</p>
      )}
      <p class="footnote">{remarks.join(' ')}</p>
    </>
  );
}

interface CachesProps {
  cache: CacheReport;
  timezone: string;
  navigation: Navigation;
  /** Absent when no more misses can be listed. */
  onMore?(): void;
}

function Caches({ cache: { keepWarm, missesByCause, misses }, timezone, navigation, onMore }: CachesProps) {
  const count = sum(MISS_CAUSES.map((cause) => missesByCause[cause].misses));
  const describeCause = (cause: MissCause) => {
    const { misses, usd } = missesByCause[cause];
    return misses > 0 ? [`${MISS_CAUSE_NAMES[cause]}: ${formatInteger(misses)} for ${formatUsd(usd)}`] : [];
  };
  return (
    <>
      <dl class="figures">
        <Fact name="Keeping warm cost">{formatUsd(keepWarm.usd)}</Fact>
        <Fact name="Keeping warm saved">{formatUsd(keepWarm.savedUsd)}</Fact>
        <Fact name="Misses cost">{formatUsd(sum(MISS_CAUSES.map((cause) => missesByCause[cause].usd)))}</Fact>
      </dl>
      <p class="muted">{count > 0 ? MISS_CAUSES.flatMap(describeCause).join(' · ') : 'No cache was missed.'}</p>
      {misses.length > 0 && (
        <Scroller label="Latest cache misses">
          <table class="list misses">
            <TableHead text={['Conversation', 'Cause', 'Model']} numbers={['Missed at', 'Tokens', 'Extra cost']} />
            <tbody>
              {misses.map(({ id, at, conversation, key, cause, model, tokens, usd }) => (
                <tr key={id}>
                  <th scope="row" title={conversation}>
                    <a {...navigation.linkTo({ conversation, owner: key ?? undefined, request: id }, 'conversation')}>
                      {conversation}
                    </a>
                  </th>
                  <td>{MISS_CAUSE_NAMES[cause]}</td>
                  <td>{model}</td>
                  <td class="number">{formatWhen(at, timezone)}</td>
                  <td class="number">{formatInteger(tokens)}</td>
                  <td class="number">{formatUsd(usd, 4)}</td>
                </tr>
              ))}
            </tbody>
          </table>
        </Scroller>
      )}
      {onMore && count > misses.length && (
        <div class="buttons">
          <button type="button" onClick={onMore}>
            Show earlier misses
          </button>
        </div>
      )}
    </>
  );
}

interface BaselineProps {
  overview: Overview;
  access: ApiAccess;
  navigation: Navigation;
  range: SpendRange;
}

export function BaselinePanels({ overview: { tiers, timezone }, access, navigation, range }: BaselineProps) {
  const [against, setAgainst] = useState<string>();
  const [listed, setListed] = useState(FIRST_MISSES);
  const query = {
    misses: String(listed),
    ...(against && { against }),
    ...(range.days > 1 && { since: toFirstDay(range.days, timezone) }),
  };
  const { data, failure } = usePoll<CostReport>(toReportPath('cost', access, query), access, 3 * range.everyMs);
  const waiting = <p class="empty">{failure?.message ?? 'Loading…'}</p>;
  const period = range.label.toLowerCase();
  const choice = tiers.length > 0 && (
    <label>
      Against{' '}
      <select value={against ?? DEFAULT_TIER} onChange={(event) => setAgainst(event.currentTarget.value)}>
        {tiers.map(({ tier }) => (
          <option key={tier}>{tier}</option>
        ))}
      </select>
    </label>
  );
  const onMore = data?.cache?.misses.length === listed ? () => setListed(listed + MORE_MISSES) : undefined;
  return (
    <div class="row">
      <Panel id="baseline" title={`Baseline, ${period}`} tools={choice}>
        {!data && waiting}
        {data?.baseline && <Comparison baseline={data.baseline} isSubscribed={data.subscriptionUsd > 0} />}
        {data && !data.baseline && <p class="empty">The opus tier has no model with a known price to compare with.</p>}
      </Panel>
      <Panel id="caches" title={`Caches, ${period}`}>
        {data?.cache ? <Caches cache={data.cache} {...{ timezone, navigation, onMore }} /> : waiting}
      </Panel>
    </div>
  );
}
