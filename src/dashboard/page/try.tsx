// Where a prompt would go. No model is called.
import { useRef, useState } from 'preact/hooks';
import type { RouteExplanation } from '../../core/public-api.ts';
import type { Overview } from '../overview.ts';
import { type ApiAccess, type ApiResult, callApi, toReportPath } from './api.ts';
import { Fact, Panel, TierLabel } from './components.tsx';
import { formatPercent } from './format.ts';
import { RoutingReasons } from './routing-reasons.tsx';

const EXAMPLES = ['Plan the move to Postgres', 'Fix the failing login test', 'Summarise this changelog'];

export function TryRoute({ access, overview }: { access: ApiAccess; overview: Overview }) {
  const [text, setText] = useState('');
  const [answer, setAnswer] = useState<ApiResult<RouteExplanation>>();
  const latest = useRef(0);
  const route = answer?.data;

  /** The route of the earlier text goes, also if it is still on its way. */
  function edit(words: string): void {
    setText(words);
    setAnswer(undefined);
    latest.current++;
  }

  async function explain(words: string): Promise<void> {
    edit(words);
    const turn = latest.current;
    const answered = words.trim()
      ? await callApi<RouteExplanation>(toReportPath('route', access), access, { text: words })
      : { failure: { message: 'Type a prompt first.' } };
    if (turn === latest.current) setAnswer(answered);
  }

  return (
    <Panel id="try" title="Try a prompt">
      <form
        onSubmit={(event) => {
          event.preventDefault();
          void explain(text);
        }}
      >
        <label for="prompt" class="muted">
          See where a first message would go. No model is called, and nothing is recorded.
        </label>
        <textarea
          id="prompt"
          rows={2}
          value={text}
          onInput={(event) => edit(event.currentTarget.value)}
          onKeyDown={(event) => {
            if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return;
            event.preventDefault();
            event.currentTarget.form?.requestSubmit();
          }}
        />
        <div class="buttons">
          <button type="submit">Show its route</button>
          {EXAMPLES.map((example) => (
            <button type="button" class="example" key={example} onClick={() => explain(example)}>
              {example}
            </button>
          ))}
        </div>
      </form>
      <div aria-live="polite">
        {answer?.failure && <p class="explained trouble">{answer.failure.message}</p>}
        {route && (
          <dl class="facts explained">
            <Fact name="Goes to">
              <TierLabel tier={route.tier} /> {route.model}
              {route.effort && <span class="muted">, {route.effort} effort</span>}
            </Fact>
            <Fact name="Read as">
              <code>{route.intent}</code> with {formatPercent(route.confidence)} confidence
            </Fact>
            <RoutingReasons routed={route} overview={overview} />
          </dl>
        )}
      </div>
    </Panel>
  );
}
