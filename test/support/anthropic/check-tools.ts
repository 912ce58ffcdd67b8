import { anyOf, ensure, firstRepeat, subschemas } from '../checks.ts';
import type { Json } from '../simulator-types.ts';
import { checkOneOf, checkShape, checkTagged, type Incoming, isHostedTool, withBeta } from './fields.ts';
import { forcesTool, thinkingIsOn } from './models.ts';

const TOOL_NAME = /^[a-zA-Z0-9_-]{1,128}$/;
const PROPERTY_KEY = /^[a-zA-Z0-9_.-]{1,64}$/;
const HOSTED_TYPE =
  /^(web_search|web_fetch|code_execution|bash|text_editor|memory|wait|advisor|tool_search_tool_\w+)_\d{8}$/;
const HOSTED_OPTIONS = anyOf([
  'max_uses',
  'allowed_domains',
  'blocked_domains',
  'user_location',
  'citations',
  'max_content_tokens',
  'max_characters',
  'max_tokens',
  'model',
]);
const CUSTOM_FIELDS = {
  description: 'string?',
  input_schema: 'object',
  input_examples: 'array?',
  eager_input_streaming: 'boolean|null?',
};

export function checkTools(request: Incoming): void {
  const tools: Json[] = request.body.tools ?? [];
  for (const [index, tool] of tools.entries()) checkTool(tool, `tools.${index}`, request.betas);
  const names = tools.map((tool) => tool.name);
  ensure(!firstRepeat(names), 'tools: Tool names must be unique.');
  for (const { model: advisor } of tools.filter((tool) => tool.type?.startsWith('advisor'))) {
    const { id, advisors } = request.model;
    ensure(advisors?.test(advisor) ?? true, `tools: '${advisor}' cannot be used as an advisor for '${id}'`);
  }
  if (request.body.tool_choice) checkToolChoice(names, request);
}

function checkTool(tool: Json, path: string, betas: string[]): void {
  if (tool?.type === 'mcp_toolset') {
    checkShape(tool, path, { type: 'string', mcp_server_name: 'string', cache_control: 'object|null?' });
    return;
  }
  const hosted = isHostedTool(tool);
  ensure(!hosted || HOSTED_TYPE.test(tool.type), `${path}: Input tag '${tool?.type}' does not match any expected tag`);
  checkShape(tool, path, {
    type: 'string|null?',
    name: 'string',
    strict: 'boolean?',
    allowed_callers: 'array?',
    cache_control: 'object|null?',
    ...withBeta(betas, ['advanced-tool-use', 'tool-search-tool'], { defer_loading: 'boolean?' }),
    ...(hosted ? HOSTED_OPTIONS : CUSTOM_FIELDS),
  });
  ensure(TOOL_NAME.test(tool.name), `${path}.name: String should match pattern '${TOOL_NAME.source}'`);
  ensure(
    !(tool.defer_loading && tool.cache_control),
    `${path}: a tool cannot have both defer_loading=true and cache_control set`,
  );
  if (tool.type?.startsWith('web_search')) checkOneOf(tool.name, `${path}.name`, ['web_search']);
  if (hosted) return;
  ensure(
    subschemas(tool.input_schema).every(({ properties }) =>
      Object.keys(properties ?? {}).every((key) => PROPERTY_KEY.test(key)),
    ),
    `${path}.custom.input_schema.properties: Property keys should match pattern '${PROPERTY_KEY.source}'`,
  );
  checkOneOf(tool.input_schema.type, `${path}.input_schema.type`, ['object']);
  ensure(
    !['oneOf', 'allOf', 'anyOf'].some((union) => union in tool.input_schema),
    `${path}.input_schema: input_schema does not support oneOf, allOf, or anyOf at the top level`,
  );
}

function checkToolChoice(names: string[], { body, model }: Incoming): void {
  const choice = body.tool_choice;
  const parallel = { disable_parallel_tool_use: 'boolean?' };
  checkTagged(choice, 'tool_choice', {
    auto: parallel,
    any: parallel,
    tool: { ...parallel, name: 'string' },
    none: {},
  });
  if (!forcesTool(body)) return;
  ensure(model.forcedTools, 'tool_choice: type "tool" and "any" are not supported for this model.');
  ensure(
    model.forcedTools !== 'needs-thinking-off' || !thinkingIsOn(body, model),
    'Thinking may not be enabled when tool_choice forces tool use.',
  );
  ensure(names.length > 0, 'tool_choice: may only be specified while providing tools');
  ensure(choice.type !== 'tool' || names.includes(choice.name), `Tool '${choice.name}' not found in provided tools`);
}
