// The simulator behind each value of `use`, and how to read its calls.
import { OPENROUTER_KEY, startOpenRouter } from '../test/support/openrouter.ts';
import type { Call, Json, Respond, Simulator } from '../test/support/simulator-types.ts';
import { UPSTREAMS } from './upstreams.ts';

/** One call of the agent's main work, as its provider saw it. */
export interface Step {
  model: string;
  prompt: number;
  cacheRead: number;
  /** The model was allowed to reason, and got back all of its earlier reasoning that the provider wants. */
  reasons: boolean;
}

export interface SimulatedProvider {
  simulate(respond: Respond): Promise<Simulator>;
  /** The settings and variables that a user of this provider would have, with its address changed to `url`. */
  configure(url: string): { settings: Json; env: Record<string, string> };
  /** Undefined for a call without tools, such as one for a title. */
  readStep(call: Call): Step | undefined;
}

/** A script would take the judge's calls for the agent's. */
function toSettings(use: string, baseUrl: string): Json {
  return { use, providers: { [use]: { baseUrl } }, routing: { judge: false } };
}

function readMessagesStep({ body, usage, content, thinkingDropped }: Call): Step | undefined {
  if (!body.tools?.length) return undefined;
  const { input_tokens: input, cache_read_input_tokens: cacheRead, cache_creation_input_tokens: written } = usage;
  const reasons = content.some(({ type }: Json) => type === 'thinking') && thinkingDropped === 0;
  return { model: body.model, prompt: input + cacheRead + written, cacheRead, reasons };
}

export const PROVIDERS: Record<string, SimulatedProvider> = {
  anthropic: {
    simulate: UPSTREAMS.anthropic.simulate,
    configure: (url) => ({ settings: toSettings('anthropic', url), env: { ANTHROPIC_API_KEY: 'sk-test-anthropic' } }),
    readStep: readMessagesStep,
  },
  openrouter: {
    simulate: (respond) => startOpenRouter({ respond }),
    configure: (url) => ({
      settings: toSettings('openrouter', `${url}/api/v1`),
      env: { OPENROUTER_API_KEY: OPENROUTER_KEY },
    }),
    readStep: readMessagesStep,
  },
};
