// An upper bound on a text's tokens, for holds. No tokenizer makes more than one token of a byte, so each byte counts
// as one, except where all tokenizers join it to the byte before: inside words, and in runs of one character.

const VOWEL = /[aeiou]/i;
/** Consonants that often stand together in English and in code. Random letters seldom do. */
const CLUSTER = /^(.[lrshty]|[lrnsy].|ck|pp|mp|mm|mb|ff)$/i;
const RARE = /[jqxzkvw]/i;
const EIGHTHS = 8;

function weighPair(before: string, char: string): number {
  const pair = before + char;
  if (/^( {2}|\n\n|\t\t|--|==)$/.test(pair)) return 2;
  // The space was the start of this token, and has been paid for.
  if (/^ [a-z]$/i.test(pair)) return 1;
  if (/^[A-Z]{2}$/.test(pair)) return 7;
  if (!/^[A-Za-z][a-z]$/.test(pair)) return EIGHTHS;
  if (RARE.test(char)) return EIGHTHS;
  if (VOWEL.test(before) !== VOWEL.test(char)) return RARE.test(before) ? 6 : 3;
  return VOWEL.test(char) || CLUSTER.test(pair) ? 4 : EIGHTHS;
}

let table: Uint8Array | undefined;

/** By the two ASCII codes of a pair. Made on first use, since most commands never need it. */
function getPairTable(): Uint8Array {
  table ??= Uint8Array.from({ length: 128 * 128 }, (_, pair) =>
    weighPair(String.fromCharCode(pair >> 7), String.fromCharCode(pair & 127)),
  );
  return table;
}

/** The UTF-8 bytes of a code unit beyond ASCII. The first half of a surrogate pair counts for all four. */
function countBytes(text: string, at: number): number {
  if ((text.codePointAt(at - 1) ?? 0) > 0xffff) return 0;
  const code = text.codePointAt(at) ?? 0;
  return code < 0x800 ? 2 : code > 0xffff ? 4 : 3;
}

/** The tokens of a text that follows `previous`, not rounded, so that the counts of a stream's pieces add up. */
export function weighText(text: string, previous = ''): number {
  const pairs = getPairTable();
  let eighths = 0;
  const last = previous ? previous.charCodeAt(previous.length - 1) : 0;
  let before = last < 128 ? last : 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    eighths += code < 128 ? (pairs[(before << 7) | code] ?? EIGHTHS) : EIGHTHS * countBytes(text, at);
    before = code < 128 ? code : 0;
  }
  return eighths / EIGHTHS;
}

export function countMaxTokens(text: string): number {
  return Math.ceil(weighText(text));
}
