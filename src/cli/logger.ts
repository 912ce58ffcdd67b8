import { type Logger, pino } from 'pino';
import type { Config } from '../core/config.ts';
import type { JsonObject } from '../core/json.ts';
import { formatUsd } from '../core/money.ts';
import { listOwnSecrets } from '../core/secret.ts';
import { createScrubber, type Scrubber } from '../lib/secrets/scrub.ts';
import { printable } from './output.ts';

interface Destination {
  isTTY?: boolean;
  write(text: string): unknown;
}

/** Changes the values and not the line, where a mask could break the JSON. */
function scrubLine(line: string, scrub: Scrubber): string {
  if (scrub(line) === line) return line;
  const scrubValue = (_: string, value: unknown) => (typeof value === 'string' ? scrub(value) : value);
  return `${JSON.stringify(JSON.parse(line, scrubValue))}\n`;
}

function requestWords({
  id,
  rule,
  skill,
  tier,
  model,
  outcome,
  costUsd,
  ms,
  fallback,
  ...rest
}: JsonObject): unknown[] {
  return [
    String(outcome).padEnd(7),
    String(tier ?? '-').padEnd(6),
    model,
    skill ? `${rule}/${skill}` : rule,
    typeof costUsd === 'number' && formatUsd(costUsd),
    typeof ms === 'number' && `${(ms / 1000).toFixed(1)}s`,
    ...fieldWords({ fallback, ...rest }),
    id,
  ];
}

function fieldWords(fields: JsonObject): string[] {
  return Object.entries(fields)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${name}=${typeof value === 'string' ? value : JSON.stringify(value)}`);
}

function readable(line: string): string {
  const { time, level, msg, ...fields } = JSON.parse(line) as JsonObject;
  const words =
    msg === 'request' ? requestWords(fields) : [level !== 'info' && `${level}:`, msg, ...fieldWords(fields)];
  const clock = new Date(Number(time)).toTimeString().slice(0, 8);
  return `${printable([clock, ...words].filter(Boolean).join('  '))}\n`;
}

/** JSON lines, or on a terminal readable ones. No key, token or webhook URL gets through. */
export function createLogger(config: Config, destination: Destination = process.stderr): Logger {
  const scrub = createScrubber(listOwnSecrets(config), '[redacted]');
  const write = (line: string) => {
    const safe = scrubLine(line, scrub);
    destination.write(destination.isTTY ? readable(safe) : safe);
  };
  return pino({ level: config.logLevel, base: null, formatters: { level: (level) => ({ level }) } }, { write });
}
