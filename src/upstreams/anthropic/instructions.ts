import { writeJson } from '../../core/exact-json.ts';
import type { Model } from '../../core/model.ts';
import type { Decoded } from '../../core/prompt.ts';
import { restrictionStandIns } from '../restrictions.ts';
import { forcedToolStandIns } from '../upstream.ts';
import { enforceableSchema } from './schema.ts';

export function standIns(request: Decoded, model: Model): string[] {
  const { hub, native, wantsJson } = request;
  const lines = [...forcedToolStandIns(request, model), ...restrictionStandIns(request)];
  const bareJson = 'with no other text and no code fence';
  const schema = hub.output_config?.format?.schema;
  if (wantsJson) lines.push(`Answer this message with one JSON object, ${bareJson}.`);
  if (schema && native !== 'anthropic' && !enforceableSchema(schema)) {
    lines.push(`Answer this message with JSON that fits this schema, ${bareJson}: ${writeJson(schema)}`);
  }
  return lines;
}
