// OpenRouter's Messages endpoint: Claude under other ids, behind a bearer key, on whichever host the session is given.
import { startAnthropic } from './anthropic/index.ts';
import { ensure } from './checks.ts';
import type { Call, Simulator, SimulatorOptions } from './simulator-types.ts';

export const OPENROUTER_KEY = 'sk-or-test';

const aliases = {
  'anthropic/claude-fable-5.2': 'claude-fable-5-2',
  'anthropic/claude-opus-5.6': 'claude-opus-5-6',
  'anthropic/claude-sonnet-5.6': 'claude-sonnet-5-6',
  'anthropic/claude-haiku-5.5': 'claude-haiku-5-5',
};

function check({ path, headers, body }: Call): void {
  ensure(/^\/api\/v1\/messages(\?|$)/.test(path), `Not found: ${path}`, 404);
  ensure(headers.authorization === `Bearer ${OPENROUTER_KEY}`, 'No auth credentials found', 401);
  ensure(body.model in aliases, `${body.model} is not a valid model ID`);
  ensure(body.max_tokens !== 0, 'max_tokens must be at least 1');
  ensure(String(headers['x-session-id'] ?? '').length <= 256, 'x-session-id is longer than 256 characters');
}

export function startOpenRouter(options: SimulatorOptions = {}): Promise<Simulator> {
  return startAnthropic({ ...options, apiKey: OPENROUTER_KEY, aliases, check });
}
