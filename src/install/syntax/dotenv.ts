// NAME=value lines. A value is taken as it is written, quotes and all, so that it goes back the same way.
import type { SettingPath } from '../../agents/shared/install.ts';
import { findNextLine, insertLines, type SettingsSyntax, toDeletion } from './syntax.ts';

const listAssignments = (text: string) => [...text.matchAll(/^[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*=(.*)/gm)];
const findAssignment = (text: string, [name]: SettingPath) =>
  listAssignments(text).findLast((line) => line[1] === name);

export const dotenv: SettingsSyntax = {
  read: (text) => Object.fromEntries(listAssignments(text).map(([, name, value]) => [name, value])),
  set(text, path, value) {
    const line = findAssignment(text, path);
    if (!line) return [insertLines(text, text.length, [`${path[0]}=${value}`])];
    const end = line.index + line[0].length;
    return [{ start: end - (line[2] ?? '').length, end, text: String(value) }];
  },
  remove(text, path) {
    const line = findAssignment(text, path);
    return line ? [toDeletion(line.index, findNextLine(text, line.index))] : [];
  },
};
