// What someone should know before they read the figures.
import type { ComponentChildren } from 'preact';
import { toCapTitle } from '../../budget/caps.ts';
import { describeSubstitution } from '../../core/route.ts';
import type { LoggedRequest } from '../../reports/cost.ts';
import type { Overview } from '../overview.ts';
import type { Tone } from './components.tsx';
import { formatWhen } from './format.ts';
import { LATEST_REQUESTS } from './requests.tsx';
import { isPinnedByName, withoutOverhead } from './turns.ts';

/** A rejection is shown for this long, and after that until its caller's next request is served. */
const RECENT_MS = 10 * 60_000;

export function Notice({ tone, title, children }: { tone: Tone; title: string; children: ComponentChildren }) {
  return (
    <p class={`notice ${tone}`}>
      <strong>{title}</strong> {children}
    </p>
  );
}

interface NoticesProps {
  overview: Overview;
  /** Newest first. */
  requests: LoggedRequest[];
}

function Stops({ overview }: NoticesProps) {
  return overview.stops.map(({ stoppedBy, at }) => (
    <Notice
      key={stoppedBy}
      tone="bad"
      title={`The ${stoppedBy.replace('this conversation', 'one conversation')} is stopping requests.`}
    >
      The last, at {formatWhen(at, overview.timezone)}, could have cost more than was left.{' '}
      {stoppedBy === toCapTitle('daily') && !overview.caller ? (
        <>
          To go on today, run <code>tiergate budget add USD</code> and send it again.
        </>
      ) : (
        "The agent's error says how to raise that cap."
      )}
    </Notice>
  ));
}

function Rejections({ overview, requests }: NoticesProps) {
  const oldest = requests.at(-1)?.at ?? '';
  const unresolved = overview.rejections.filter(
    ({ at, key }) =>
      Date.now() - Date.parse(at) < RECENT_MS ||
      ((requests.length < LATEST_REQUESTS || at > oldest) &&
        !requests.some((request) => request.key === key && request.at > at)),
  );
  return unresolved.map(({ id, at, key, status, message }) => (
    <Notice
      key={id}
      tone="warn"
      title={`A request${key ? ` of the key ${key}` : ''} was turned away (${formatWhen(at, overview.timezone)}).`}
    >
      {message ?? `It got HTTP ${status}. The agent's error has the cause, as does tiergate's log under ${id}.`}
    </Notice>
  ));
}

/** What has happened to recent requests takes the place of what the settings only predict for an agent. */
function TierNotices({ overview, requests }: NoticesProps) {
  const seen = requests.flatMap(({ substitution }) => (substitution ? describeSubstitution(substitution) : []));
  const predicted = overview.notices.filter(
    ({ agent }) => !agent || (seen.length === 0 && requests.some((request) => request.agent === agent)),
  );
  const fixes = new Map([...predicted, ...seen].map(({ detail, fix }) => [detail, fix]));
  return [...fixes].map(([detail, fix]) => (
    <Notice key={detail} tone="warn" title={detail}>
      {fix.split('`').map((part, index) => (index % 2 ? <code key={part}>{part}</code> : part))}
    </Notice>
  ));
}

export function Notices(props: NoticesProps) {
  const { overview, requests } = props;
  const { mode, tiers, settings } = overview;
  const lacking = tiers.filter(({ needs }) => needs);
  const variables = [...new Set(lacking.map(({ needs }) => needs))];
  const pinned = requests.filter(isPinnedByName);
  const models = [...new Set(pinned.flatMap(({ attempts, routedTo }) => attempts[0]?.model ?? routedTo ?? []))];
  return (
    <>
      <Stops {...props} />
      <Rejections {...props} />
      {settings?.error && (
        <Notice tone="warn" title="The earlier settings stay in force.">
          {settings.error}
        </Notice>
      )}
      {settings && settings.needsRestart.length > 0 && (
        <Notice tone="warn" title="An edit needs a restart.">
          Restart tiergate to apply the change to <code>{settings.needsRestart.join(' and ')}</code>.
        </Notice>
      )}
      {mode === 'preview' && (
        <Notice tone="plain" title="Preview mode.">
          This server calls no model, and its replies only say where a request would go. Set{' '}
          <code>{variables.join(' or ')}</code> and start tiergate again. Routing inside Claude Code needs no key, and
          its sessions show here as they are.
        </Notice>
      )}
      <TierNotices {...props} />
      {tiers.length === 0 && (
        <Notice tone="plain" title="Nothing is routed.">
          Each request is forwarded under the model name that it came with. Set <code>tiers</code> in the configuration
          to route.
        </Notice>
      )}
      {tiers.length > 0 && pinned.length > 0 && (
        <Notice
          tone="warn"
          title={`${pinned.length} of the latest ${withoutOverhead(requests).length} requests ${pinned.length === 1 ? 'was' : 'were'} not routed.`}
        >
          The agent asked for {models.slice(0, 3).join(', ') || 'a model'} by name, which pins it.{' '}
          {pinned.every(({ subscription }) => subscription) ? (
            <>
              To have them routed, enter <code>/model default</code> in Claude Code.
            </>
          ) : (
            <>
              Set the agent's model to <code>auto</code>, or list the name in <code>routing.routeModels</code>.
            </>
          )}
        </Notice>
      )}
    </>
  );
}
