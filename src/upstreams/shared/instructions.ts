// Instructions that emulate parameters which an upstream lacks. Adding text leaves the tool list unchanged, and so
// keeps the prompt cache valid.
import type { Model } from '../../core/model.ts';
import type { DecodedRequest } from '../../core/prompt.ts';
import { forcesCall } from './tools.ts';

export function answerWith(what: string): string {
  return `Answer this message with ${what}, with no other text and no code fence`;
}

export const JSON_OBJECT_INSTRUCTION = `${answerWith('one JSON object')}.`;

/** Undefined if the list excludes no tool that the tool choice allows. */
function listAllowedTools({ hub, allowedTools }: DecodedRequest): string[] | undefined {
  if (!allowedTools || ['none', 'tool'].includes(hub.tool_choice?.type ?? '')) return undefined;
  const allowed = new Set(allowedTools);
  return hub.tools?.some(({ name }) => !allowed.has(name)) ? allowedTools : undefined;
}

export function restrictionInstructions(request: DecodedRequest): string[] {
  const lines: string[] = [];
  const tools = listAllowedTools(request);
  if (tools)
    lines.push(`In answering this message, call no tool${tools.length > 0 ? ` but ${tools.join(' or ')}` : ''}.`);
  if (request.allowedAnswers) {
    const values = JSON.stringify(request.allowedAnswers);
    lines.push(`Answer this message with exactly one of these values, with no quotes and no other text: ${values}`);
  }
  return lines;
}

export function restrictionNotes(request: DecodedRequest): string[] {
  return [
    ...(listAllowedTools(request) ? ['allowed tools turned into an instruction'] : []),
    ...(request.allowedAnswers ? ['enum turned into an instruction'] : []),
  ];
}

export function forcedToolInstructions({ hub }: DecodedRequest, model: Model): string[] {
  const choice = hub.tool_choice;
  if (model.forcedToolChoice || !choice || !forcesCall(hub)) return [];
  return [`Answer this message by calling ${choice.type === 'any' ? 'one of the tools' : `the tool ${choice.name}`}.`];
}
