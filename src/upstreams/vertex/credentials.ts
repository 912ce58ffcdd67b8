import { getCloud } from '../../core/model.ts';
import { createCredentialCache } from '../cloud/credential-cache.ts';
import { apiKeyCredentials } from '../credentials.ts';
import type { Credentials } from '../upstream.ts';

export const GOOGLE_LOGIN =
  'Run `gcloud auth application-default login`, or start tiergate with a valid file in GOOGLE_APPLICATION_CREDENTIALS.';

export const loadGoogle = () => import('./google.ts');

export const googleDefaults = createCredentialCache(
  ({ provider }) => {
    const source = loadGoogle().then(({ openDefaultCredentials }) =>
      openDefaultCredentials(getCloud(provider).project),
    );
    return async () => (await source)();
  },
  () => `Google's default credentials are missing or have expired. ${GOOGLE_LOGIN}`,
);

/** The provider's key, which is an access token, or else Google's default credentials. */
export const vertexCredentials: Credentials = (request, context) =>
  context.provider.apiKey ? apiKeyCredentials(request, context) : googleDefaults.get(context);
