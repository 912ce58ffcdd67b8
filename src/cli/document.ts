import { realpathSync } from 'node:fs';
import { basename } from 'node:path';
import { readTextFile } from '../config/yaml.ts';
import { UsageError } from '../core/errors.ts';
import { holdsPrivateKey } from '../lib/secrets/scrub.ts';
import { isSecret } from '../workflows/files.ts';

/** A packet or a plan, which will be sent to a model whole. Agents run these commands too, so a secret is refused. */
export function readDocument(path: string): string {
  const text = readTextFile(path);
  // A pipe, as in <(command), has no real path.
  const real = path.startsWith('/dev/') ? path : realpathSync(path);
  if ([basename(path), basename(real)].some(isSecret) || holdsPrivateKey(text)) {
    throw new UsageError(
      `${path} may hold secrets, and is never shown to a model. Put what is needed in another file.`,
    );
  }
  return text;
}
