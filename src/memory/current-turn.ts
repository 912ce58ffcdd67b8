// Which of the person's turns a request belongs to. A turn is one message and all the work that follows from it.
import type { Tier } from '../core/model.ts';
import type { ClientEffort, Route } from '../core/route.ts';
import type { AgentTurn } from '../core/turn.ts';

/** The names of its fields are stored. */
export interface CurrentTurn {
  id: string;
  /** The turn that began this piece of work: this one, or the one that it follows up. */
  taskId: string;
  /** The work's generation when the turn began. Later edits are the turn's own. */
  generation?: number;
  /** The turn before it, with the tier that answered last and the model name that the client sent. */
  previous?: { id: string; tier?: Tier; model?: string };
}

/** As much of a snapshot as is read here. */
type EarlierState = { turn?: CurrentTurn; route?: Route; clientEffort?: ClientEffort };

/** The snapshots from which a request can learn its turn. */
export interface TurnSources {
  earlierTry?: EarlierState;
  base?: EarlierState;
  /** The thread's newest. After a rewind it is of the turn that was taken back, where `base` is of an earlier one. */
  latest?: EarlierState;
  parent?: EarlierState;
}

/** Undefined for a side request, and for work whose opening message was not seen. */
export function findCurrentTurn(
  { kind, subagent }: AgentTurn,
  { earlierTry, base, latest = base, parent }: TurnSources,
  requestId: string,
): CurrentTurn | undefined {
  if (kind === 'side') return undefined;
  if (subagent !== undefined) return (kind === 'human' ? parent : base)?.turn;
  if (kind !== 'human') return base?.turn;
  if (earlierTry?.turn) return { ...earlierTry.turn };
  const { turn, route, clientEffort } = latest ?? {};
  return {
    id: requestId,
    taskId: turn?.taskId ?? requestId,
    previous: turn && { id: turn.id, tier: route?.answered?.tier ?? route?.tier, model: clientEffort?.model },
  };
}
