// What someone should know before they read the figures.
import type { ComponentChildren } from 'preact';
import type { LoggedRequest } from '../../reports/cost.ts';
import type { Overview } from '../overview.ts';
import type { Tone } from './components.tsx';
import { isPinnedByName, withoutOverhead } from './turns.ts';

export function Notice({ tone, title, children }: { tone: Tone; title: string; children: ComponentChildren }) {
  return (
    <p class={`notice ${tone}`}>
      <strong>{title}</strong> {children}
    </p>
  );
}

export function Notices({ overview, requests }: { overview: Overview; requests: LoggedRequest[] }) {
  const { mode, tiers, settings } = overview;
  const lacking = tiers.filter(({ needs }) => needs);
  const variables = [...new Set(lacking.map(({ needs }) => needs))];
  const pinned = requests.filter(isPinnedByName);
  const models = [...new Set(pinned.flatMap(({ attempts, routedTo }) => attempts[0]?.model ?? routedTo ?? []))];
  return (
    <>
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
          <code>{variables.join(' or ')}</code> and start tiergate again.
        </Notice>
      )}
      {mode !== 'preview' && lacking.length > 0 && (
        <Notice tone="warn" title={`No API key for ${lacking.map(({ tier }) => tier).join(', ')}.`}>
          Their requests fall back to other tiers. Set <code>{variables.join(' and ')}</code> and start tiergate again.
        </Notice>
      )}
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
          The agent asked for {models.slice(0, 3).join(', ') || 'a model'} by name, which pins it. Set the agent's model
          to <code>auto</code>, or list the name in <code>routing.routeModels</code>.
        </Notice>
      )}
    </>
  );
}
