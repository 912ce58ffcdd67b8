// Notes the model requests that are turned away before they have a record, so that the dashboard can say why.
import type { Context } from 'hono';
import { getErrorMessage, type RequestError } from '../src/lib/errors.ts';
import { saveRejection } from '../src/store/rejections.ts';
import type { RouteEnv } from './context.ts';

/** A client that retries in a loop, with or without a key, causes one write in this time. */
const WRITE_EVERY_MS = 10_000;
/** Their messages are about the caller. Any other can quote the request. */
const STATUSES_WITH_MESSAGE = [401, 402, 429];

export function createRejectionRecorder(): (c: Context<RouteEnv>, error: RequestError) => void {
  const writtenAt = new Map<string, number>();
  return (c, { status, message, detail }) => {
    const { id, record } = c.get('timeline');
    // A foreign web page is refused before the caller is known.
    const services = c.get('services');
    const isModelRequest = c.req.method === 'POST' && !/^\/tiergate\/|count_?tokens$/i.test(c.req.path);
    if (!services || !isModelRequest || record || status >= 500) return;

    const { store, clock, background, log } = services;
    const key = services.key?.name;
    const cause = status === 402 ? `${status} ${detail.code}` : String(status);
    const name = `rejection/${key ?? ''}/${cause}`;
    if (clock.monotonic() - (writtenAt.get(name) ?? -Infinity) < WRITE_EVERY_MS) return;
    writtenAt.set(name, clock.monotonic());
    const rejection = { id, at: clock.now(), key, status, ...(STATUSES_WITH_MESSAGE.includes(status) && { message }) };
    void background.run(name, () =>
      saveRejection(store, cause, rejection).catch((error: unknown) =>
        log.debug({ id }, `A rejected request could not be noted. ${getErrorMessage(error)}`),
      ),
    );
  };
}
