import { getCloud, type Provider } from '../../core/model.ts';
import { createCredentialCache } from '../cloud/credential-cache.ts';
import { nameKeySource } from '../cloud/errors.ts';
import { apiKeyCredentials } from '../credentials.ts';
import type { Credentials } from '../upstream.ts';

export const loadAws = () => import('./aws.ts');

function nameLogin(provider: Provider): string {
  const { profile } = getCloud(provider);
  return `\`aws sso login${profile ? ` --profile ${profile}` : ''}\` or \`aws configure\``;
}

export function describeRenewal(provider: Provider): string {
  const key = nameKeySource(provider);
  if (key) return `Make ${key} give a valid Bedrock API key for ${getCloud(provider).region}.`;
  if (!getCloud(provider).accessKey) return `Renew your AWS credentials with ${nameLogin(provider)}, then try again.`;
  return 'Renew AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN, and restart tiergate.';
}

export const awsChain = createCredentialCache(
  ({ provider, connections }) => {
    const chain = loadAws().then(({ openCredentialChain }) => openCredentialChain(getCloud(provider), connections));
    return async () => (await chain)();
  },
  (provider) => {
    const key = provider.apiKeyEnv ? `, or start tiergate with a Bedrock API key in ${provider.apiKeyEnv}` : '';
    return `The AWS credentials are missing or have expired. Run ${nameLogin(provider)}${key}. \`aws sts get-caller-identity\` shows the cause.`;
  },
);

/** A Bedrock API key if the provider has one, and otherwise a signature. */
export const bedrockCredentials: Credentials = async (request, context) => {
  if (context.provider.apiKey) return apiKeyCredentials(request, context);
  const { accessKey, region } = getCloud(context.provider);
  return (await loadAws()).signRequest(request, accessKey ?? (await awsChain.get(context)), region);
};
