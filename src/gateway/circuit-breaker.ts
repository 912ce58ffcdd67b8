// What keeps failing is rested, and then probed. A failed connection counts against the provider. Any other passing
// fault counts against the one model, because a provider's models are overloaded and rate-limited one by one.
import type { Model } from '../core/model.ts';
import { isTransient } from '../upstreams/errors.ts';
import type { AttemptResult } from './attempt.ts';

/** Failures in a row. A request makes two tries, so this takes three requests. */
const MIN_FAILURES_TO_OPEN = 5;
/** Many requests fail at once in a blip that a retry gets past, so the failures must also last this long. */
const MIN_FAILING_MS = 5_000;
const MIN_OPEN_MS = 10_000;
const MAX_OPEN_MS = 60_000;
/** An account's access to a model changes only when somebody changes it. */
const UNAVAILABLE_MS = 10 * 60_000;

interface CircuitState {
  provider: string;
  /** Absent when it is the whole provider's. */
  model?: string;
  failures: number;
  since: number;
  /** The account may not use the model. */
  unavailable?: boolean;
  rest?: { ms: number; until: number; probing: boolean };
}

/** One attempt, as it bears on the rests. */
export interface AttemptMonitor {
  /** The model has begun to answer, so a probe has succeeded, however long the answer takes. */
  spoke(): void;
  /** Without a result if nothing was sent. */
  ended(result?: AttemptResult): void;
}

export interface CircuitBreaker {
  /** Whether a request that can go elsewhere should. False once a probe is due, until one is under way. */
  isResting(model: Model): boolean;
  /** Whether the circuit breaker is open because the account may not use the model. False once a probe is due. */
  isUnavailable(model: Model): boolean;
  /** Opens the circuit breaker for a model that the account may not use. */
  markUnavailable(model: Model, cause: string): void;
  /** Call as an attempt starts. If a probe is due, this is it. */
  watch(model: Model): AttemptMonitor;
  /** What has been rested and has not answered since. */
  failing(): Pick<CircuitState, 'provider' | 'model'>[];
}

export function createCircuitBreaker(monotonic: () => number, warn: (message: string) => void): CircuitBreaker {
  const troubles = new Map<string, CircuitState>();
  const nameOf = (provider: string, model?: string) => JSON.stringify([provider, model]);
  const namesOf = ({ provider, id }: Model) => [nameOf(provider.name), nameOf(provider.name, id)];
  const restsOf = (model: Model) => namesOf(model).flatMap((name) => troubles.get(name)?.rest ?? []);
  const isDue = ({ until, probing }: NonNullable<CircuitState['rest']>) => !probing && monotonic() >= until;
  const restFor = (ms: number) => ({ ms, until: monotonic() + ms, probing: false });

  function count(provider: string, model: string | undefined, probed: CircuitState['rest'][]): void {
    const trouble = troubles.get(nameOf(provider, model)) ?? { provider, model, failures: 0, since: monotonic() };
    troubles.set(nameOf(provider, model), trouble);
    trouble.failures += 1;
    if (trouble.rest) {
      if (probed.includes(trouble.rest)) trouble.rest = restFor(Math.min(2 * trouble.rest.ms, MAX_OPEN_MS));
    } else if (trouble.failures >= MIN_FAILURES_TO_OPEN && monotonic() - trouble.since >= MIN_FAILING_MS) {
      trouble.rest = restFor(MIN_OPEN_MS);
      warn(`${model ?? `The provider ${provider}`} keeps failing, and is rested until it answers a probe.`);
    }
  }

  function markUnavailable({ id, provider }: Model, cause: string): void {
    const name = nameOf(provider.name, id);
    if (!troubles.get(name)?.unavailable) {
      warn(
        `This account may not use ${id} (${cause}). Routed requests go to other tiers, and it is tried again every ` +
          `${UNAVAILABLE_MS / 60_000} minutes. Get access to it, or name another model under \`tiers\`.`,
      );
    }
    const rest = restFor(UNAVAILABLE_MS);
    troubles.set(name, {
      provider: provider.name,
      model: id,
      failures: 1,
      since: monotonic(),
      unavailable: true,
      rest,
    });
  }

  function watch(model: Model): AttemptMonitor {
    const provider = model.provider.name;
    const probed = restsOf(model).filter(isDue);
    for (const rest of probed) rest.probing = true;
    const recover = () => {
      for (const name of namesOf(model)) troubles.delete(name);
    };
    let spoken = false;
    return {
      spoke() {
        if (!spoken && probed.length > 0) recover();
        spoken = true;
      },
      ended(result) {
        for (const rest of probed) rest.probing = false;
        if (result?.outcome === 'ok' || result?.outcome === 'refused') recover();
        if (result?.outcome !== 'failed' || !isTransient(result.fault)) return;
        const { code } = result.fault.detail;
        if (code === 'upstream_unreachable') return count(provider, undefined, probed);
        if (code !== 'upstream_timeout') troubles.delete(nameOf(provider));
        // Nobody stands in for a model of no tier, and its name may be any text of a client's.
        if (model.tier) count(provider, model.id, probed);
      },
    };
  }

  return {
    isResting: (model) => !restsOf(model).every(isDue),
    isUnavailable(model) {
      const { unavailable = false, rest } = troubles.get(nameOf(model.provider.name, model.id)) ?? {};
      return unavailable && rest !== undefined && !isDue(rest);
    },
    markUnavailable,
    watch,
    failing: () => [...troubles.values()].flatMap(({ provider, model, rest }) => (rest ? [{ provider, model }] : [])),
  };
}
