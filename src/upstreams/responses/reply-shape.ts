// The shape that the Responses reader relies on.
import { type JsonObject, parseObject } from '../../lib/json.ts';
import { isString, listOf, objectWith, optional, optionalNumber, optionalString } from '../shared/shape-check.ts';

export interface OutputItem extends JsonObject {
  type: string;
  id?: string;
  status?: string;
  phase?: string | null;
  content?: OutputPart[] | null;
  summary?: OutputPart[] | null;
  call_id?: string | null;
  name?: string;
  namespace?: string | null;
  input?: string;
}

interface OutputPart {
  text?: string;
  refusal?: string;
  annotations?: unknown[] | null;
}

export interface ResponseState {
  model?: string;
  status?: string;
  output?: OutputItem[] | null;
  error?: unknown;
  incomplete_details?: { reason?: string } | null;
  service_tier?: string | null;
  usage?: {
    input_tokens?: number;
    input_tokens_details?: { cached_tokens?: number; cache_write_tokens?: number } | null;
    output_tokens?: number;
    output_tokens_details?: { reasoning_tokens?: number } | null;
    total_tokens?: number;
  } | null;
}

export interface ResponsesEvent {
  type?: string;
  response?: ResponseState;
  item?: OutputItem;
  item_id?: string;
  output_index?: number;
  summary_index?: number;
  delta?: string;
  error?: unknown;
}

const parts = optional(
  listOf(objectWith({ text: optionalString, refusal: optionalString, annotations: optional(Array.isArray) })),
);
const item = objectWith({
  type: isString,
  content: parts,
  summary: parts,
  name: optionalString,
  input: optionalString,
});
const output = optional(listOf(item));
const event = objectWith({
  type: optionalString,
  response: optional(objectWith({ output })),
  item: optional(item),
  output_index: optionalNumber,
  delta: optionalString,
  output,
});

export function hasReadableShape(data: string): boolean {
  return data.trim() === '[DONE]' || event(parseObject(data));
}
