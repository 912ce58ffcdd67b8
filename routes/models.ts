import type { Context } from 'hono';
import { type Config, listServingModels } from '../src/core/config.ts';
import type { Model } from '../src/core/model.ts';
import type { Services } from '../src/gateway/services.ts';
import { RequestError } from '../src/lib/errors.ts';
import { isModelAllowed } from '../src/routing/allowed-tiers.ts';
import { isUsable } from '../src/routing/pin.ts';
import type { RouteEnv } from './context.ts';

/**
 * The limits under the field names of Anthropic's, OpenRouter's and Groq's lists, since each client reads one of those.
 */
function toLimitFields(models: Model[]) {
  const context = Math.max(0, ...models.map((model) => model.context)) || null;
  const output = Math.max(0, ...models.map((model) => model.maxOutput)) || null;
  return {
    ...{ max_input_tokens: context, context_length: context, context_window: context },
    ...{ max_tokens: output, max_output_tokens: output, max_completion_tokens: output },
  };
}

/** Each entry has the fields of both OpenAI's list and Anthropic's. */
function describeModels({ config, key }: Services) {
  const { tiers, models } = config.catalogue;
  const usable = (named: Iterable<[string, Config['catalogue']['tiers']['cheap']]>) =>
    [...named].flatMap(([id, model]) =>
      isUsable(config, model) && isModelAllowed(config, key?.tiers, id) ? [{ id, model }] : [],
    );
  const usableTiers = usable(Object.entries(tiers));
  // A routed request moves to a tier that it fits. With no tiers, the upstream is asked for the name as it is.
  const routed =
    usableTiers.length > 0 ? usableTiers.map(({ model }) => model) : [config.catalogue.unlisted('auto') ?? []].flat();
  const names = [
    { id: 'auto', name: 'Auto (routed by tiergate)', serving: routed },
    // One agent's model picker shows only names that contain "claude".
    { id: 'claude-auto', name: 'Auto (routed by tiergate)', serving: routed },
    ...usableTiers.map(({ id, model }) => ({ id, name: `The ${id} tier (${model.id})`, serving: [model] })),
    ...usable(models)
      // An upstream that we merely forward to may have none of the catalogue's models.
      .filter(
        ({ id }) =>
          config.mode !== 'forwarding' || listServingModels(config.catalogue).some((model) => model.id === id),
      )
      .map(({ id, model }) => ({ id, name: id, serving: [model] })),
  ];
  const created_at = new Date(0).toISOString();
  return names.map(({ id, name, serving }) => ({
    id,
    object: 'model',
    type: 'model',
    display_name: name,
    created: 0,
    created_at,
    owned_by: 'tiergate',
    ...toLimitFields(serving),
  }));
}

export function listModels(c: Context<RouteEnv>): Response {
  const data = describeModels(c.get('services'));
  return c.json({ object: 'list', data, has_more: false, first_id: data[0]?.id, last_id: data.at(-1)?.id });
}

export function showModel(c: Context<RouteEnv>): Response {
  const found = describeModels(c.get('services')).find(({ id }) => id === c.req.param('id'));
  if (!found) throw new RequestError(404, 'There is no such model. GET /v1/models lists them.');
  return c.json(found);
}
