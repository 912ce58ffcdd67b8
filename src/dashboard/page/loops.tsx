// The unattended loop: what waits for a person, how far each skill is trusted, and whether the goals still hold.
import { formatAge, formatCount } from '../../evidence/status-words.ts';
import type { Overview } from '../overview.ts';
import { Badge, Panel } from './components.tsx';
import { toShortName } from './format.ts';

const MAX_SHOWN_ITEMS = 20;

type LoopCardProps = Overview['loops'][number];

function Queue({ queue }: LoopCardProps) {
  return (
    <div>
      <h4>Queue: {queue.length} waiting for you</h4>
      {queue.length === 0 && <p class="muted">Nothing is waiting.</p>}
      <ul>
        {queue.slice(0, MAX_SHOWN_ITEMS).map(({ id, item, reason, branch, skill, at }) => (
          <li key={id}>
            <code>{id}</code> <span class="strong">{item}</span>
            <span class="aside">
              {[reason, skill && `skill ${skill}`, branch && `branch ${branch}`, formatAge(at, Date.now())]
                .filter(Boolean)
                .join(' · ')}
            </span>
          </li>
        ))}
        {queue.length > MAX_SHOWN_ITEMS && <li class="muted">and {queue.length - MAX_SHOWN_ITEMS} more</li>}
      </ul>
    </div>
  );
}

function Trust({ trust }: LoopCardProps) {
  return (
    <div>
      <h4>Trust in each skill</h4>
      {trust.length === 0 && <p class="muted">No skill has run yet.</p>}
      <ul>
        {trust.map(({ skill, runs, passes, level }) => (
          <li key={skill}>
            {skill} <Badge tone={level === 'auto' ? 'good' : 'plain'}>{level}</Badge>
            <span class="aside">
              {passes} of {formatCount(runs, 'run')} passed
            </span>
          </li>
        ))}
      </ul>
    </div>
  );
}

function Goals({ goals }: LoopCardProps) {
  return (
    <div>
      <h4>Standing goals</h4>
      {goals.length === 0 && <p class="muted">None is on record.</p>}
      <ul>
        {goals.map(({ name, status, lastPass }) => (
          <li key={name}>
            {name}{' '}
            <Badge tone={status === 'satisfied' ? 'good' : status === 'VIOLATED' ? 'bad' : 'plain'}>{status}</Badge>
            <span class="aside">
              {lastPass ? `last passed ${formatAge(lastPass, Date.now())}` : 'has never passed'}
            </span>
          </li>
        ))}
      </ul>
    </div>
  );
}

export function Loops({ loops }: Pick<Overview, 'loops'>) {
  return (
    <Panel id="loops" title="Queue, trust and goals">
      {loops.map((loop) => (
        <div class="card" key={loop.workspace}>
          <header>
            <h3>{toShortName(loop.workspace)}</h3>
          </header>
          <p class="aside">{loop.workspace}</p>
          <div class="loop">
            <Queue {...loop} />
            <Trust {...loop} />
            <Goals {...loop} />
          </div>
        </div>
      ))}
      {loops.length === 0 ? (
        <p class="empty">
          These belong to unattended work, and show once <code>tiergate tick</code> has run in a workspace.
        </p>
      ) : (
        <p class="footnote">
          Deal with waiting items by running <code>tiergate queue</code> in the workspace. A skill earns its way from
          watch to queue to auto by passing runs.
        </p>
      )}
    </Panel>
  );
}
