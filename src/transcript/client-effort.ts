// Tells an effort that a person chose from their agent's default. Agents send both in the same fields, so only a change
// within a conversation shows a choice.
import type { HubRequest, Message } from '../core/hub.ts';
import { type Effort, isEffort } from '../core/model.ts';
import type { ClientEffort } from '../core/route.ts';

/** Claude Code raises its effort for one turn when it finds this word anywhere in the message. */
const RAISING_WORD = /\bultrathink\b/i;

function readEffort(source: Pick<Message, 'output_config'> | undefined): Effort | undefined {
  const effort = source?.output_config?.effort;
  return isEffort(effort) ? effort : undefined;
}

/** An effort set inside a message outranks the request's. */
function findCurrentEffort(request: HubRequest, messages: Message[]): Effort | undefined {
  return readEffort(messages.findLast(({ output_config }) => output_config?.effort) ?? request);
}

/** For a conversation that is seen for the first time: what the client sent before the first answer. */
function readOpening(request: HubRequest): ClientEffort {
  const { model, messages } = request;
  const firstAnswer = messages.findIndex(({ role }) => role === 'assistant');
  const opening = firstAnswer < 0 ? messages : messages.slice(0, firstAnswer);
  return { model, topLevel: readEffort(request), current: findCurrentEffort(request, opening) };
}

/** `words` opened the turn, and `previous` is the result for the conversation's previous request. */
export function readClientEffort(request: HubRequest, words: string, previous?: ClientEffort): ClientEffort {
  const before = previous ?? readOpening(request);
  const { model } = request;
  const topLevel = readEffort(request);
  const current = findCurrentEffort(request, request.messages);
  const sent = { model, topLevel, current };
  // An agent's default depends on the model's name, so an effort that changes along with the name is no choice.
  if (model !== before.model) return { ...sent, chosen: before.chosen && current };
  if (RAISING_WORD.test(words)) {
    return { ...sent, chosen: before.chosen, raised: before.raised ?? { from: previous?.current } };
  }
  if (before.raised) return { ...sent, chosen: (before.raised.from ?? current) === current ? before.chosen : current };
  if (current !== before.current) return { ...sent, chosen: current };
  return { ...sent, chosen: topLevel && topLevel !== before.topLevel ? topLevel : before.chosen };
}
