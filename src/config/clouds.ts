// Where a provider on a cloud is, from its entry in the settings or else from the cloud's own usual settings.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Cloud, type CloudApi, isCloudApi, LABEL, PROJECT } from '../core/cloud.ts';
import type { Provider } from '../core/model.ts';
import { parseObject } from '../lib/json.ts';
import { isClaude } from './claude-ids.ts';
import type { ProviderSettings } from './schema.ts';
import { shipped } from './shipped.ts';
import { type Env, parseSecret, readVariable, type TextSetting } from './variables.ts';

/** The fields of a provider that only some APIs have. */
export const CLOUD_FIELDS: Record<string, CloudApi[]> = {
  region: ['bedrock', 'vertex'],
  geography: ['bedrock', 'foundry'],
  profile: ['bedrock'],
  project: ['vertex'],
  resource: ['foundry'],
  betas: ['bedrock', 'vertex'],
};

/** The variables that each cloud's settings and credentials come from, besides a provider's `apiKeyEnv`. */
const CLOUD_VARIABLES: Record<CloudApi, { secret: string[]; plain: string[] }> = {
  bedrock: {
    secret: ['AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY', 'AWS_SESSION_TOKEN', 'AWS_CONTAINER_AUTHORIZATION_TOKEN'],
    plain: [
      ...['ANTHROPIC_BEDROCK_BASE_URL', 'AWS_REGION', 'AWS_DEFAULT_REGION', 'AWS_PROFILE', 'AWS_CONFIG_FILE'],
      ...['AWS_SHARED_CREDENTIALS_FILE', 'AWS_ROLE_ARN', 'AWS_WEB_IDENTITY_TOKEN_FILE', 'AWS_EC2_METADATA_DISABLED'],
      ...['AWS_CONTAINER_CREDENTIALS_RELATIVE_URI', 'AWS_CONTAINER_CREDENTIALS_FULL_URI'],
      'AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE',
    ],
  },
  vertex: {
    secret: [],
    plain: [
      ...['ANTHROPIC_VERTEX_BASE_URL', 'CLOUD_ML_REGION', 'ANTHROPIC_VERTEX_PROJECT_ID', 'GOOGLE_CLOUD_PROJECT'],
      ...['GCLOUD_PROJECT', 'GOOGLE_APPLICATION_CREDENTIALS', 'CLOUDSDK_CONFIG', 'GOOGLE_CLOUD_QUOTA_PROJECT'],
      'METADATA_SERVER_DETECTION',
    ],
  },
  foundry: { secret: [], plain: ['ANTHROPIC_FOUNDRY_BASE_URL', 'ANTHROPIC_FOUNDRY_RESOURCE'] },
};

/** The variables of the clouds that are in use. */
export function listCloudVariables(providers: Provider[], kind: 'secret' | 'plain'): string[] {
  return providers.flatMap(({ api, usable }) => (usable && isCloudApi(api) ? CLOUD_VARIABLES[api][kind] : []));
}

type CloudPlace = Omit<Cloud, 'features'> & { baseUrl: string };

function readFirst(env: Env, names: string[], pattern = LABEL): string | undefined {
  const value = names.map((name) => readVariable(env, name)).find(Boolean);
  if (value && !pattern.test(value.text)) value.reject('must be a bare name, of letters, digits and hyphens.');
  return value?.text.toLowerCase();
}

/** A file that cannot be read is left for the cloud's own library to report. */
function readOptionalFile(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}

/** Empty without a home folder, as for a provider that is not in use and is given no variables. */
function readHomeFile(env: Env, ...path: string[]): string {
  const home = env.HOME || env.USERPROFILE;
  return home ? readOptionalFile(join(home, ...path)) : '';
}

