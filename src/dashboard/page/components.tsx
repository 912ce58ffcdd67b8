// Small pieces that several panels use.
import type { ComponentChildren, Ref } from 'preact';
import { useState } from 'preact/hooks';
import type { CostRow, LoggedRequest } from '../../reports/cost.ts';
import { formatUsd, sum } from './format.ts';
import { fellBack, wasRetried } from './turns.ts';

export type Tone = 'good' | 'warn' | 'bad' | 'plain';

interface PanelProps {
  id: string;
  title: string;
  tools?: ComponentChildren;
  children: ComponentChildren;
}

export function Panel({ id, title, tools, children }: PanelProps) {
  return (
    <section class="panel" id={id} aria-labelledby={`${id}-title`}>
      <header>
        <h2 id={`${id}-title`}>{title}</h2>
        {tools}
      </header>
      {children}
    </section>
  );
}

/** The columns of text come first, and then those of numbers. */
export function TableHead({ text, numbers }: { text: string[]; numbers: string[] }) {
  return (
    <thead>
      <tr>
        {[...text, ...numbers].map((name) => (
          <th scope="col" class={numbers.includes(name) ? 'number' : undefined} key={name}>
            {name}
          </th>
        ))}
      </tr>
    </thead>
  );
}

export function TierLabel({ tier }: { tier: string | null }) {
  return (
    <span class="tier" data-tier={tier}>
      {tier ?? 'no tier'}
    </span>
  );
}

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }) {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export const OUTCOMES: Record<LoggedRequest['outcome'], { label: string; tone: Tone; meaning: string }> = {
  ok: { label: 'answered', tone: 'good', meaning: 'The model answered.' },
  refused: { label: 'refused', tone: 'bad', meaning: 'The model declined to answer.' },
  failed: { label: 'failed', tone: 'bad', meaning: 'No model gave a whole answer.' },
  aborted: {
    label: 'stopped',
    tone: 'plain',
    meaning: 'The agent hung up, or tiergate stopped, before the answer ended.',
  },
  blocked: {
    label: 'over budget',
    tone: 'bad',
    meaning: 'A cap had no room for it.',
  },
  preview: { label: 'preview', tone: 'plain', meaning: 'Preview mode: no model was called, and nothing was spent.' },
};

/** Nothing for a request that went as planned. */
export function OutcomeBadge({ request }: { request: LoggedRequest }) {
  const { label, tone } = OUTCOMES[request.outcome];
  if (request.outcome !== 'ok') return <Badge tone={tone}>{label}</Badge>;
  if (fellBack(request)) return <Badge tone="warn">fallback</Badge>;
  return wasRetried(request) ? <Badge tone="warn">retried</Badge> : null;
}

interface Amount {
  usd: number;
  estimated?: boolean;
}

function Dollars({ usd, estimated, places }: Amount & { places: number }) {
  return (
    <span class="cost" title={estimated ? 'Partly an estimate' : undefined}>
      {estimated && '~'}
      {formatUsd(usd, places)}
    </span>
  );
}

/** What was billed, and apart from it what a subscription covered. */
function Amounts({ billed, covered, places }: { billed: Amount; covered: Amount; places: number }) {
  return (
    <>
      {(billed.usd > 0 || covered.usd === 0) && <Dollars {...billed} places={places} />}
      {billed.usd > 0 && covered.usd > 0 && ' and '}
      {covered.usd > 0 && (
        <>
          <Dollars {...covered} places={places} /> <NotBilled />
        </>
      )}
    </>
  );
}

export function Cost({ requests }: { requests: Pick<LoggedRequest, 'attempts' | 'subscription'>[] }) {
  function addUp(isCovered: boolean): Amount {
    const attempts = requests.flatMap(({ subscription = false, attempts }) =>
      subscription === isCovered ? attempts : [],
    );
    return { usd: sum(attempts.map(({ costUsd }) => costUsd)), estimated: attempts.some(({ estimated }) => estimated) };
  }
  return <Amounts billed={addUp(false)} covered={addUp(true)} places={4} />;
}

export function TotalCost({
  usd,
  estimatedUsd,
  subscriptionUsd,
}: Pick<CostRow, 'usd' | 'estimatedUsd' | 'subscriptionUsd'>) {
  return <Amounts billed={{ usd, estimated: estimatedUsd > 0 }} covered={{ usd: subscriptionUsd }} places={2} />;
}

export function NotBilled() {
  return (
    <span class="muted" title="A subscription covered this. It is shown at list prices, and counts against no cap.">
      not billed
    </span>
  );
}

/** A box that scrolls, and so must be reachable by keyboard. */
export function Scroller({
  label,
  box,
  children,
}: {
  label: string;
  box?: Ref<HTMLDivElement>;
  children: ComponentChildren;
}) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the arrow keys scroll only what has the focus
    // biome-ignore lint/a11y/useSemanticElements: a fieldset is for controls
    <div class="scroller" role="group" aria-label={label} tabIndex={0} ref={box}>
      {children}
    </div>
  );
}

export function Command({ label, text }: { label: string; text: string }) {
  const [copied, setCopied] = useState(false);
  const copy = () =>
    navigator.clipboard.writeText(text).then(
      () => setCopied(true),
      () => setCopied(false),
    );
  return (
    <div class="command">
      <code>{text}</code>
      {window.isSecureContext && (
        <button
          type="button"
          aria-label={`${copied ? 'Copied' : 'Copy'}: ${label}`}
          onClick={copy}
          onBlur={() => setCopied(false)}
        >
          {copied ? 'Copied' : 'Copy'}
        </button>
      )}
    </div>
  );
}

export function Fact({ name, children }: { name: string; children: ComponentChildren }) {
  return (
    <div>
      <dt>{name}</dt>
      <dd>{children}</dd>
    </div>
  );
}
