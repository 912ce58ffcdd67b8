// A workspace's architecture decisions, as numbered Markdown files. People edit them too.
import { lstatSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { readTextFile } from '../lib/text-file.ts';

export const DECISIONS_FOLDER = '.tiergate/decisions';
const FILE_NAME = /^\d{1,9}-.*\.md$/;
/** Only the first such line counts, since a model wrote those after it. */
const STATUS = /^[ \t>*_-]*status[ *_]*:[ \t*_`]*([a-z]*)/im;

export interface AcceptedDecision {
  /** Relative to the workspace's top folder. */
  file: string;
  title: string;
}

/** The records' file names, newest first. */
export function listDecisionFiles(root: string): string[] {
  const folder = join(root, DECISIONS_FOLDER);
  if (!lstatSync(folder, { throwIfNoEntry: false })?.isDirectory()) return [];
  return readdirSync(folder, { withFileTypes: true })
    .flatMap((entry) => (entry.isFile() && FILE_NAME.test(entry.name) ? entry.name : []))
    .sort((a, b) => Number.parseInt(b, 10) - Number.parseInt(a, 10));
}

function attempt<T>(read: () => T[]): T[] {
  try {
    return read();
  } catch {
    // A reminder is not worth the rest of what the start hook has to say.
    return [];
  }
}

/** Newest first. What cannot be read is left out. */
export function readAcceptedDecisions(root: string): AcceptedDecision[] {
  return attempt(() => listDecisionFiles(root)).flatMap((name) =>
    attempt(() => {
      const file = `${DECISIONS_FOLDER}/${name}`;
      const text = readTextFile(join(root, file));
      if (STATUS.exec(text)?.[1]?.toLowerCase() !== 'accepted') return [];
      return [{ file, title: /^# +(.+)/m.exec(text)?.[1]?.trim() ?? name }];
    }),
  );
}
