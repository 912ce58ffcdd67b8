// How turns ended, by tier, rule or week.
import { useState } from 'preact/hooks';
import { describeSuggestion, listOutcomeNotes, OUTCOME_COLUMNS, toOutcomeCells } from '../../reports/outcome-words.ts';
import type { OutcomeReport, TurnOutcomes } from '../../reports/outcomes.ts';
import { type ApiAccess, toReportPath, usePoll } from './api.ts';
import { Command, Panel, Scroller, TableHead, TierLabel } from './components.tsx';
import { formatInteger } from './format.ts';

const VIEWS = { byTier: 'Tier', byRule: 'Rule', byWeek: 'Week' };
type OutcomesView = keyof typeof VIEWS;

const HEADINGS = OUTCOME_COLUMNS.map((name) => name.charAt(0).toUpperCase() + name.slice(1));

function Figures({ row }: { row: TurnOutcomes }) {
  return (
    <>
      <td class="number">{formatInteger(row.turns)}</td>
      {toOutcomeCells(row).map(([figure, doubt], index) => (
        <td class="number" key={HEADINGS[index]}>
          {figure} <span class="muted">{doubt}</span>
        </td>
      ))}
    </>
  );
}

function OutcomesTable({ report, view }: { report: OutcomeReport; view: OutcomesView }) {
  return (
    <Scroller label="Outcomes of turns">
      <table class="list">
        <TableHead text={[VIEWS[view]]} numbers={['Turns', ...HEADINGS]} />
        <tbody>
          {report[view].map((row) => (
            <tr key={row.name}>
              <th scope="row">{view === 'byTier' ? <TierLabel tier={row.name} /> : row.name}</th>
              <Figures row={row} />
            </tr>
          ))}
          <tr class="strong">
            <th scope="row">All</th>
            <Figures row={report.total} />
          </tr>
        </tbody>
      </table>
    </Scroller>
  );
}

export function OutcomesPanel({ access }: { access: ApiAccess }) {
  const [view, setView] = useState<OutcomesView>('byTier');
  const { data, failure } = usePoll<OutcomeReport>(toReportPath('outcomes', access), access, 30_000);
  const views = (
    <div class="segments">
      {(Object.keys(VIEWS) as OutcomesView[]).map((each) => (
        <button type="button" key={each} aria-pressed={each === view} onClick={() => setView(each)}>
          By {VIEWS[each].toLowerCase()}
        </button>
      ))}
    </div>
  );
  return (
    <Panel id="outcomes" title="Outcomes in the last 30 days" tools={views}>
      {data?.total.turns ? (
        <OutcomesTable report={data} view={view} />
      ) : (
        <p class="empty">{data ? 'No turn has been recorded in this period.' : (failure?.message ?? 'Loading…')}</p>
      )}
      {data && <p class="muted">{listOutcomeNotes(data).join(' ')}</p>}
      {data?.suggestions.map((suggestion) => (
        <div class="suggestion" key={suggestion.rule}>
          <p>
            {describeSuggestion(suggestion)} This does it, as the first entry of <code>routing.extraRules</code> in the
            proxy's settings:
          </p>
          <Command label={`the rule for ${suggestion.intent}`} text={`- ${suggestion.rule}`} />
        </div>
      ))}
    </Panel>
  );
}
