// Strict stand-ins for the upstream APIs. They are an oracle for the proxy, so they share no code or data with it.
export { type AnthropicOptions, startAnthropic } from './anthropic/index.ts';
export { startGemini } from './gemini/index.ts';
export type { OpenAIOptions } from './openai/host.ts';
export { startOpenAI } from './openai/index.ts';
export { type ResponsesOptions, startResponses } from './responses/index.ts';
export type { Call, Reply, Simulator } from './simulator-types.ts';
