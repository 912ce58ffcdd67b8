// Vertex's rawPredict API, with a token service like the one that Google has for workload identity.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { AnthropicOptions } from '../anthropic/index.ts';
import { findModel } from '../anthropic/models.ts';
import { ensure } from '../checks.ts';
import { checkAttachments, checkMissing, type Front, type Received, readBetas, readBody, startFront } from './front.ts';

export const PROJECT = 'test-project';
const SUBJECT_TOKEN = 'made-up-subject-token';

const PATH =
  /^\/v1\/projects\/([^/]+)\/locations\/([^/]+)\/publishers\/anthropic\/models\/([^/:]+):(rawPredict|streamRawPredict)$/;
const VERSIONS = { 'vertex-2023-10-16': '2023-06-01', '2026-10-21': '2026-10-21' };
const MISSING = {
  fields: 'fallbacks inference_geo diagnostics service_tier mcp_servers container'.split(' '),
  betas:
    /^(?!(claude-code|interleaved-thinking|web-search|tool-search-tool|afk-mode|per-turn-control|thinking-token-count|dangerous-tool-use|effort|context-management|compact|mid-conversation-(output-config|tool-changes)|thinking-binding-controls|task-budgets|fallback-credit|token-counting)-\d)/,
  tools: /^(web_search_(?!20250305)|web_fetch|code_execution|advisor|mcp_toolset)/,
};
const STATUS_NAMES = { 400: 'INVALID_ARGUMENT', 401: 'UNAUTHENTICATED', 403: 'PERMISSION_DENIED', 404: 'NOT_FOUND' };

/** Writes default credentials that get their tokens from the simulator at `url`, and returns their path. */
export function writeGoogleCredentials(folder: string, url: string): string {
  const path = join(folder, 'google.json');
  const credentials = {
    type: 'external_account',
    audience: '//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/test/providers/test',
    subject_token_type: 'urn:ietf:params:oauth:token-type:jwt',
    token_url: `${url}/v1/token`,
    credential_source: { url: `${url}/identity`, format: { type: 'json', subject_token_field_name: 'token' } },
  };
  writeFileSync(path, JSON.stringify(credentials));
  return path;
}

export async function startVertex(options: AnthropicOptions = {}) {
  /** The access tokens that are valid. A test may revoke them. */
  const tokens = new Set(options.apiKey ? [options.apiKey] : []);
  let issued = 0;

  function issueToken({ bytes }: Received) {
    const form = new URLSearchParams(bytes.toString());
    ensure(form.get('subject_token') === SUBJECT_TOKEN, `invalid_grant: ${form.get('subject_token')}`, 401);
    ensure(form.get('scope') === 'https://www.googleapis.com/auth/cloud-platform', 'invalid_scope');
    const access_token = `ya29.made-up-${++issued}`;
    tokens.add(access_token);
    return { reply: { access_token, token_type: 'Bearer', expires_in: 3600 } };
  }

  const accept: Front['accept'] = (received) => {
    if (received.path === '/identity') return { reply: { token: SUBJECT_TOKEN } };
    if (received.path === '/v1/token') return issueToken(received);
    const token = /^Bearer (.*)/.exec(received.headers.authorization ?? '')?.[1];
    ensure(tokens.has(token), 'Request had invalid authentication credentials.', 401);
    const [, project, region, named, method] = PATH.exec(received.path) ?? [];
    ensure(received.method === 'POST' && method, 'The requested URL was not found on this server.', 404);
    ensure(project === PROJECT, `Permission denied on resource project ${project}.`, 403);

    const counting = named === 'count-tokens';
    const { anthropic_version: asked, ...body } = readBody(received, 30);
    ensure(counting || body.model === undefined, 'model: Extra inputs are not permitted');
    const id = counting ? body.model : decodeURIComponent(named);
    const model = id === 'claude-haiku-4-5' ? '' : id.replace(/@20251001$/, '');
    const isServed = findModel(model) && (['global', 'us', 'eu'].includes(region) || !model.endsWith('-5-6'));
    ensure(isServed, `Publisher Model \`${id}\` was not found or your project does not have access to it.`, 404);

    ensure(VERSIONS[asked], 'anthropic_version: Field required');
    ensure(Boolean(body.stream) === (method === 'streamRawPredict'), `stream: does not go with ${method}`);
    ensure(body.speed === undefined || model === 'claude-fable-5-2', 'speed: Extra inputs are not permitted');
    const betas = readBetas(received);
    checkMissing(body, betas, MISSING);
    checkAttachments(body);
    return { body: { ...body, model }, betas, version: VERSIONS[asked], counting, regional: region !== 'global' };
  };

  const error: Front['error'] = (code, message) => ({
    status: code,
    body: { error: { code, message, status: STATUS_NAMES[code] ?? 'INTERNAL' } },
  });
  return Object.assign(await startFront({ accept, error }, options), { tokens });
}
