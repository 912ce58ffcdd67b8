// Checks on the shape of a reply. Most run only after a reader throws, to tell a malformed reply from a bug of ours.
import { isObject } from '../../lib/json.ts';

type ShapeCheck = (value: unknown) => boolean;

export const isString: ShapeCheck = (value) => typeof value === 'string';
export const isNumber: ShapeCheck = (value) => typeof value === 'number';

export function optional(check: ShapeCheck): ShapeCheck {
  return (value) => value === undefined || value === null || check(value);
}

export function listOf(check: ShapeCheck): ShapeCheck {
  return (value) => Array.isArray(value) && value.every(check);
}

/** An object with these fields. Any other field is ignored. */
export function objectWith(fields: Record<string, ShapeCheck>): ShapeCheck {
  const checks = Object.entries(fields);
  return (value) => isObject(value) && checks.every(([name, check]) => check(value[name]));
}

/** An object whose `type` decides its other fields. */
export function byType(shapes: Record<string, Record<string, ShapeCheck>>): ShapeCheck {
  const checks = new Map(Object.entries(shapes).map(([type, fields]) => [type, objectWith(fields)]));
  return (value) => isObject(value) && typeof value.type === 'string' && (checks.get(value.type)?.(value) ?? true);
}

export const optionalString = optional(isString);
export const optionalNumber = optional(isNumber);
