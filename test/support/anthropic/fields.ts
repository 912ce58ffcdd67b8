import { ensure, Rejection, type Shape, shapeCheck } from '../checks.ts';
import type { Json } from '../simulator-types.ts';
import type { Model } from './models.ts';

/** A request under validation. */
export interface Incoming {
  body: Json;
  model: Model;
  betas: string[];
  version: string;
}

export const checkShape = shapeCheck({
  unknown: (path) => `${path}: Extra inputs are not permitted`,
  missing: (path) => `${path}: Field required`,
  wrongType: (path, expected) => `${path}: Input should be a valid ${expected}`,
});

export function checkOneOf(value: Json, path: string, allowed: string[]): void {
  if (allowed.includes(value)) return;
  throw new Rejection(`${path}: Input should be ${allowed.map((name) => `'${name}'`).join(' or ')}`);
}

/** Checks an object whose `type` decides its other fields. */
export function checkTagged(value: Json, path: string, shapes: Record<string, Shape>): void {
  checkOneOf(value?.type, `${path}.type`, Object.keys(shapes));
  checkShape(value, path, { type: 'string', ...shapes[value.type] });
}

/** Whether a beta of one of these families was sent, whatever its date. */
export function hasBeta(betas: string[], ...families: string[]): boolean {
  return betas.some((beta) => families.includes(beta.replace(/-\d{4}-\d\d-\d\d$/, '')));
}

/** The given fields exist only under their beta. */
export function withBeta<T extends object>(betas: string[], families: string[], fields: T): T | undefined {
  return hasBeta(betas, ...families) ? fields : undefined;
}

export function checkEffort(effort: Json, path: string, model: Model): void {
  if (effort == null) return;
  ensure(model.defaultEffort, `${path}: This model does not support the effort parameter.`);
  checkOneOf(effort, path, ['low', 'medium', 'high', 'xhigh', 'max']);
}

export function blocksOf(content: Json): Json[] {
  if (typeof content === 'string') return content ? [{ type: 'text', text: content }] : [];
  return content ?? [];
}

/** A block, after the blocks inside it. */
export function withInnerBlocks(block: Json): Json[] {
  return block.type === 'tool_result' ? [...blocksOf(block.content), block] : [block];
}

export function messageBlocks(body: Json): Json[] {
  const blocks: Json[] = [];
  // Several checks call this on every request, and `flatMap` is many times slower.
  for (const { content } of body.messages)
    for (const block of blocksOf(content)) blocks.push(...withInnerBlocks(block));
  return blocks;
}

export const isThinking = (block: Json): boolean => ['thinking', 'redacted_thinking'].includes(block.type);
export const isHostedTool = (tool: Json): boolean => (tool?.type ?? 'custom') !== 'custom';
