// Whether each workspace's work is verified, and what to do next.
import type { CheckStatus } from '../../evidence/status.ts';
import { describeResult, formatAge, formatVerdict, headline, listChanges } from '../../evidence/status-words.ts';
import type { Overview } from '../overview.ts';
import { Badge, Fact, Panel, type Tone } from './components.tsx';
import { lookUp, toShortName } from './format.ts';

const MAX_SHOWN = 4;
const TONES: Record<string, Tone> = {
  verified: 'good',
  failing: 'bad',
  'partly verified': 'warn',
  'not verified': 'warn',
};

function Checks({ name, checks }: { name: string; checks: CheckStatus[] }) {
  if (checks.length === 0) return null;
  return (
    <Fact name={name}>
      <ul>
        {checks.slice(-MAX_SHOWN).map((check) => (
          <li key={check.name}>
            <code>{check.name}</code>{' '}
            <span class="muted">
              {[describeResult(check), formatAge(check.at, Date.now())].filter(Boolean).join(', ')}
            </span>
          </li>
        ))}
        {checks.length > MAX_SHOWN && <li class="muted">and {checks.length - MAX_SHOWN} more</li>}
      </ul>
    </Fact>
  );
}

function Workspace({ status, next }: Overview['workspaces'][number]) {
  const { workspace, phase, card, changedFiles, checks, mutationGeneration } = status;
  const verdict = formatVerdict(status);
  const passed = checks.filter(({ result, generation }) => result === 'pass' && generation === mutationGeneration);
  return (
    <li class="card">
      <header>
        <h3>{toShortName(workspace)}</h3>
        <Badge tone={lookUp(TONES, verdict) ?? 'plain'}>{verdict}</Badge>
      </header>
      <p class="aside">
        {workspace} · {phase}
      </p>
      <p>{headline(status)}.</p>
      <dl class="facts">
        {card && <Fact name="Task">{card}</Fact>}
        {changedFiles.length > 0 && <Fact name="Changed">{listChanges(status, MAX_SHOWN)}</Fact>}
        <Checks name="Failing" checks={checks.filter(({ blocking }) => blocking)} />
        <Checks name="Passed" checks={passed} />
        <Fact name="Next move">{next.suggestion ? <span class="strong">{next.suggestion}</span> : 'None'}</Fact>
      </dl>
    </li>
  );
}

export function Workspaces({ workspaces }: Pick<Overview, 'workspaces'>) {
  // By name, so that a card does not move while it is being read.
  const sorted = workspaces.toSorted((a, b) => a.status.workspace.localeCompare(b.status.workspace));
  return (
    <Panel id="workspaces" title="Workspaces">
      {sorted.length === 0 && (
        <p class="empty">Once an agent edits files or runs checks, this shows whether its work is verified.</p>
      )}
      <ul class="cards">
        {sorted.map((each) => (
          <Workspace key={each.status.workspace} {...each} />
        ))}
      </ul>
      {sorted.length > 0 && <p class="footnote">The workspaces that changed last.</p>}
    </Panel>
  );
}
