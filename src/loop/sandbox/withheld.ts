// Explains a failed command that seems to have needed a variable or a port that the sandbox withholds.
import { existsSync, readFileSync } from 'node:fs';
import { buildChildEnvironment } from '../../launch/environment.ts';
import type { LoopContext } from '../context.ts';
import { filterEnvironment } from './environment.ts';

/** Shorter names, such as PWD and EDITOR, turn up in output by chance. */
const VARIABLE_NAME = /\b(?:[A-Z][A-Z\d]*(?:_[A-Z\d]+)+|PG[A-Z]{4,})\b/g;
const REFUSED_CONNECTION = /refused|(failed|unable|could not|couldn't|can't|cannot) (to )?connect/i;

function findWithheldVariables({ settings, services: { config } }: LoopContext, text: string): string[] {
  const given = filterEnvironment(process.env, settings.env, config);
  const available = buildChildEnvironment(process.env, config);
  const names = [...new Set(text.match(VARIABLE_NAME))];
  return names.filter((name) => name in available && !(name in given) && !name.startsWith('TIERGATE_'));
}

/** Only Linux has these tables, and only there does a sandbox have a loopback of its own. */
function listListeningPorts(): number[] {
  const tables = ['/proc/net/tcp', '/proc/net/tcp6'].filter(existsSync).map((file) => readFileSync(file, 'utf8'));
  return [...tables.join('').matchAll(/:(\w{4}) 0+:0000 0A /g)].map(([, port = '']) => Number.parseInt(port, 16));
}

function findWithheldPorts({ services: { config } }: LoopContext, text: string): number[] {
  if (!config.loop.sandbox || !REFUSED_CONNECTION.test(text)) return [];
  const named = [...text.matchAll(/(?:(?:localhost|127\.0\.0\.1|::1\]?)(?::|', )|\bport\W{1,2})(\d{2,5})\b/gi)];
  const ports = new Set(named.map(([, port]) => Number(port)));
  return [...new Set(listListeningPorts())].filter((port) => ports.has(port) && !config.loop.ports.includes(port));
}

/** `text` is the command and its output. Returns a sentence with the fix, or nothing if it names nothing withheld. */
export function describeWithheld(loop: LoopContext, text: string): string | undefined {
  const variables = findWithheldVariables(loop, text).join(', ');
  if (variables) return `It names ${variables}, which it gets only if \`env\` in loop.yaml lists that`;
  const ports = findWithheldPorts(loop, text).join(', ');
  return ports
    ? `It tried port ${ports}, which it can reach only if \`loop.ports\` in tiergate.yaml lists that`
    : undefined;
}
