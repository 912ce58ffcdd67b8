// Verifies Signature Version 4 from AWS's description of it, with none of AWS's code.
import { createHash, createHmac } from 'node:crypto';
import { ensure } from '../checks.ts';
import type { Received } from './front.ts';

export interface AwsKey {
  secret: string;
  sessionToken?: string;
  expired?: boolean;
}

const AUTHORIZATION = /^AWS4-HMAC-SHA256 Credential=([^/]+)\/(\S+), ?SignedHeaders=(\S+), ?Signature=([\da-f]{64})$/;
const MAX_SKEW_MS = 5 * 60_000;

const sha256 = (data: string | Buffer) => createHash('sha256').update(data).digest('hex');
const hmac = (key: string | Buffer, data: string) => createHmac('sha256', key).update(data).digest();
const encode = (text: string) =>
  encodeURIComponent(text).replace(/[!'()*]/g, (char) => `%${char.charCodeAt(0).toString(16).toUpperCase()}`);

function toCanonicalRequest({ method, path, headers, bytes }: Received, signedHeaders: string[]): string {
  const [pathname, query] = path.split('?');
  const parameters = [...new URLSearchParams(query)].map((pair) => pair.map(encode).join('='));
  return [
    method,
    // Every service but S3 encodes the path a second time.
    pathname.split('/').map(encode).join('/'),
    parameters.sort().join('&'),
    ...signedHeaders.map((name) => `${name}:${String(headers[name]).trim().replace(/ +/g, ' ')}`),
    '',
    signedHeaders.join(';'),
    sha256(bytes),
  ].join('\n');
}

export function verifySignature(received: Received, keys: Record<string, AwsKey>, region: string): void {
  const { authorization, 'x-amz-date': time, 'x-amz-security-token': token } = received.headers;
  ensure(authorization, 'Missing Authentication Token', 403);
  const [, id, scope, names = '', signature] = AUTHORIZATION.exec(authorization) ?? [];
  const key = keys[id];
  ensure(key && key.sessionToken === token, 'The security token included in the request is invalid.', 403);
  ensure(!key.expired, 'The security token included in the request is expired', 403);

  const at = Date.parse(String(time).replace(/^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)/, '$1-$2-$3T$4:$5:'));
  ensure(Math.abs(Date.now() - at) <= MAX_SKEW_MS, `Signature expired: ${time}`, 403);
  const expected = [time.slice(0, 8), region, 'bedrock', 'aws4_request'] as string[];
  ensure(scope === expected.join('/'), 'Credential should be scoped to a valid region.', 403);

  const signedHeaders = names.split(';');
  const required = ['host', ...Object.keys(received.headers).filter((name) => name.startsWith('x-amz-'))];
  const canonical = toCanonicalRequest(received, signedHeaders);
  const toSign = ['AWS4-HMAC-SHA256', time, scope, sha256(canonical)].join('\n');
  const calculated = hmac(expected.reduce(hmac, `AWS4${key.secret}`), toSign).toString('hex');
  ensure(
    calculated === signature && required.every((name) => signedHeaders.includes(name)),
    `The request signature we calculated does not match the signature you provided. The Canonical String for this request should have been\n'${canonical}'`,
    403,
  );
}
