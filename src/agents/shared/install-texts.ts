// The texts in policies/install, which become files in a host's folder.
import { readdirSync, readFileSync } from 'node:fs';
import { shippedPath } from '../../lib/package.ts';

export function readInstallText(...path: string[]): string {
  return readFileSync(shippedPath('policies', 'install', ...path), 'utf8');
}

export function readInstallTexts(...folder: string[]): { name: string; text: string }[] {
  const names = readdirSync(shippedPath('policies', 'install', ...folder)).sort();
  return names.filter((name) => name.endsWith('.md')).map((name) => ({ name, text: readInstallText(...folder, name) }));
}
