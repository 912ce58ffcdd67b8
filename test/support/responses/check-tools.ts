import { describesObject, ensure, firstRepeat, optionalProperties, type Shape, subschemas } from '../checks.ts';
import { checkName, checkShape, invalidValue } from '../openai/host.ts';
import type { Json } from '../simulator-types.ts';
import type { SimulatedModel } from './models.ts';

const DECLARED: Shape = { name: 'string', description: 'string|null?', defer_loading: 'boolean?' };
const TOOLS: Record<string, Shape> = {
  function: { ...DECLARED, parameters: 'object|null?', strict: 'boolean|null?', output_schema: 'object|null?' },
  custom: { ...DECLARED, format: 'object?' },
  namespace: { name: 'string', description: 'string', tools: 'array' },
  tool_search: { execution: 'string?', description: 'string?', parameters: 'object?' },
  web_search: {
    external_web_access: 'boolean?',
    filters: 'object|null?',
    search_content_types: 'array?',
    search_context_size: 'string?',
    user_location: 'object|null?',
  },
  image_generation: { output_format: 'string?' },
  code_interpreter: { container: 'string|object' },
  apply_patch: {},
};

export function checkSchema(schema: Json, strict: unknown, what: string): void {
  const isPlainObject = schema.type === 'object' && !['anyOf', 'oneOf', 'allOf'].some((keyword) => keyword in schema);
  ensure(isPlainObject, `Invalid schema for ${what}: schema must have type 'object' and no union at the top level.`);
  for (const inner of strict ? subschemas(schema).filter(describesObject) : []) {
    const isClosed = inner.additionalProperties === false && optionalProperties(inner).length === 0;
    ensure(isClosed, `Invalid schema for ${what}: every property must be required, and 'additionalProperties' false.`);
  }
}

function checkReserved({ name, parameters }: Json): void {
  const message = parameters?.properties?.message;
  ensure(
    !message || message.encrypted,
    `Function 'collaboration.${name}' is reserved for use by this model and must match the configured schema.`,
  );
}

/** Checks a list of tools, and returns them without their namespaces, each with the name of the one that it was in. */
export function checkTools(tools: Json[], path: string, model: SimulatedModel): Json[] {
  const repeated = firstRepeat(tools.map(({ name, type }) => name ?? type));
  ensure(repeated === undefined, `Invalid '${path}': duplicate tool ${repeated}.`);
  return tools.flatMap((tool, index) => {
    const at = `${path}[${index}]`;
    const types = Object.keys(TOOLS).filter((type) => model.isCurrent || !['namespace', 'tool_search'].includes(type));
    ensure(types.includes(tool?.type), invalidValue(`${at}.type`, types));
    checkShape(tool, at, { type: 'string', ...TOOLS[tool.type] });
    if (tool.name !== undefined) checkName(tool.name, `${at}.name`);
    if (tool.type === 'function' && tool.parameters)
      checkSchema(tool.parameters, tool.strict, `function '${tool.name}'`);
    if (tool.type !== 'namespace') return [tool];
    if (tool.name === 'collaboration') tool.tools.forEach(checkReserved);
    return checkTools(tool.tools, `${at}.tools`, model).map((inner) => ({ ...inner, namespace: tool.name }));
  });
}

export function checkToolChoice(choice: Json, tools: Json[]): void {
  if (typeof choice === 'string') {
    ensure(['none', 'auto', 'required'].includes(choice), invalidValue('tool_choice', ['none', 'auto', 'required']));
    ensure(
      choice !== 'required' || tools.length > 0,
      "Tool choice 'required' must be specified with 'tools' parameter.",
    );
    return;
  }
  for (const { type, name } of choice.type === 'allowed_tools' ? choice.tools : [choice]) {
    const isOffered = tools.some((tool) => tool.type === type && tool.name === name);
    ensure(isOffered, `Tool choice '${name ?? type}' not found in 'tools' parameter.`);
  }
}
