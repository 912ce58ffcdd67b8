// A provider's key that a file or a command holds. It is kept in memory until the provider rejects it.
import { exec } from 'node:child_process';
import type { Env } from '../config/variables.ts';
import type { KeySource, Provider } from '../core/model.ts';
import { noteStoredKey } from '../core/own-secrets.ts';
import { getErrorMessage } from '../lib/errors.ts';
import { decodeText, readTextFile } from '../lib/text-file.ts';
import { UpstreamError } from './errors.ts';

/** Long enough for a person to unlock a keychain. */
const COMMAND_TIMEOUT_MS = 60_000;

/** By source and not by provider, so that reloading the settings does not make a password manager ask again. */
const keys = new Map<string, Promise<string>>();

function runCommand(command: string, cwd: string, env?: Env): Promise<string> {
  return new Promise((resolve, reject) => {
    const options = { cwd, env, timeout: COMMAND_TIMEOUT_MS, encoding: 'buffer' as const };
    const child = exec(command, options, (error, stdout) => {
      if (!error) return resolve(decodeText(stdout));
      // The error's own message quotes the command and its output, and either may hold a secret.
      const cause = error.killed ? `did not end within ${COMMAND_TIMEOUT_MS / 1000} s` : `failed (${error.code})`;
      reject(new Error(`The command ${cause}. Run it yourself to see why.`));
    });
    child.stdin?.end();
  });
}

/** Keeps nothing in memory. A command gets `env`, or else this process's variables. */
export async function readKey(source: KeySource, env?: Env): Promise<string> {
  try {
    const key = (
      'file' in source ? readTextFile(source.file) : await runCommand(source.command, source.cwd, env)
    ).trim();
    if (!key) throw new Error('It gave no key.');
    if (/[^\x21-\x7e]|^["']|^[A-Z]+_\w+=./.test(key)) {
      throw new Error('It must give the key alone, on one line, with no name or quotes.');
    }
    return key;
  } catch (error) {
    throw new UpstreamError(401, `${source.setting}: ${getErrorMessage(error)}`, 'the API key could not be read');
  }
}

async function readAndNoteKey(source: KeySource): Promise<string> {
  const key = await readKey(source);
  noteStoredKey(source, key);
  return key;
}

async function getKey(source: KeySource): Promise<string> {
  const name = JSON.stringify(source);
  const key = keys.get(name) ?? readAndNoteKey(source);
  keys.set(name, key);
  try {
    return await key;
  } catch (error) {
    if (keys.get(name) === key) keys.delete(name);
    throw error;
  }
}

/** The provider with its key, which is read if need be. Throws an UpstreamError that names the setting to fix. */
export async function withStoredKey(provider: Provider): Promise<Provider> {
  return provider.keySource ? { ...provider, apiKey: await getKey(provider.keySource) } : provider;
}

/** Reads a rejected key again, since it may have expired or been replaced. Returns whether there is a new one. */
export async function renewStoredKey(source: KeySource, rejected: string | undefined): Promise<boolean> {
  const name = JSON.stringify(source);
  const known = keys.get(name);
  // Of several requests that were rejected together, only the first reads it.
  if ((await known) === rejected && keys.get(name) === known) keys.delete(name);
  return (await getKey(source)) !== rejected;
}
