// The budget's policy, as pure functions: whether a call may start, with what output limit, and the message if not.
import { formatUsd, type Nanos, toUsd } from '../core/money.ts';
import type { Balance } from '../store/store.ts';
import type { Calendar } from './calendar.ts';
import type { Cap } from './caps.ts';
import { type PlannedCall, priceWorstCase } from './price.ts';

/** With a lower output limit, an agent's answers are cut off so often that it is better to reject the request. */
const MIN_OUTPUT = 4096;
/**
 * A lowered output limit uses only this share of the remaining budget, so that other calls can run at the same time.
 */
const SHARE_OF_REMAINDER = 1 / 4;
/** $1,000. Limiting each hold keeps their sum an exact integer, whatever a request asks for. */
const MAX_HOLD_WITH_NO_CAP = 1e12;

/** A cap that is set, with its totals. The limit includes what has been added to it. */
export interface CapBalance {
  cap: Cap;
  limit: Nanos;
  spent: Nanos;
  held: Nanos;
}

export type Admission =
  | { kind: 'go'; amount: Nanos; maxOutput: number; maxUses?: number }
  | { kind: 'wait'; accounts: string[] }
  | { kind: 'stop'; capBalance: CapBalance; needed: Nanos };

export function toCapBalances(caps: Cap[], balances: Balance[]): CapBalance[] {
  return balances.flatMap(({ spent, held, raised }, index) => {
    const cap = caps[index];
    return cap?.limit === undefined ? [] : [{ cap, limit: cap.limit + raised, spent, held }];
  });
}

function getRemaining({ limit, spent }: CapBalance): Nanos {
  return Math.max(0, limit - spent);
}

function computeMaxCost(call: PlannedCall, output: number, maxUses?: number): Nanos {
  return priceWorstCase(call, output) + (call.allowance?.(output, maxUses) ?? 0);
}

/** The output limit that a share of the remaining budget pays for, after the prompt. It is at least MIN_OUTPUT. */
function chooseOutputLimit(call: PlannedCall, askedOutput: number, left: Nanos): number {
  const [promptCost, fullCost] = [priceWorstCase(call, 0), priceWorstCase(call, askedOutput)];
  const affordable = fullCost > promptCost ? (askedOutput * (left - promptCost)) / (fullCost - promptCost) : Infinity;
  return Math.min(askedOutput, Math.max(MIN_OUTPUT, Math.floor(affordable * SHARE_OF_REMAINDER)));
}

/**
 * Lowers a call's limits until it fits in what is left. The output gets its share first and hosted tools the rest,
 * because most of an agent's steps use no hosted tool, and all of them need room to answer.
 */
function lowerToFit(
  call: PlannedCall,
  askedOutput: number,
  capBalance: CapBalance,
): Exclude<Admission, { kind: 'wait' }> {
  const left = getRemaining(capBalance);
  const share = chooseOutputLimit(call, askedOutput, left);
  let needed = 0;
  for (const maxOutput of [share, Math.min(share, MIN_OUTPUT)]) {
    for (const maxUses of [undefined, ...(call.useLimits ?? [])]) {
      needed = computeMaxCost(call, maxOutput, maxUses);
      if (needed <= left) return { kind: 'go', amount: needed, maxOutput, maxUses };
    }
  }
  return { kind: 'stop', capBalance, needed };
}

export function admit(call: PlannedCall, askedOutput: number, capBalances: CapBalance[]): Admission {
  const maxCost = computeMaxCost(call, askedOutput);
  const [tightest] = capBalances.toSorted((a, b) => getRemaining(a) - getRemaining(b));
  if (!tightest || maxCost === 0) {
    return { kind: 'go', amount: Math.min(maxCost, MAX_HOLD_WITH_NO_CAP), maxOutput: askedOutput };
  }
  const admission: Admission =
    maxCost > getRemaining(tightest)
      ? lowerToFit(call, askedOutput, tightest)
      : { kind: 'go', amount: maxCost, maxOutput: askedOutput };
  if (admission.kind === 'stop') return admission;

  const fullyHeld = capBalances.filter((capBalance) => capBalance.held + admission.amount > getRemaining(capBalance));
  return fullyHeld.length > 0 ? { kind: 'wait', accounts: fullyHeld.map(({ cap }) => cap.account) } : admission;
}

/** The least that the caps must have left for a call to be admitted, hosted tools at their full limits. */
export function computeLeastHold(call: PlannedCall, askedOutput: number): Nanos {
  return computeMaxCost(call, Math.min(askedOutput, MIN_OUTPUT));
}

/** Admits a call that can be left out. It never waits and is never lowered, and it leaves `keepFree` of each cap. */
export function admitOptional(
  call: PlannedCall,
  output: number,
  capBalances: CapBalance[],
  keepFree: (cap: Cap) => Nanos,
): Admission {
  const amount = computeMaxCost(call, output);
  const tight = capBalances.find((one) => amount > 0 && one.held + amount + keepFree(one.cap) > getRemaining(one));
  return tight ? { kind: 'stop', capBalance: tight, needed: amount } : admit(call, output, capBalances);
}

function describeHowToRaise({ scope, setting }: Cap): string {
  if (scope === 'daily')
    return `To go on today, run \`tiergate budget add USD\`; to change it permanently, set ${setting}.`;
  if (scope === 'loop') return `To go on today, raise ${setting}.`;
  if (scope.startsWith('key:')) return `Whoever runs tiergate can raise it at once with \`${setting} USD\`.`;
  return `To go on, raise ${setting} in the settings (\`tiergate budget add\` raises only the overall daily budget).`;
}

function describeNextStep(cap: Cap, calendar: Calendar): string {
  if (cap.scope === 'trial') return `To go on, run the trial again with a higher ${cap.setting}.`;
  if (cap.scope === 'run') {
    return `To go on, resume the session in a new \`tiergate run ${cap.setting} USD\`, which has a budget of its own.`;
  }
  const reset =
    cap.resetsAt === undefined
      ? 'It does not reset, but a new conversation has its own.'
      : `It resets at ${calendar.describe(cap.resetsAt)}.`;
  return `${reset} ${describeHowToRaise(cap)}`;
}

/** The error message for a request that a cap stops. A client key sees the amounts of its own caps only. */
export function describeStop(
  { cap, limit, spent }: CapBalance,
  needed: Nanos,
  calendar: Calendar,
  key?: string,
): string {
  if (key !== undefined && cap.key !== key) {
    return `tiergate stopped this request: too little is left of the shared ${cap.title}. ${describeNextStep(cap, calendar)}`;
  }
  const usd = (amount: Nanos) => formatUsd(toUsd(amount));
  const shortfall = spent < limit ? `, and this request could cost ${usd(needed)}` : '';
  return `tiergate stopped this request: ${usd(spent)} of the ${usd(limit)} ${cap.title} is spent${shortfall}. ${describeNextStep(cap, calendar)}`;
}
