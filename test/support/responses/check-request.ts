import { anyOf, ensure, type Shape } from '../checks.ts';
import { checkShape, invalidValue } from '../openai/host.ts';
import type { Json } from '../simulator-types.ts';
import { checkInput } from './check-input.ts';
import { checkSchema, checkToolChoice, checkTools } from './check-tools.ts';
import type { SimulatedModel } from './models.ts';

const BODY: Shape = {
  model: 'string',
  input: 'string|array',
  instructions: 'string|null?',
  tools: 'array?',
  tool_choice: 'string|object?',
  parallel_tool_calls: 'boolean|null?',
  max_output_tokens: 'integer|null?',
  max_tool_calls: 'integer|null?',
  reasoning: 'object|null?',
  text: 'object?',
  temperature: 'number|null?',
  top_p: 'number|null?',
  include: 'array|null?',
  metadata: 'object|null?',
  prompt_cache_key: 'string|null?',
  prompt_cache_options: 'object?',
  safety_identifier: 'string|null?',
  user: 'string?',
  service_tier: 'string|null?',
  store: 'boolean|null?',
  stream: 'boolean|null?',
  truncation: 'string|null?',
};

/** A request that has passed the checks. */
export interface Accepted {
  input: Json[];
  /** Every tool on offer, outside its namespace. */
  tools: Json[];
  /** The effort that governs the reply. */
  effort: string;
}

function checkReasoningOptions(body: Json, model: SimulatedModel): void {
  const { reasoning = {} } = body;
  checkShape(reasoning, 'reasoning', { effort: 'string?', summary: 'string?', context: 'string?' });
  const { effort = model.defaultEffort, summary = 'auto', context } = reasoning;
  ensure(model.efforts.includes(effort), invalidValue('reasoning.effort', model.efforts));
  ensure(
    ['auto', 'concise', 'detailed'].includes(summary),
    invalidValue('reasoning.summary', ['auto', 'concise', 'detailed']),
  );
  const unsupported = (name: string) => `Unsupported parameter: '${name}' is not supported with this model.`;
  for (const name of ['temperature', 'top_p']) ensure(effort === 'none' || body[name] == null, unsupported(name));
  ensure(model.isCurrent || !context, unsupported('reasoning.context'));
  ensure(model.isCurrent || !body.prompt_cache_options, unsupported('prompt_cache_options'));
}

function checkText(text: Json, input: Json[]): void {
  checkShape(text, 'text', { format: 'object?', verbosity: 'string?' });
  const { format } = text;
  if (format?.type === 'json_schema') {
    checkShape(format, 'text.format', {
      type: 'string',
      name: 'string',
      schema: 'object',
      strict: 'boolean|null?',
      description: 'string?',
    });
    if (format.strict) checkSchema(format.schema, true, `response_format '${format.name}'`);
  }
  const saysJson = format?.type !== 'json_object' || /json/i.test(JSON.stringify(input.map(({ content }) => content)));
  ensure(saysJson, "Response input messages must contain the word 'json' in some form to use 'json_object'.");
}

export function checkRequest(body: Json, model: SimulatedModel, extraFields?: string[]): Accepted {
  checkShape(body, '', { ...BODY, ...anyOf(extraFields) });
  // OpenAI would keep the prompt for 30 days, and say nothing.
  ensure(body.store === false, "The simulator stores nothing, so 'store' must be false.");
  const limit = body.max_output_tokens ?? 16;
  ensure(
    limit >= 16,
    `Invalid 'max_output_tokens': integer below minimum value. Expected a value >= 16, but got ${limit} instead.`,
  );
  ensure((body.prompt_cache_key ?? '').length <= 64, "Invalid 'prompt_cache_key': string too long.");
  checkReasoningOptions(body, model);

  const input: Json[] = typeof body.input === 'string' ? [{ role: 'user', content: body.input }] : body.input;
  checkInput(input, model);
  checkText(body.text ?? {}, input);
  const tools = [body, ...input].flatMap((holder) => checkTools(holder.tools ?? [], 'tools', model));
  checkToolChoice(body.tool_choice ?? 'auto', tools);
  const configured = [body, ...input].findLast(({ reasoning }) => reasoning?.effort);
  return { input, tools, effort: configured?.reasoning.effort ?? model.defaultEffort };
}
