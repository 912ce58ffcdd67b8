import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

// By name, because this file runs from two depths: compiled under dist/, and as source in the tests.
const manifest = createRequire(import.meta.url).resolve('tiergate/package.json');

export const VERSION = (JSON.parse(readFileSync(manifest, 'utf8')) as { version: string }).version;

/** The path of a file or folder that ships with the package, such as `policies/dispatch.yaml`. */
export function shippedPath(...parts: string[]): string {
  return join(dirname(manifest), ...parts);
}
