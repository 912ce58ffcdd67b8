import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

const require = createRequire(import.meta.url);
// By name, because this file runs from two depths: compiled under dist/, and as source in the tests.
const manifest = require.resolve('tiergate/package.json');

export const VERSION = (require(manifest) as { version: string }).version;

/** The path of a file or folder that ships with the package, such as `policies/dispatch.yaml`. */
export function shippedPath(...parts: string[]): string {
  return join(dirname(manifest), ...parts);
}
