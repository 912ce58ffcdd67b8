import { anyOf, ensure, firstRepeat, shapeCheck, subschemas } from '../checks.ts';
import type { Json } from '../simulator-types.ts';
import type { GeminiModel } from './models.ts';

export const checkShape = shapeCheck({
  unknown: (path) => `Invalid JSON payload received. Unknown name at '${path}': Cannot find field.`,
  missing: (path) => `* GenerateContentRequest.${path}: required field is not set.`,
  wrongType: (path, expected) => `Invalid value at '${path}': expected ${expected}.`,
});

export function checkName(name: string, path: string): void {
  ensure(
    /^[A-Za-z_][\w.:-]{0,127}$/.test(name),
    `* GenerateContentRequest.${path}: Invalid function name. Must start with a letter or an underscore.`,
  );
}

/** Everything but the contents. */
export function checkRequest(body: Json, model: GeminiModel, extraFields?: string[]): void {
  checkShape(body, '', {
    model: 'string?',
    contents: 'array',
    systemInstruction: 'object?',
    tools: 'array?',
    toolConfig: 'object?',
    generationConfig: 'object?',
    safetySettings: 'array?',
    ...anyOf(extraFields),
  });
  if (body.systemInstruction) {
    checkShape(body.systemInstruction, 'system_instruction', { role: 'string?', parts: 'array' });
    for (const part of body.systemInstruction.parts) checkShape(part, 'system_instruction.parts', { text: 'string' });
  }
  const names = checkTools(body.tools ?? []);
  if (body.toolConfig) checkToolConfig(body, names);
  checkGenerationConfig(body.generationConfig ?? {}, model);
}

function checkTools(tools: Json[]): string[] {
  const names = tools.flatMap((tool, at) => {
    checkShape(tool, `tools[${at}]`, { functionDeclarations: 'array' });
    ensure(
      tool.functionDeclarations.length > 0,
      `* GenerateContentRequest.tools[${at}].tool_type: must have one field.`,
    );
    return tool.functionDeclarations.map((declaration: Json, index: number) => {
      const path = `tools[${at}].function_declarations[${index}]`;
      checkShape(declaration, path, {
        name: 'string',
        description: 'string?',
        parameters: 'object?',
        parametersJsonSchema: 'object?',
      });
      checkName(declaration.name, `${path}.name`);
      const { parameters, parametersJsonSchema: schema } = declaration;
      ensure(!parameters || !schema, `${path}: parameters and parameters_json_schema cannot both be set.`);
      ensure(!schema || schema.type === 'object', `${path}.parameters_json_schema: must describe an object.`);
      checkJsonSchema(schema, path);
      for (const inner of subschemas(parameters))
        ensure(/^[A-Z]+$/.test(inner.type ?? 'ANY'), `Invalid value at '${path}.parameters.type'.`);
      return declaration.name;
    });
  });
  ensure(names.length <= 512, 'At most 512 function declarations can be specified.');
  ensure(!firstRepeat(names), `Duplicate function declaration found: ${firstRepeat(names)}`);
  return names;
}

function checkJsonSchema(schema: Json, path: string): void {
  for (const inner of subschemas(schema)) {
    const isAlone = Object.keys(inner).every((keyword) => keyword.startsWith('$'));
    ensure(!inner.$ref || isAlone, `${path}: a schema with $ref may have no other fields.`);
  }
}

function checkToolConfig({ toolConfig, generationConfig }: Json, names: string[]): void {
  checkShape(toolConfig, 'tool_config', { functionCallingConfig: 'object' });
  const calling = toolConfig.functionCallingConfig;
  checkShape(calling, 'tool_config.function_calling_config', { mode: 'string', allowedFunctionNames: 'array?' });
  const { mode, allowedFunctionNames: allowed = [] } = calling;
  ensure(names.length > 0, 'Function calling config is set without function_declarations.');
  ensure(['AUTO', 'ANY', 'NONE', 'VALIDATED'].includes(mode), "Invalid value at 'function_calling_config.mode'.");
  ensure(allowed.length === 0 || ['ANY', 'VALIDATED'].includes(mode), 'allowed_function_names needs the mode ANY.');
  ensure(
    allowed.every((name: string) => names.includes(name)),
    'allowed_function_names must be declared functions.',
  );
  ensure(
    mode !== 'ANY' || generationConfig?.responseMimeType !== 'application/json',
    "Forced function calling (ANY mode) with a response mime type: 'application/json' is unsupported",
  );
}

function checkGenerationConfig(config: Json, model: GeminiModel): void {
  checkShape(config, 'generation_config', {
    maxOutputTokens: 'integer?',
    stopSequences: 'array?',
    temperature: 'number?',
    topP: 'number?',
    topK: 'integer?',
    responseMimeType: 'string?',
    responseJsonSchema: 'object?',
    thinkingConfig: 'object?',
  });
  const { maxOutputTokens: limit = 1, stopSequences = [], temperature = 1, thinkingConfig = {} } = config;
  ensure(limit >= 1 && limit <= model.maxOutput, `max_output_tokens must be from 1 to ${model.maxOutput}.`);
  ensure(stopSequences.length <= 5, 'The number of stop_sequences must not exceed 5.');
  ensure(temperature >= 0 && temperature <= 2, 'temperature must be in the range [0.0, 2.0].');
  ensure(
    !config.responseJsonSchema || config.responseMimeType === 'application/json',
    'response_json_schema needs the response mime type application/json.',
  );
  checkJsonSchema(config.responseJsonSchema, 'generation_config.response_json_schema');
  // Current models reject `thinkingBudget`.
  checkShape(thinkingConfig, 'generation_config.thinking_config', {
    thinkingLevel: 'string?',
    includeThoughts: 'boolean?',
  });
  const { thinkingLevel: level = model.defaultLevel } = thinkingConfig;
  ensure(model.levels.includes(level), `Thinking level ${level} is not supported for this model.`);
}
