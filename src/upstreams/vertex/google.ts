// Google's own library. It is heavy, so import this file only when it is needed.
import { GoogleAuth, gcpMetadata } from 'google-auth-library';

const SCOPE = 'https://www.googleapis.com/auth/cloud-platform';

/** Opens Google's application default credentials. The result gives the headers for one request. */
export function openDefaultCredentials(projectId?: string): () => Promise<Record<string, string>> {
  // On a machine that looks like Google's, the library would ask the metadata server in spite of this variable.
  if (process.env.METADATA_SERVER_DETECTION?.trim().toLowerCase() === 'none') gcpMetadata.setGCPResidency(false);
  // Without a project, it would run gcloud and ask the metadata server for one.
  const auth = new GoogleAuth({ scopes: SCOPE, projectId });
  return async () => Object.fromEntries(await (await auth.getClient()).getRequestHeaders());
}
