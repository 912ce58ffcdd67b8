// Some models cannot turn thinking off, and it counts against the output limit. A client that did not ask for thinking
// sized its limit for the answer alone, so it can get a reply with nothing in it.
import { isThinking } from '../core/hub.ts';
import { isSmallOutputLimit, wantsThinking } from '../core/prompt.ts';
import {
  type AttemptContext,
  type AttemptDeps,
  type AttemptOptions,
  type AttemptResult,
  runAttempt,
} from './attempt.ts';

const THINKING_TOKENS = 4096;

function ranOutWhileThinking(result: AttemptResult): boolean {
  if (result.outcome !== 'ok' || result.settings.lowered) return false;
  const { stop_reason, content } = result.reply;
  return stop_reason === 'max_tokens' && content.length > 0 && content.every(isThinking);
}

/** Runs an attempt, and a second with a higher limit if such thinking used up the first one's. */
export async function runWithRoomToThink(
  means: AttemptDeps,
  errand: AttemptContext,
  chosen: AttemptOptions,
): Promise<AttemptResult> {
  const result = await runAttempt(means, errand, chosen);
  const { prompt, delivery } = errand;
  const { max_tokens: limit = 0 } = prompt.hub;
  // A limit of 1 only tests the key or the model.
  const wantsAnswer = limit > 1 && isSmallOutputLimit(prompt) && !wantsThinking(prompt, chosen.model);
  if (!wantsAnswer || !ranOutWhileThinking(result) || delivery?.committed()) return result;

  delivery?.restart();
  const hub = { ...prompt.hub, max_tokens: limit + THINKING_TOKENS };
  const notes = [`output limit raised to ${hub.max_tokens}, since thinking left no room for an answer`];
  return runAttempt(means, { ...errand, prompt: { ...prompt, hub } }, { ...chosen, notes, admitted: undefined });
}
