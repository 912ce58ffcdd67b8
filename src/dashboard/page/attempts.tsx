// Every call to a model that some requests made, with its tokens and cost.

import { sumPromptTokens } from '../../core/record.ts';
import type { LoggedRequest } from '../../reports/cost.ts';
import { Cost, OUTCOMES, Scroller } from './components.tsx';
import { computeCacheShare, formatDuration, formatInteger, formatPercent, formatWhen } from './format.ts';

interface AttemptsProps {
  requests: LoggedRequest[];
  timezone: string;
  chosen?: string;
}

export function Attempts({ requests, timezone, chosen }: AttemptsProps) {
  return (
    <Scroller label="Attempts">
      <table class="attempts">
        <thead>
          <tr>
            <th scope="col">Attempt</th>
            <th scope="col">Prompt</th>
            <th scope="col">Cached</th>
            <th scope="col">Output</th>
            <th scope="col">Took</th>
            <th scope="col">Cost</th>
          </tr>
        </thead>
        <tbody>
          {requests.flatMap(({ id, at, attempts, subscription }) =>
            attempts.map((attempt, index) => {
              const { model, effort, outcome, refusalCategory, error, usage, ms } = attempt;
              const cause = refusalCategory ?? error;
              return (
                <tr key={`${id} ${index}`} class={id === chosen && requests.length > 1 ? 'chosen' : undefined}>
                  <th scope="row" title={id}>
                    {requests.length > 1 && <time dateTime={at}>{formatWhen(at, timezone)} </time>}
                    {model}
                    {effort && <span class="muted">, {effort} effort</span>}
                    {outcome !== 'ok' && (
                      <span class="aside trouble">
                        {OUTCOMES[outcome].label}
                        {cause && `: ${cause}`}
                      </span>
                    )}
                  </th>
                  <td>{formatInteger(sumPromptTokens(usage))}</td>
                  <td>{formatPercent(computeCacheShare([attempt]))}</td>
                  <td>{formatInteger(usage.output)}</td>
                  <td>{formatDuration(ms)}</td>
                  <td>
                    <Cost requests={[{ attempts: [attempt], subscription }]} />
                  </td>
                </tr>
              );
            }),
          )}
        </tbody>
      </table>
    </Scroller>
  );
}
