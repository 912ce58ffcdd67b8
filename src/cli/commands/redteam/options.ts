import { UsageError } from '../../../lib/errors.ts';
import { parseNumber } from '../../../lib/yaml/normalise.ts';
import { LEVEL_SCORES } from '../../../loop/security/sarif.ts';
import type { WorkspaceOptions } from '../../context/workspace.ts';

export interface RedteamOptions extends WorkspaceOptions {
  failOnCvss?: string;
  baseline?: string;
}

/** The default lets a result with no level fail, which is how some scanners report a leaked key. */
export function parseThreshold({ failOnCvss }: RedteamOptions): number {
  const score = failOnCvss === undefined ? LEVEL_SCORES.warning : parseNumber(failOnCvss);
  if (score !== undefined && score >= 0 && score <= 10) return score;
  throw new UsageError('--fail-on-cvss must be a number from 0 to 10, as in `--fail-on-cvss 7`.');
}
