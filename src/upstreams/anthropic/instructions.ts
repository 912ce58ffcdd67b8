import type { Model } from '../../core/model.ts';
import type { DecodedRequest } from '../../core/prompt.ts';
import { writeJson } from '../../lib/exact-json.ts';
import { forcedToolInstructions, restrictionInstructions } from '../shared/instructions.ts';
import { toEnforceableSchema } from './schema.ts';

export function emulationInstructions(request: DecodedRequest, model: Model): string[] {
  const { hub, native, wantsJson } = request;
  const lines = [...forcedToolInstructions(request, model), ...restrictionInstructions(request)];
  const bareJson = 'with no other text and no code fence';
  const schema = hub.output_config?.format?.schema;
  if (wantsJson) lines.push(`Answer this message with one JSON object, ${bareJson}.`);
  if (schema && native !== 'anthropic' && !toEnforceableSchema(schema)) {
    lines.push(`Answer this message with JSON that fits this schema, ${bareJson}: ${writeJson(schema)}`);
  }
  return lines;
}
