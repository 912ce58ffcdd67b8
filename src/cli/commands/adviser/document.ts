import { realpathSync } from 'node:fs';
import { basename } from 'node:path';
import { isSecretPath } from '../../../adviser/files.ts';
import { UsageError } from '../../../lib/errors.ts';
import { hasPrivateKey } from '../../../lib/secrets/scrub.ts';
import { readTextFile } from '../../../lib/text-file.ts';

/** A packet or a plan, which will be sent to a model whole. Agents run these commands too, so a secret is refused. */
export function readDocument(path: string): string {
  const text = readTextFile(path);
  // A pipe, as in <(command), has no real path.
  const real = path.startsWith('/dev/') ? path : realpathSync(path);
  if ([basename(path), basename(real)].some(isSecretPath) || hasPrivateKey(text)) {
    throw new UsageError(
      `${path} may hold secrets, and is never shown to a model. Put what is needed in another file.`,
    );
  }
  return text;
}
