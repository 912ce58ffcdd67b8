// Each client key's spend and state, for the operator.
import type { CostReport } from '../../reports/cost.ts';
import type { KeyState } from '../key-states.ts';
import { type ApiAccess, toReportPath, usePoll } from './api.ts';
import { Badge, Panel, Scroller, TableHead } from './components.tsx';
import { formatInteger, formatUsd } from './format.ts';
import type { Navigation } from './selection.ts';

export const KEY_MARKS = { active: '', revoked: 'revoked', spent: 'cap spent', stopped: 'stopped by its cap' };

interface KeysProps {
  keys: KeyState[];
  /** Grouped by key. */
  today?: CostReport;
  access: ApiAccess;
  navigation: Navigation;
}

function KeyBadge({ state }: Pick<KeyState, 'state'>) {
  return state === 'active' ? null : <Badge tone={state === 'revoked' ? 'plain' : 'bad'}>{KEY_MARKS[state]}</Badge>;
}

/** A null name stands for the requests that came with no key. */
function findRow(report: CostReport, name: string | null) {
  return report.rows.find((row) => row.name === name) ?? { usd: 0, requests: 0 };
}

function describeCaps({ budgets }: KeyState): string {
  return budgets
    .map(
      ({ scope, spentUsd, limitUsd }) =>
        `${formatUsd(spentUsd)} of ${formatUsd(limitUsd)} ${scope.replace('key:', '')}`,
    )
    .join(' · ');
}

export function Keys({ keys, today, access, navigation }: KeysProps) {
  const month = usePoll<CostReport>(toReportPath('cost', access, { since: '30d', by: 'key' }), access, 30_000).data;
  const figures = (name: string | null) => (
    <>
      <td class="number">{today && formatInteger(findRow(today, name).requests)}</td>
      <td class="number">{today && formatUsd(findRow(today, name).usd)}</td>
      <td class="number">{month && formatUsd(findRow(month, name).usd)}</td>
    </>
  );
  const spentToday = ({ name }: KeyState) => (today ? findRow(today, name).usd : 0);
  return (
    <Panel id="keys" title="Spend by key">
      <Scroller label="Keys">
        <table class="list">
          <TableHead text={['Key', 'Its caps']} numbers={['Requests today', 'Today', '30 days']} />
          <tbody>
            {keys
              .toSorted((a, b) => spentToday(b) - spentToday(a))
              .map((key) => (
                <tr key={key.name}>
                  <th scope="row">
                    <a {...navigation.linkTo({ keyName: key.name })}>{key.name}</a> <KeyBadge state={key.state} />
                  </th>
                  <td>{describeCaps(key)}</td>
                  {figures(key.name)}
                </tr>
              ))}
            <tr>
              <th scope="row" class="muted">
                With no key
              </th>
              <td />
              {figures(null)}
            </tr>
          </tbody>
        </table>
      </Scroller>
    </Panel>
  );
}
