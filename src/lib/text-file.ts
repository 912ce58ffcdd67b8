// Reads the text files that people write, in whatever encoding their editor or shell saved them.
import { readFileSync, statSync } from 'node:fs';
import { getErrorMessage, UsageError } from './errors.ts';

const READ_ERRORS: Record<string, string> = {
  ENOENT: 'there is no such file. Check the path.',
  ENOTDIR: 'a part of the path is not a folder. Check the path.',
  EISDIR: 'it is a folder. Name a file.',
  EACCES: 'permission denied. Make it readable by this user.',
};

function decode(bytes: Buffer): string {
  if ((bytes[0] === 0xff && bytes[1] === 0xfe) || (bytes[0] && bytes[1] === 0)) {
    return new TextDecoder('utf-16le').decode(bytes);
  }
  if ((bytes[0] === 0xfe && bytes[1] === 0xff) || (bytes[0] === 0 && bytes[1])) {
    return new TextDecoder('utf-16be').decode(bytes);
  }
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    return new TextDecoder('windows-1252').decode(bytes);
  }
}

/** Text as an editor or shell on any system writes it, with no byte order mark and with `\n` for line ends. */
export function decodeText(bytes: Buffer): string {
  return decode(bytes).replace(/\r\n?/g, '\n');
}

export function readTextFile(path: string, maxMiB = 1): string {
  try {
    if (statSync(path).size > maxMiB * 1024 * 1024)
      throw new Error(`it is larger than ${maxMiB} MiB. Check the path, or split the file.`);
    return decodeText(readFileSync(path));
  } catch (error) {
    const cause = READ_ERRORS[(error as NodeJS.ErrnoException).code ?? ''];
    throw new UsageError(`Cannot read ${path}: ${cause ?? getErrorMessage(error)}`);
  }
}
