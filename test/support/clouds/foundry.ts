// Claude in Microsoft Foundry, where `model` names a deployment.
import type { AnthropicOptions } from '../anthropic/index.ts';
import { findModel } from '../anthropic/models.ts';
import { ensure } from '../checks.ts';
import { checkMissing, type Front, readBetas, readBody, startFront } from './front.ts';

export interface FoundryOptions extends AnthropicOptions {
  /** Its deployments are in the US Data Zone. */
  dataZone?: boolean;
}

export const FOUNDRY_KEY = 'test-foundry-key';
export const ENTRA_TOKEN = 'eyJ0ZXN0Ijp0cnVlfQ.bWFkZS11cA.bm90LXNpZ25lZA';

const PATH = /^\/anthropic\/v1\/messages(\/count_tokens)?(\?beta=true)?$/;
const MISSING = {
  fields: ['speed', 'fallbacks', 'inference_geo'],
  betas: /^(advisor-tool|server-side-fallback|fast-mode)-/,
  tools: /^advisor/,
};

/** With `aliases`, those are its only deployments. Otherwise each model is deployed under its own id. */
export function startFoundry(options: FoundryOptions = {}) {
  const { apiKey = FOUNDRY_KEY, aliases, dataZone = false } = options;

  const accept: Front['accept'] = (received) => {
    const { 'x-api-key': key, authorization, 'anthropic-version': version = '' } = received.headers;
    const isAuthorised = key ? key === apiKey : authorization === `Bearer ${ENTRA_TOKEN}`;
    ensure(isAuthorised, 'Access denied due to invalid subscription key or wrong API endpoint.', 401);
    const path = PATH.exec(received.path);
    ensure(received.method === 'POST' && path, 'Resource not found', 404);
    const body = readBody(received, 32);
    const model = aliases ? aliases[body.model] : findModel(body.model)?.id;
    ensure(model, 'The API deployment for this resource does not exist.', 404);
    const betas = readBetas(received);
    checkMissing(body, betas, MISSING);
    return {
      body: { ...body, model },
      betas,
      version: String(version),
      counting: Boolean(path[1]),
      regional: dataZone,
    };
  };

  const error: Front['error'] = (status, message) => ({ status, body: { error: { code: String(status), message } } });
  return startFront({ accept, error }, options);
}
