import { apiKeyCredentials } from '../credentials.ts';
import type { Credentials } from '../upstream.ts';

const JSON_WEB_TOKEN = /^eyJ[\w-]*\.[\w-]+\.[\w-]+$/;

/** The provider's key is either the resource's API key or an Entra token, and each has its own header. */
export const foundryCredentials: Credentials = (request, context) => {
  const { apiKey = '' } = context.provider;
  return JSON_WEB_TOKEN.test(apiKey) ? { authorization: `Bearer ${apiKey}` } : apiKeyCredentials(request, context);
};
