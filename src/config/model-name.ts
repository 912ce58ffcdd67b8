// Which provider the name of a model means.
import type { FileSettings } from './schema.ts';
import { matchName, shipped } from './shipped.ts';

/** Reads `MODEL@PROVIDER`. An `@` that no provider's name follows is part of the model's id. */
export function splitModelName(name: string, settings: FileSettings): { id: string; provider?: string } {
  const [, id = '', written = ''] = /^(.+)@([^@]+)$/.exec(name) ?? [];
  const provider = matchName(written, [...Object.keys(shipped.providers), ...Object.keys(settings.providers)]);
  return provider ? { id, provider } : { id: name };
}

/** The id under which the catalogue lists a model, given that id or an alias in any letter case. */
function findShippedId(name: string): string | undefined {
  return Object.entries(shipped.models).find(([id, { aliases = [] }]) => matchName(name, [id, ...aliases]))?.[0];
}

/** A shipped model comes from the provider that `use` names if that serves it, and otherwise from its maker. */
export function findShippedProvider(name: string, use: string): string | undefined {
  const id = findShippedId(name);
  return id && (shipped.serves[use]?.[id] ? use : shipped.models[id]?.provider);
}
