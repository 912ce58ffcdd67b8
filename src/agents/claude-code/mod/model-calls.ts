// The calls that Claude Code makes for the helper, with its own login.
import type { HostCall, HostCallResult } from '../../shared/helper-protocol.ts';
import { type Completion, type Host, toUsage } from './host.ts';

/** Claude Code rejects, where it would otherwise report a 403, for a model that the organisation's settings do not allow. */
const NOT_ALLOWED: Completion = {
  status: 403,
  usage: { input_tokens: 0, output_tokens: 0, cache_read_input_tokens: 0, cache_creation_input_tokens: 0 },
};

function toResult({ text, content, model, reason, status, usage }: Completion): HostCallResult {
  return {
    text,
    content: reason === 'empty-reply' ? [] : content,
    model,
    status: status ?? undefined,
    usage: toUsage(usage),
  };
}

export async function callModel($: Host, call: HostCall): Promise<HostCallResult> {
  return toResult(await $.model.complete(call).catch(() => NOT_ALLOWED));
}

/** For a long answer, since the provider ends a call that is not streamed after ten minutes. */
export async function streamModel($: Host, call: HostCall, signal: AbortSignal): Promise<HostCallResult> {
  try {
    const stream = $.model.stream(call, { signal });
    for (;;) {
      const next = await stream.next();
      if (next.done) return toResult(next.value);
    }
  } catch {
    return toResult(NOT_ALLOWED);
  }
}
