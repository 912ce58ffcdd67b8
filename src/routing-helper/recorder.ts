// Records the agent's calls, and charges those that an API key pays for.
import { type Nanos, toNanos } from '../core/money.ts';
import type { RequestRecord } from '../core/record.ts';
import type { Services } from '../gateway/services.ts';
import { getErrorMessage } from '../lib/errors.ts';
import { listConversations } from '../reports/conversations.ts';
import type { Payer } from './payer.ts';

export interface Recorder {
  /** Charges the record's last attempt and saves the record, once it is known who pays. It never rejects. */
  add(record: RequestRecord): Promise<void>;
  /** Saves the records that are still waiting. */
  flush(): Promise<void>;
  /** What a conversation has cost, in this run of the agent and in earlier ones. */
  readCost(conversation: string): Promise<Nanos>;
}

async function readStoredCost({ store, budget, clock }: Services, conversation: string): Promise<Nanos> {
  const sources = { store, calendar: await budget.calendar(), now: clock.now() };
  const own = (await listConversations(sources, { conversation })).conversations.find(({ key }) => key === undefined);
  return own ? toNanos(own.usd + own.subscriptionUsd) : 0;
}

export function openRecorder(services: Services, payer: Payer): Recorder {
  const { store, budget, log } = services;
  const waiting: { record: RequestRecord; copy: RequestRecord }[] = [];
  const costs = new Map<string, { earlier: Promise<Nanos>; added: Nanos }>();

  function getCosts(conversation: string) {
    const known = costs.get(conversation);
    if (known) return known;
    const earlier = readStoredCost(services, conversation).catch(() => 0);
    const fresh = { earlier, added: 0 };
    costs.set(conversation, fresh);
    return fresh;
  }

  async function flush(): Promise<void> {
    const isBilled = payer.isBilled();
    for (const { record, copy } of waiting.splice(0)) {
      // The record itself is saved again when its work has been inspected.
      record.subscription = copy.subscription = isBilled ? undefined : true;
      await (isBilled ? budget.charge(copy) : store.saveRequest(copy)).catch((error: unknown) =>
        log.error({ id: record.id }, `A request could not be recorded. ${getErrorMessage(error)}`),
      );
    }
  }

  return {
    async add(record) {
      const total = getCosts(record.conversation);
      await total.earlier;
      total.added += record.attempts.at(-1)?.cost ?? 0;
      waiting.push({ record, copy: { ...record, attempts: [...record.attempts] } });
      if (payer.isKnown()) await flush();
    },
    flush,
    async readCost(conversation) {
      const total = getCosts(conversation);
      return (await total.earlier) + total.added;
    },
  };
}
