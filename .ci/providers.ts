// The simulator behind each value of `use`, and how to read its calls.
import { CLOUDS } from '../test/support/clouds/index.ts';
import { OPENROUTER_KEY, startOpenRouter } from '../test/support/openrouter.ts';
import type { Call, Json, Respond, Simulator } from '../test/support/simulator-types.ts';
import { startGemini, startResponses } from '../test/support/simulators.ts';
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
  configure(url: string, folder: string): { settings: Json; env: Record<string, string> };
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

const readGeminiModel = ({ path }: Call) => /models\/([^:]+)/.exec(path)?.[1] ?? '';

/** A script looks for the model, the history and the tools where the other formats have them. */
function toScriptBody(call: Call): Json {
  const { contents, tools, generationConfig } = call.body;
  const format = generationConfig.responseJsonSchema;
  return {
    model: readGeminiModel(call),
    messages: contents,
    tools: tools?.[0].functionDeclarations,
    response_format: format,
  };
}

function readGeminiStep(call: Call): Step | undefined {
  const { body, usage, thinkingRead } = call;
  if (!body.tools) return undefined;
  const earlierSteps = body.contents.filter(({ parts }: Json) => parts.some((part: Json) => part.functionCall));
  const reasons =
    usage.thoughtsTokenCount > 0 && thinkingRead >= earlierSteps.length && !call.text.includes('skip_thought');
  return {
    model: readGeminiModel(call),
    prompt: usage.promptTokenCount,
    cacheRead: usage.cachedContentTokenCount ?? 0,
    reasons,
  };
}

/** The scripts know a tool in a namespace as `NAMESPACE__NAME`, or by its own name if the namespace is the default. */
function flattenTools(tools: Json[] = [], prefix = ''): Json[] {
  return tools.flatMap((tool) => {
    if (tool.type !== 'namespace') return [{ ...tool, name: prefix + (tool.name ?? tool.type) }];
    return flattenTools(tool.tools, tool.name === 'functions' ? '' : `${tool.name}__`);
  });
}

function listResponsesTools(body: Json): Json[] {
  return [body, ...body.input].flatMap(({ tools }) => flattenTools(tools));
}

function readResponsesStep({ body, usage, thinkingDropped }: Call): Step | undefined {
  if (listResponsesTools(body).length === 0) return undefined;
  const hasPhases = body.input.every(({ role, phase }: Json) => role !== 'assistant' || phase);
  return {
    model: body.model,
    prompt: usage.input_tokens,
    cacheRead: usage.input_tokens_details.cached_tokens,
    reasons: usage.output_tokens_details.reasoning_tokens > 0 && thinkingDropped === 0 && hasPhases,
  };
}

function simulateCloud(use: keyof typeof CLOUDS): SimulatedProvider {
  const { start, path, variables } = CLOUDS[use];
  return {
    simulate: (respond) => start({ respond }),
    configure: (url, folder) => ({
      settings: toSettings(use, url + path),
      env: variables(url, folder),
    }),
    readStep: readMessagesStep,
  };
}

export const PROVIDERS: Record<string, SimulatedProvider> = {
  anthropic: {
    simulate: UPSTREAMS.anthropic.simulate,
    configure: (url) => ({ settings: toSettings('anthropic', url), env: { ANTHROPIC_API_KEY: 'sk-test-anthropic' } }),
    readStep: readMessagesStep,
  },
  bedrock: simulateCloud('bedrock'),
  vertex: simulateCloud('vertex'),
  foundry: simulateCloud('foundry'),
  openrouter: {
    simulate: (respond) => startOpenRouter({ respond }),
    configure: (url) => ({
      settings: toSettings('openrouter', `${url}/api/v1`),
      env: { OPENROUTER_API_KEY: OPENROUTER_KEY },
    }),
    readStep: readMessagesStep,
  },
  openai: {
    simulate: (respond) =>
      startResponses({
        respond: (body, call) => respond({ ...body, messages: body.input, tools: listResponsesTools(body) }, call),
      }),
    configure: (url) => ({ settings: toSettings('openai', url), env: { OPENAI_API_KEY: 'sk-test-openai' } }),
    readStep: readResponsesStep,
  },
  google: {
    simulate: (respond) => startGemini({ respond: (_body, call) => respond(toScriptBody(call), call) }),
    configure: (url) => ({ settings: toSettings('google', url), env: { GEMINI_API_KEY: 'test-gemini-key' } }),
    readStep: readGeminiStep,
  },
};
