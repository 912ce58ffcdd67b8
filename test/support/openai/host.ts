import { ensure, shapeCheck } from '../checks.ts';
import type { Signer } from '../gemini/signatures.ts';
import type { Json, SimulatorOptions } from '../simulator-types.ts';

/** How one compatible host differs from OpenAI's own. */
export interface OpenAIOptions extends SimulatorOptions {
  images?: boolean;
  documents?: boolean;
  /** The only output limit that the host knows. */
  maxTokensField?: 'max_tokens' | 'max_completion_tokens';
  maxOutput?: number;
  context?: number;
  efforts?: string[];
  /** Where the host puts reasoning. Without this it sends none and takes none. */
  reasoning?: 'reasoning_content' | 'reasoning' | 'openrouter';
  /** With this, it signs tool calls and wants the signatures back, as Gemini does. */
  signer?: Signer;
  /** USD per million tokens. */
  /** The models whose prompts are cached only up to a `cache_control`. */
  needsMarkers?: RegExp;
  prices?: { input: number; output: number; cacheRead?: number };
  /** The tier that serves every request, whatever it asks for. */
  serviceTier?: string;
  /** Alternate the fragments of parallel calls. */
  interleave?: boolean;
  /** The host's further rules. It throws a Rejection. */
  check?(body: Json): void;
}

export function thinkingIsOff(body: Json): boolean {
  const effort = body.reasoning?.effort ?? body.reasoning_effort;
  return (
    body.thinking?.type === 'disabled' || effort === 'none' || body.chat_template_kwargs?.enable_thinking === false
  );
}

export const checkShape = shapeCheck({
  unknown: (path) => `Unknown parameter: '${path}'.`,
  missing: (path) => `Missing required parameter: '${path}'.`,
  wrongType: (path, expected) => `Invalid type for '${path}': expected ${expected}.`,
});

export function invalidValue(path: string, allowed: string[]): string {
  return `Invalid value for '${path}'. Supported values are: ${allowed.join(', ') || 'none'}.`;
}

const NAME = /^[a-zA-Z0-9_-]{1,64}$/;

export function checkName(name: string, path: string): void {
  ensure(NAME.test(name), `Invalid '${path}': string does not match pattern '${NAME.source}'.`);
}
