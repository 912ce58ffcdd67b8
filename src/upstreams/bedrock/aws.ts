// AWS's own libraries. They are heavy, so import this file only when it is needed.
import { Readable } from 'node:stream';
import { defaultProvider } from '@aws-sdk/credential-provider-node';
import { EventStreamCodec } from '@smithy/eventstream-codec';
import { Hash } from '@smithy/hash-node';
import { SignatureV4 } from '@smithy/signature-v4';
import type { Cloud } from '../../core/cloud.ts';
import { readBodyText } from '../transport/response.ts';
import type { CredentialContext, HttpRequest } from '../upstream.ts';

const FETCH_DEADLINE_MS = 30_000;

const codec = new EventStreamCodec(
  (bytes: Uint8Array) => Buffer.from(bytes).toString(),
  (text: string) => Buffer.from(text),
);

/** Throws if a checksum is wrong. */
export function decodeMessage(bytes: Buffer) {
  const { headers, body } = codec.decode(bytes);
  return { getHeader: (name: string) => headers[name]?.value.toString(), payload: Buffer.from(body).toString() };
}

/** A request as AWS's clients hand it over. */
interface AwsRequest extends Pick<HttpRequest, 'method' | 'headers'> {
  protocol: string;
  hostname: string;
  port?: number;
  path: string;
  query?: Record<string, string>;
  body?: string | Uint8Array;
}

/**
 * Sends the calls to STS and SSO as any other, since the library's own handler ignores HTTPS_PROXY. The library keeps
 * that handler for a container's or an instance's credentials, which no proxy could reach.
 */
function toRequestHandler(connections: CredentialContext['connections']) {
  async function send({ method, protocol, hostname, port, path, query, headers, body }: AwsRequest) {
    const url = new URL(`${protocol}//${hostname}${port ? `:${port}` : ''}${path}`);
    url.search = new URLSearchParams(query).toString();
    const request = { method, url: url.href, headers, body: body ? Buffer.from(body) : undefined };
    const response = await connections.send(request, {}, AbortSignal.timeout(FETCH_DEADLINE_MS));
    const bytes = Buffer.from(await readBodyText(response));
    return { response: { statusCode: response.status, headers: response.headers, body: Readable.from([bytes]) } };
  }
  // As a TransportError, a failure would count as one of the model's call, which may be billed.
  const toNetworkError = ({ cause }: Error) => {
    const { syscall, code } = (cause ?? {}) as NodeJS.ErrnoException;
    return Object.assign(new Error('there was no answer'), { code: syscall ? code : 'ECONNABORTED' });
  };
  return { handle: (request: AwsRequest) => send(request).catch((error) => Promise.reject(toNetworkError(error))) };
}

/** The library would otherwise never read the profile's files again, although a login rewrites them. */
export function openCredentialChain({ profile, region }: Cloud, connections: CredentialContext['connections']) {
  // Without a logger, it prints warnings into an agent's terminal.
  const logger = { debug() {}, info() {}, warn() {}, error() {} };
  const clientConfig = { requestHandler: toRequestHandler(connections) };
  return defaultProvider({ profile, logger, ignoreCache: true, clientConfig, parentClientConfig: { region } });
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
