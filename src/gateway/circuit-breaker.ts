// A circuit breaker for each provider and each model. After repeated failures a circuit opens, and requests go to a
// fallback until one of them, the probe, succeeds. A failed connection counts against the provider. Any other
// transient error counts against the one model, because a provider's models are overloaded and rate-limited separately.
import type { Model } from '../core/model.ts';
import { isTransient, type UpstreamError } from '../upstreams/errors.ts';
import type { AttemptResult } from './attempt.ts';

/** Failures in a row. A request makes two attempts, so this takes three requests. */
const MIN_FAILURES_TO_OPEN = 5;
/** An account's access to a model changes only when somebody changes it, so it is probed seldom. */
const UNAVAILABLE_MS = 10 * 60_000;

const REQUEST_TIMING = {
  /** Many requests fail at once in a short outage that a retry gets past, so the failures must also last this long. */
  minFailingMs: 5_000,
  /** How long a circuit stays open before a probe. The time doubles with each failed probe. */
  minOpenMs: 10_000,
  maxOpenMs: 60_000,
};

/** A circuit has a state only from its first failure to its next success. */
interface CircuitState {
  provider: string;
  /** Absent for the circuit of a whole provider. */
  model?: string;
  failures: number;
  failingSince: number;
  /** The account may not use the model. */
  isUnavailable?: boolean;
  open?: OpenPeriod;
}

interface OpenPeriod {
  ms: number;
  until: number;
  /** A probe is under way, so no other request needs to be one. */
  isProbing: boolean;
}

/** Takes the reports of one attempt. */
interface AttemptMonitor {
  /** The model has begun to answer, so a probe has succeeded, however long the rest takes. */
  onContent(): void;
  /** Without a result if nothing was sent. */
  onEnd(result?: AttemptResult | { outcome: 'ok' }): void;
  /** Takes the place of `onEnd` for an attempt that counts against the model whatever its result was. */
  onFailure(): void;
}

export interface CircuitBreaker {
  /** Whether a request that has a fallback should use it. False once a probe is due, until one is under way. */
  isOpen(model: Model): boolean;
  /** Whether the model's last call failed, even if its circuit has not opened. */
  isFailing(model: Model): boolean;
  /** Whether the circuit is open because the account may not use the model. */
  isUnavailable(model: Model): boolean;
  /** Opens the circuit of a model that the account may not use. */
  markUnavailable(model: Model, cause: string): void;
  /** Call it as an attempt starts. If a probe is due, that attempt is the probe. */
  monitor(model: Model): AttemptMonitor;
  /** The circuits that have opened and have had no success since. */
  listOpen(): Pick<CircuitState, 'provider' | 'model'>[];
}

function toCircuitKey(provider: string, model?: string): string {
  return JSON.stringify([provider, model]);
}

/** A model is behind two circuits: its provider's and its own. */
function toCircuitKeys({ provider, id }: Model): string[] {
  return [toCircuitKey(provider.name), toCircuitKey(provider.name, id)];
}

export function createCircuitBreaker(
  monotonic: () => number,
  warn: (message: string) => void,
  { minFailingMs, minOpenMs, maxOpenMs } = REQUEST_TIMING,
): CircuitBreaker {
  const circuits = new Map<string, CircuitState>();
  /** Nearly always nothing is failing, and then no key is made. */
  const listCircuits = (model: Model) =>
    circuits.size === 0 ? [] : toCircuitKeys(model).flatMap((key) => circuits.get(key) ?? []);
  const listOpenPeriods = (model: Model) => listCircuits(model).flatMap(({ open }) => open ?? []);
  const isProbeDue = ({ until, isProbing }: OpenPeriod) => !isProbing && monotonic() >= until;
  const startOpenPeriod = (ms: number): OpenPeriod => ({ ms, until: monotonic() + ms, isProbing: false });

  function close(model: Model): void {
    for (const circuit of listCircuits(model)) circuits.delete(toCircuitKey(circuit.provider, circuit.model));
  }

  /** `probed` holds the open periods that the failed attempt was the probe of. */
  function countFailure(provider: string, model: string | undefined, probed: OpenPeriod[]): void {
    const key = toCircuitKey(provider, model);
    const circuit = circuits.get(key) ?? { provider, model, failures: 0, failingSince: monotonic() };
    circuits.set(key, circuit);
    circuit.failures += 1;
    if (circuit.open) {
      if (probed.includes(circuit.open)) circuit.open = startOpenPeriod(Math.min(2 * circuit.open.ms, maxOpenMs));
    } else if (circuit.failures >= MIN_FAILURES_TO_OPEN && monotonic() - circuit.failingSince >= minFailingMs) {
      circuit.open = startOpenPeriod(minOpenMs);
      warn(
        `${model ?? `The provider ${provider}`} keeps failing, so its circuit breaker is open until a probe succeeds.`,
      );
    }
  }

  function recordError({ provider, id, tier }: Model, { detail: { code } }: UpstreamError, probed: OpenPeriod[]): void {
    if (code === 'upstream_unreachable') {
      countFailure(provider.name, undefined, probed);
      return;
    }
    // Any reply shows that the provider can be reached.
    if (code !== 'upstream_timeout') circuits.delete(toCircuitKey(provider.name));
    // A model outside the tiers has no fallback, and its id may be any text that a client sent, so it gets no circuit.
    if (tier) countFailure(provider.name, id, probed);
  }

  function markUnavailable({ id, provider }: Model, cause: string): void {
    const key = toCircuitKey(provider.name, id);
    if (!circuits.get(key)?.isUnavailable) {
      warn(
        `This account may not use ${id} (${cause}). Requests go to another host or tier, and it is tried again every ` +
          `${UNAVAILABLE_MS / 60_000} minutes. Check the key and its access, or name another model under \`tiers\`.`,
      );
    }
    const open = startOpenPeriod(UNAVAILABLE_MS);
    circuits.set(key, {
      provider: provider.name,
      model: id,
      failures: 1,
      failingSince: monotonic(),
      isUnavailable: true,
      open,
    });
  }

  function monitor(model: Model): AttemptMonitor {
    const probed = listOpenPeriods(model).filter(isProbeDue);
    for (const period of probed) period.isProbing = true;
    let hasContent = false;
    return {
      onContent() {
        if (!hasContent && probed.length > 0) close(model);
        hasContent = true;
      },
      onEnd(result) {
        for (const period of probed) period.isProbing = false;
        if (result?.outcome === 'ok' || result?.outcome === 'refused') close(model);
        if (result?.outcome === 'failed' && isTransient(result.error)) recordError(model, result.error, probed);
      },
      onFailure() {
        for (const period of probed) period.isProbing = false;
        countFailure(model.provider.name, model.id, probed);
      },
    };
  }

  return {
    isOpen: (model) => !listOpenPeriods(model).every(isProbeDue),
    isFailing: (model) => listCircuits(model).length > 0,
    isUnavailable: (model) =>
      listCircuits(model).some(({ isUnavailable, open }) => isUnavailable && open && !isProbeDue(open)),
    markUnavailable,
    monitor,
    listOpen: () =>
      [...circuits.values()].filter(({ open }) => open).map(({ provider, model }) => ({ provider, model })),
  };
}
