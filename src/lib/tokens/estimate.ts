// A close estimate of a text's tokens, for a small context. Bytes are a poor guide there: English has over four bytes to
// a token, and a table of numbers has one. Open models make a token of each digit, and about one of each word.

const VOWEL = /[aeiouy]/i;
/** Consonants that often stand together in English and in code. Random letters seldom do. */
const CLUSTER = /^(.[lrshty]|[lrnsy].|ck|pp|mp|mm|mb|ff)$/i;
const NEWLINE = 10;

/** The share of a token that an ASCII character adds after the one before it. */
function weighPair(before: string, char: string): number {
  // A space joins the word after it, but not a digit.
  if (/\d/.test(char)) return before === ' ' ? 2 : 1;
  if (char === ' ') return before === ' ' ? 0.1 : 0;
  if (/\s/.test(char)) return /\w/.test(before) ? 1 : 0.3;
  if (!/[a-z]/i.test(char)) return before === char ? 0.2 : /[\w\s]/.test(before) ? 1 : 0.3;
  if (!/[a-z]/i.test(before)) return /[\s\d]/.test(before) ? 1 : 0.7;
  if (/[A-Z]/.test(char)) return /[a-z]/.test(before) ? 1 : 0.6;
  return VOWEL.test(before + char) || CLUSTER.test(before + char) ? 0.04 : 1;
}

/** By the two ASCII codes of a pair, and negative until that pair is first met. */
const pairs = new Float32Array(128 * 128).fill(-1);

function lookUpPair(before: number, code: number): number {
  const pair = (before << 7) | code;
  if ((pairs[pair] ?? 0) < 0) pairs[pair] = weighPair(String.fromCharCode(before), String.fromCharCode(code));
  return pairs[pair] ?? 1;
}

export function estimateTokens(text: string): number {
  let tokens = 0;
  let before = NEWLINE;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    // Beyond ASCII come the other alphabets, and then the scripts with a sign for each syllable or word.
    tokens += code < 128 ? lookUpPair(before, code) : code < 0x800 ? 0.5 : 0.9;
    before = code < 128 ? code : NEWLINE;
  }
  // No vocabulary has tokens for very long runs.
  return Math.ceil(Math.max(tokens, text.length / 8));
}
