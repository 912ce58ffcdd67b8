import { formatUsd, type Nanos, toUsd } from './money.ts';

export interface SessionSummary {
  /** The tier that answers, or the id of a model that fills none. */
  model: string;
  /** Why it was chosen, which is usually a rule's name. */
  reason: string;
  /** Anything else about the choice, such as a fallback. */
  remarks?: (string | undefined)[];
  /** What the whole session has cost, with its subagents. */
  cost: Nanos;
  subscription?: boolean;
}

/** As in `opus (decision) · fallback from fable: refusal · $0.42 this session`. */
export function formatSessionLine({ model, reason, remarks = [], cost, subscription }: SessionSummary): string {
  const spend = `${formatUsd(toUsd(cost))} ${subscription ? 'at list prices, not billed' : 'this session'}`;
  return [`${model} (${reason})`, ...remarks, spend].filter(Boolean).join(' · ');
}
