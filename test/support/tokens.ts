import { createHash, randomBytes } from 'node:crypto';
import { kindOf } from './checks.ts';
import type { Json, Reply } from './simulator-types.ts';

export const CHARS_PER_TOKEN = 4;
/** An image or a PDF counts as this much, whatever its size. */
export const MEDIA_TOKENS = 1500;

export const tokensIn = (text: string): number => Math.ceil(text.length / CHARS_PER_TOKEN);
export const sum = (numbers: number[]): number => numbers.reduce((total, n) => total + n, 0);
export const newId = (prefix: string): string => prefix + randomBytes(12).toString('hex');

export const hashText = (text: string): string => createHash('sha256').update(text).digest('base64url');

/** A hash that ignores the order of keys. */
export function fingerprint(value: Json): string {
  const byKey = ([a]: [string, unknown], [b]: [string, unknown]) => (a < b ? -1 : 1);
  const sorted = (_key: string, item: Json) =>
    kindOf(item) === 'object' ? Object.fromEntries(Object.entries(item).sort(byKey)) : item;
  return hashText(JSON.stringify(value, sorted));
}

export interface Output {
  thinking?: string;
  deltas: string[];
  calls: { id?: string; name: string; json: string }[];
  tokens: number;
  thinkingTokens: number;
  /** The output limit ended it. */
  truncated: boolean;
}

/** What the model gets to write of a scripted reply within `limit` tokens. */
export function writeOutput(reply: Reply, mayThink: boolean, limit: number): Output {
  const scripted = [reply.text, reply.calls, reply.partialCall, reply.blocks].some((part) => part !== undefined);
  const endsAtOnce = !scripted && Boolean(reply.refuse || reply.errorEvent || reply.cut);
  let room = limit * CHARS_PER_TOKEN;
  let truncated = false;
  const write = (text: string) => {
    const kept = text.length > room ? text.slice(0, room).replace(/[\ud800-\udbff]$/, '') : text;
    truncated ||= kept !== text;
    room = truncated ? 0 : room - kept.length;
    return kept;
  };
  const used = () => limit - Math.floor(room / CHARS_PER_TOKEN);

  const thinks = mayThink && limit > 0 && (reply.thinking ?? !endsAtOnce);
  const thinking = thinks ? write(thinks === true ? 'Let me think.' : thinks) : undefined;
  const thinkingTokens = used();
  const deltas = [reply.text ?? (scripted || endsAtOnce ? [] : 'ok')].flat().map(write).filter(Boolean);
  const wanted = (reply.calls ?? []).map(({ id, name, input, rawArguments }) => ({
    id,
    name,
    json: rawArguments ?? JSON.stringify(input ?? {}),
  }));
  const calls = [...wanted, ...(reply.partialCall ? [reply.partialCall] : [])].flatMap((call) =>
    write(call.name) === call.name ? [{ ...call, json: write(call.json) }] : [],
  );
  return { thinking, deltas, calls, tokens: used(), thinkingTokens, truncated };
}

/** Cuts text into up to three pieces, as tool arguments arrive. */
export function fragments(text: string): string[] {
  const characters = [...text];
  const size = Math.ceil(characters.length / 3);
  return [0, 1, 2].map((n) => characters.slice(n * size, (n + 1) * size).join('')).filter(Boolean);
}
