// A repository with a planted flaw, and a scanner that finds it.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { FIXED, startLoop } from '../loop/support.ts';

export const FLAWED = 'exports.parse = (text) => eval(text);\n';
export const SCANNER = 'node tools/scan.cjs';

export function startProject({ loop = {}, files = {}, ...rest } = {}) {
  const scanner = readFileSync(join(import.meta.dirname, 'scanner.cjs'), 'utf8');
  return startLoop({
    loop: { scanners: [SCANNER], ...loop },
    files: { 'src/add.js': FIXED, 'src/parse.js': FLAWED, 'tools/scan.cjs': scanner, ...files },
    ...rest,
  });
}

export const sarifRun = (results, more = {}) => ({ tool: { driver: { name: 'tool' } }, results, ...more });
export const sarif = (...runs) => JSON.stringify({ version: '2.1.0', runs });
export const at = (artifactLocation, region?) => ({ locations: [{ physicalLocation: { artifactLocation, region } }] });
