import type { HubRequest, Tool } from '../../core/hub.ts';
import type { DecodedRequest } from '../../core/prompt.ts';
import type { JsonObject } from '../../lib/json.ts';
import { readEffort } from '../openai.ts';
import { webSearchTool } from '../search.ts';
import { count, each, listUntranslatedFields, number, object, optional, string, strings } from '../validate.ts';
import { readContents, toCamelCase, toList } from './history.ts';
import { toJsonSchema } from './schema.ts';

const TRANSLATED = new Set([
  ...['model', 'contents', 'systemInstruction', 'tools', 'toolConfig', 'generationConfig', 'stream', 'streamOptions'],
  ...['maxOutputTokens', 'temperature', 'topP', 'topK', 'stopSequences', 'candidateCount', 'thinkingConfig'],
  ...['responseMimeType', 'responseSchema', 'responseJsonSchema', 'responseModalities'],
]);

function readSchema(value: unknown, path: string): JsonObject | undefined {
  return optional(value, path, () => toJsonSchema(object(value, path)));
}

function readTools(value: unknown, cannotTranslate: (what: string) => void): Tool[] {
  return each(toList(value), 'tools', (sent, path) => {
    const { functionDeclarations, googleSearch, googleSearchRetrieval, ...hosted } = toCamelCase(sent, path);
    if (Object.values(hosted).some(Boolean)) cannotTranslate(`the hosted tool at \`${path}\``);
    const functions = each(toList(functionDeclarations), `${path}.functionDeclarations`, (declaration, at): Tool => {
      const { name, description, parameters, parametersJsonSchema } = toCamelCase(declaration, at);
      return {
        name: string(name, `${at}.name`),
        description: optional(description, `${at}.description`, string),
        input_schema: readSchema(parametersJsonSchema ?? parameters, `${at}.parameters`),
      };
    });
    return googleSearch || googleSearchRetrieval ? [...functions, webSearchTool()] : functions;
  }).flat();
}

function readToolConfig(toolConfig: unknown): { choice?: HubRequest['tool_choice']; allowedTools?: string[] } {
  const path = 'toolConfig.functionCallingConfig';
  const calling = optional(optional(toolConfig, 'toolConfig', toCamelCase)?.functionCallingConfig, path, toCamelCase);
  const mode = optional(calling?.mode, `${path}.mode`, string)?.toUpperCase();
  if (mode === 'NONE') return { choice: { type: 'none' } };
  const [name, ...others] = optional(calling?.allowedFunctionNames, `${path}.allowedFunctionNames`, strings) ?? [];
  const allowedTools = name ? [name, ...others] : undefined;
  if (mode !== 'ANY') return { allowedTools };
  return { choice: name && others.length === 0 ? { type: 'tool', name } : { type: 'any' }, allowedTools };
}

function readThinking(value: unknown): ReturnType<typeof readEffort> {
  const path = 'generationConfig.thinkingConfig';
  const { thinkingLevel, thinkingBudget, includeThoughts } = optional(value, path, toCamelCase) ?? {};
  const level = optional(thinkingLevel, `${path}.thinkingLevel`, string)?.toLowerCase();
  const named = level?.endsWith('unspecified') ? undefined : level;
  const { effort, thinking } = readEffort(thinkingBudget === 0 ? 'none' : named, `${path}.thinkingLevel`);
  return { effort, thinking: thinking ?? (includeThoughts ? { type: 'adaptive', display: 'summarized' } : undefined) };
}

/** The model and the choice to stream are not in the body, but in the URL. */
export async function decodeGeminiRequest(sent: JsonObject, model: string, stream: boolean): Promise<DecodedRequest> {
  let untranslatable: string | undefined;
  const cannotTranslate = (what: string) => {
    untranslatable ??= what;
  };
  const body = toCamelCase(sent, 'body');
  const config = optional(body.generationConfig, 'generationConfig', toCamelCase) ?? {};
  const setting = <T>(name: string, read: (value: unknown, path: string) => T) =>
    optional(config[name], `generationConfig.${name}`, read);
  if (body.cachedContent) cannotTranslate('`cachedContent` (send the contents themselves)');
  if ((setting('candidateCount', count) ?? 1) > 1) cannotTranslate('`candidateCount` above 1');
  if (setting('responseModalities', strings)?.some((kind) => kind.toUpperCase() !== 'TEXT')) {
    cannotTranslate('output other than text');
  }

  const { system, messages, lostMedia } = await readContents(body, cannotTranslate);
  const tools = readTools(body.tools, cannotTranslate);
  const { effort, thinking } = readThinking(config.thinkingConfig);
  const json = config.responseMimeType === 'application/json';
  const given = setting('responseJsonSchema', readSchema) ?? setting('responseSchema', readSchema);
  const schema = json ? given : undefined;
  const values = config.responseMimeType === 'text/x.enum' ? given?.enum : undefined;
  const allowedAnswers = Array.isArray(values) && values.length > 0 ? values.map(String) : undefined;
  const { choice, allowedTools } = tools.length > 0 ? readToolConfig(body.toolConfig) : {};
  const hub: HubRequest = {
    model,
    system: system.length > 0 ? system : undefined,
    messages,
    tools: tools.length > 0 ? tools : undefined,
    tool_choice: choice,
    max_tokens: setting('maxOutputTokens', count),
    temperature: setting('temperature', number),
    top_p: setting('topP', number),
    top_k: setting('topK', number),
    stop_sequences: setting('stopSequences', strings),
    thinking,
    output_config: effort || schema ? { effort, format: schema && { type: 'json_schema', schema } } : undefined,
  };
  const dropped = listUntranslatedFields({ ...body, ...config }, TRANSLATED);
  if (given && !schema && !allowedAnswers) dropped.push('responseSchema');
  if (lostMedia) dropped.push('functionResponse.media');
  return { hub, stream, wantsJson: json && !schema, allowedTools, allowedAnswers, dropped, untranslatable };
}
