import { type Logger, pino } from 'pino';
import type { Config } from '../core/config.ts';
import { formatUsd } from '../core/money.ts';
import { createOwnScrubber } from '../core/own-secrets.ts';
import type { JsonObject } from '../lib/json.ts';
import type { Scrubber } from '../lib/secrets/scrub.ts';
import { toPrintable } from './output.ts';

interface LogDestination {
  isTTY?: boolean;
  write(text: string): unknown;
}

/** Changes the values and not the line, where a mask could break the JSON. */
function scrubLine(line: string, scrub: Scrubber): string {
  if (scrub(line) === line) return line;
  const scrubValue = (_: string, value: unknown) => (typeof value === 'string' ? scrub(value) : value);
  return `${JSON.stringify(JSON.parse(line, scrubValue))}\n`;
}

function formatRequestFields({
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
    ...formatFields({ fallback, ...rest }),
    id,
  ];
}

function formatFields(fields: JsonObject): string[] {
  return Object.entries(fields)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${name}=${typeof value === 'string' ? value : JSON.stringify(value)}`);
}

function toReadableLine(line: string): string {
  const { time, level, msg, ...fields } = JSON.parse(line) as JsonObject;
  const words =
    msg === 'request' ? formatRequestFields(fields) : [level !== 'info' && `${level}:`, msg, ...formatFields(fields)];
  const clock = new Date(Number(time)).toTimeString().slice(0, 8);
  return `${toPrintable([clock, ...words].filter(Boolean).join('  '))}\n`;
}

/** JSON lines, or on a terminal readable ones. No key, token or webhook URL gets through. */
export function createLogger(config: Config, destination: LogDestination = process.stderr): Logger {
  const scrub = createOwnScrubber(config, [], '[redacted]');
  const write = (line: string) => {
    const safe = scrubLine(line, scrub);
    destination.write(destination.isTTY ? toReadableLine(safe) : safe);
  };
  return pino({ level: config.logLevel, base: null, formatters: { level: (level) => ({ level }) } }, { write });
}
