// AWS's own libraries. They are heavy, so import this file only when it is needed.
import { defaultProvider } from '@aws-sdk/credential-provider-node';
import { EventStreamCodec } from '@smithy/eventstream-codec';
import { Hash } from '@smithy/hash-node';
import { SignatureV4 } from '@smithy/signature-v4';
import type { Cloud } from '../../core/cloud.ts';
import type { HttpRequest } from '../upstream.ts';

const codec = new EventStreamCodec(
  (bytes: Uint8Array) => Buffer.from(bytes).toString(),
  (text: string) => Buffer.from(text),
);

/** Throws if a checksum is wrong. */
export function decodeMessage(bytes: Buffer) {
  const { headers, body } = codec.decode(bytes);
  return { getHeader: (name: string) => headers[name]?.value.toString(), payload: Buffer.from(body).toString() };
}

/** The library would otherwise never read the profile's files again, although a login rewrites them. */
export function openCredentialChain({ profile, region }: Cloud) {
  // Without a logger, it prints warnings into an agent's terminal.
  const logger = { debug() {}, info() {}, warn() {}, error() {} };
  return defaultProvider({ profile, logger, ignoreCache: true, parentClientConfig: { region } });
}

/** Returns the headers to add. Few are signed, since a proxy on the way may change the others. */
export async function signRequest(
  { method, url, body }: HttpRequest,
  credentials: NonNullable<Cloud['accessKey']>,
  region: string,
): Promise<Record<string, string>> {
  const { protocol, host, hostname, pathname, searchParams } = new URL(url);
  const signer = new SignatureV4({ service: 'bedrock', region, credentials, sha256: Hash.bind(null, 'sha256') });
  const query = Object.fromEntries(searchParams);
  const signed = await signer.sign({ method, protocol, hostname, path: pathname, query, headers: { host }, body });
  const { host: _, ...added } = signed.headers;
  return added;
}
