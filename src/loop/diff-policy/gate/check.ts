// Finds changes to the gate: the checks that work must pass.
import { isDeepStrictEqual } from 'node:util';
import type { CommitChange, CommitTree } from '../changes.ts';
import { needsReview, type PolicyFinding, violation } from '../findings.ts';
import { subtract } from '../lists.ts';
import { escapeControls } from '../paths.ts';
import { getDiffPolicy } from '../policy.ts';
import { parseSettingsFile, selectValues } from '../settings-files.ts';
import type { GateTrace } from './trace.ts';

const MAX_LINE = 1000;

/**
 * Settings files of test runners and linters count as the gate's, whatever its commands are. One among fixtures may be
 * only a test's data, so it just needs review.
 */
export function checkGatePath(path: string): PolicyFinding[] {
  const { files, doubtful } = getDiffPolicy().gate;
  const name = escapeControls(path);
  const isData = /(^|\/)(_*fixtures_*|testdata)\//.test(path) && !/^\.tiergate\/|conftest\.py$/i.test(path);
  if (files(path) && !isData) return [violation(`it changes ${name}, which sets how the gate's checks run`)];
  return files(path) || doubtful(path) ? [needsReview(`it changes ${name}, which may affect the gate`)] : [];
}

export function checkGateUse(path: string, [old, now]: [GateTrace, GateTrace]): PolicyFinding[] {
  if (!isDeepStrictEqual(old.uses.get(path)?.toSorted(), now.uses.get(path)?.toSorted())) {
    return [violation(`it changes what the gate runs, in ${escapeControls(path)}`)];
  }
  return old.names.has(path) ? [needsReview(`it changes ${escapeControls(path)}, which the gate's commands use`)] : [];
}

/** Checks a file such as package.json, of which only some keys or lines belong to the gate. */
export async function checkGateSettings(
  change: CommitChange,
  trees: [CommitTree, CommitTree],
): Promise<PolicyFinding[]> {
  const { keys, lines, silencers } = getDiffPolicy().gate;
  const { path, before, after } = change;
  const name = escapeControls(path);
  const changesSettings = violation(`it changes the settings of the gate's checks in ${name}`);
  const trimLines = (texts: string[]) => texts.map((line) => line.slice(0, MAX_LINE).trim());
  const [added, removed] = [trimLines(change.added), trimLines(change.removed)];

  const gateKeys = keys(before?.path ?? path) ?? keys(path);
  if (gateKeys) {
    const old = parseSettingsFile(path, await trees[0].read(before));
    const now = parseSettingsFile(path, await trees[1].read(after));
    if (!old || !now) return [needsReview(`it changes ${name}, which cannot be read`)];
    const differs = (key: string) => !isDeepStrictEqual(selectValues(old, [key]), selectValues(now, [key]));
    if (gateKeys.some(differs)) return [changesSettings];
  }
  const gateLines = lines(path);
  const differing = [...subtract(added, removed), ...subtract(removed, added)];
  if (before && gateLines && differing.some((line) => gateLines.test(line))) return [changesSettings];
  if (gateLines && !gateKeys) return [needsReview(`it changes ${name}, which may affect the gate`)];

  const countSilencers = (texts: string[]) => texts.filter((line) => silencers.test(line)).length;
  const silences = countSilencers(added) > countSilencers(removed) && !/\.(md|txt|rst)$/i.test(path);
  return silences ? [needsReview(`it turns a linter or a type checker off in ${name}`)] : [];
}