/** AWS's own reader of this file is asynchronous, and too heavy to load for every command. */
function readProfileRegion(env: Env, profile = 'default'): string | undefined {
  const text = env.AWS_CONFIG_FILE ? readOptionalFile(env.AWS_CONFIG_FILE) : readHomeFile(env, '.aws', 'config');
  const section = text.split(/^\s*\[/m).find((part) => {
    const [, prefix, name] = /^\s*(profile\s+)?["']?(.*?)["']?\s*\]/.exec(part) ?? [];
    return name === profile && (prefix || name === 'default');
  });
  return /^\s*region\s*=\s*([a-z\d-]+)/m.exec(section ?? '')?.[1];
}

function readAccessKey(env: Env): Cloud['accessKey'] {
  const [accessKeyId, secretAccessKey, sessionToken] = ['ACCESS_KEY_ID', 'SECRET_ACCESS_KEY', 'SESSION_TOKEN'].map(
    (name) => parseSecret(readVariable(env, `AWS_${name}`)),
  );
  return accessKeyId && secretAccessKey ? { accessKeyId, secretAccessKey, sessionToken } : undefined;
}

function locateBedrock(settings: ProviderSettings, env: Env): CloudPlace {
  const profile = settings.profile ?? readVariable(env, 'AWS_PROFILE')?.text;
  const region =
    settings.region ??
    readFirst(env, ['AWS_REGION', 'AWS_DEFAULT_REGION']) ??
    readProfileRegion(env, profile) ??
    'us-east-1';
  return {
    baseUrl: `https://bedrock-runtime.${region}.amazonaws.com`,
    region,
    // Prompts leave the region's part of the world only where it has no inference profile, or the settings say so.
    geography: settings.geography ?? /^(us-gov|us|eu)-/.exec(region)?.[1] ?? 'global',
    profile,
    // As in the AWS CLI, these come before AWS_PROFILE, and after a profile that is named outright.
    accessKey: settings.profile ? undefined : readAccessKey(env),
  };
}

function readCredentialsProject(env: Env): string | undefined {
  const name = 'application_default_credentials.json';
  const folder = env.CLOUDSDK_CONFIG || (env.APPDATA && join(env.APPDATA, 'gcloud'));
  const path = env.GOOGLE_APPLICATION_CREDENTIALS || (folder && join(folder, name));
  const file = parseObject(path ? readOptionalFile(path) : readHomeFile(env, '.config', 'gcloud', name));
  const project = file?.project_id ?? file?.quota_project_id;
  return typeof project === 'string' && PROJECT.test(project) ? project : undefined;
}

function locateVertex(settings: ProviderSettings, env: Env, name: string): CloudPlace {
  const region = settings.region ?? readFirst(env, ['CLOUD_ML_REGION']) ?? 'global';
  const project =
    settings.project ??
    readFirst(env, ['ANTHROPIC_VERTEX_PROJECT_ID', 'GOOGLE_CLOUD_PROJECT', 'GCLOUD_PROJECT'], PROJECT) ??
    readCredentialsProject(env);
  const hosts = new Map([
    ['global', 'aiplatform'],
    ['us', 'aiplatform.us.rep'],
    ['eu', 'aiplatform.eu.rep'],
  ]);
  const missing = `Vertex needs a project. Set providers.${name}.project or ANTHROPIC_VERTEX_PROJECT_ID.`;
  return {
    baseUrl: `https://${hosts.get(region) ?? `${region}-aiplatform`}.googleapis.com/v1`,
    region,
    geography: region,
    project,
    missingSetting: project ? undefined : missing,
  };
}

function locateFoundry(settings: ProviderSettings, env: Env, name: string, hasAddress: boolean): CloudPlace {
  const resource = settings.resource ?? readFirst(env, ['ANTHROPIC_FOUNDRY_RESOURCE']);
  const missing = `Foundry needs the name of your resource. Set providers.${name}.resource or ANTHROPIC_FOUNDRY_RESOURCE.`;
  return {
    baseUrl: `https://${resource ? `${resource}.` : ''}services.ai.azure.com/anthropic`,
    region: '',
    geography: settings.geography ?? 'global',
    missingSetting: resource || hasAddress ? undefined : missing,
  };
}

const LOCATE = { bedrock: locateBedrock, vertex: locateVertex, foundry: locateFoundry };

/** `address` is set if a variable gives it. The settings come before the variables, which may be meant for other tools. */
export function resolveCloud(
  name: string,
  api: CloudApi,
  settings: ProviderSettings,
  env: Env,
): { cloud: Cloud; baseUrl: string; address?: TextSetting } {
  const isPlaced = settings.baseUrl ?? settings.region ?? settings.resource;
  const address = isPlaced ? undefined : readVariable(env, `ANTHROPIC_${api.toUpperCase()}_BASE_URL`);
  const { baseUrl, ...place } = LOCATE[api](settings, env, name, Boolean(settings.baseUrl ?? address));
  const features = shipped.clouds[api];
  const betas = features.betas && [...features.betas, ...(settings.betas ?? [])];
  return { cloud: { ...place, features: { ...features, betas } }, baseUrl: settings.baseUrl ?? baseUrl, address };
}

/** Bedrock serves Claude through inference profiles. An id that is one already, or an ARN, stays as it is. */
export function toCloudId(id: string, { api, cloud }: Provider): string {
  return api === 'bedrock' && isClaude(id) ? `${cloud?.geography}.anthropic.${id}` : id;
}

/** The price of a model's tokens on this provider, in percent of the list price. */
export function getRegionalPercent({ cloud }: Provider, sentId = ''): number {
  const geography = /([a-z-]+)\.anthropic\./.exec(sentId)?.[1] ?? cloud?.geography;
  return cloud && geography !== 'global' ? cloud.features.regionalPercent : 100;
}
