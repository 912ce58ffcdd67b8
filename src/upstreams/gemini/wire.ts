// The parts of Gemini's generateContent JSON that we write or read.
import { type JsonObject, parseObject } from '../../lib/json.ts';
import { listOf, objectWith, optional, optionalString } from '../shared/shape-check.ts';

export interface Part {
  text?: string;
  /** The text is a summary of the model's thoughts. */
  thought?: boolean;
  thoughtSignature?: string;
  inlineData?: { mimeType: string; data: string };
  functionCall?: { id?: string; name?: string; args?: JsonObject };
  functionResponse?: { id: string; name?: string; response: JsonObject; parts?: Part[] };
}

export interface Content {
  role: 'user' | 'model';
  parts: Part[];
}

/** A whole reply, or one event of a stream, which holds only the new parts. */
export interface Chunk {
  candidates?: { content?: { parts?: Part[] }; finishReason?: string }[];
  promptFeedback?: { blockReason?: string };
  usageMetadata?: JsonObject;
  modelVersion?: string;
  error?: unknown;
}

const part = objectWith({
  text: optionalString,
  thoughtSignature: optionalString,
  functionCall: optional(objectWith({ id: optionalString, name: optionalString })),
});
const candidate = objectWith({
  content: optional(objectWith({ parts: optional(listOf(part)) })),
  finishReason: optionalString,
});
export const isChunk = objectWith({
  candidates: optional(listOf(candidate)),
  promptFeedback: optional(objectWith({ blockReason: optionalString })),
  modelVersion: optionalString,
});

export function hasReadableShape(data: string): boolean {
  return isChunk(parseObject(data));
}
