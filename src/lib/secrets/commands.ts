// A command's words are stored only to name it, so more is taken out of them than out of text that must stay readable.
import { createScrubber } from './scrub.ts';
import { classifyName } from './values.ts';

const MASK = '***';
const MAX_WORD = 300;
const MAY_NAME_SECRET = /secret|token|passw|pwd$|pass$|credential|auth|cookie|key$|dsn$/i;
const TAKES_PASSWORD = /^(mysql|mariadb|mongo|sshpass|redis-cli|docker)/;
const MAY_BE_SECRET = [
  /(?<=:\/\/)[^/\s]+(?=@)/g,
  /(?<=(?:secret|token|passw|pwd|credential|auth|cookie|key|sig)[\w-]{0,20}["']? ?[=:] ?)(?!:)[^&]+/gi,
  /(?<=\b(?:bearer|basic) )\S{8,}/gi,
  /\b(?:[spr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|npm_|hf_|AKIA|AIza|eyJ)[\w.-]{8,}/g,
  /(?<![A-Za-z\d+])(?=[A-Za-z+]*\d)[A-Za-z\d+]{24,}/g,
];
/** Most checks have none of these, and their hook is spared the milliseconds that the scrubber's rules take to compile. */
const SIGN_OF_SECRET =
  /[=@'"]|:\/\/|pass|pw|secret|token|key|auth|cred|sig|cookie|bearer|eyJ|\s-(?:-user|[a-z]*u|[paw])|[\w-]{20}/i;

const scrub = createScrubber([], MASK);

export function mayNameSecret(name: string): boolean {
  return MAY_NAME_SECRET.test(name) || classifyName(name) !== undefined;
}

/** `-pX` names a package to Cargo, and is the start of flags such as `-parallel`. */
function isAttachedPassword(word: string, program: string, hasUser: boolean): boolean {
  if (!/^-p[^:=]/.test(word) || program === 'cargo') return false;
  return /^-p(?=.*\d)(?=.*[a-z])[^=]{6,}$/i.test(word) || hasUser;
}

function scrubWord(word: string, before: string): string {
  if (/^-[^=]+$/.test(before)) {
    if (classifyName(before) === 'password' && !word.startsWith('--')) return MASK;
    if (!/^-./.test(word) && mayNameSecret(before)) return MASK;
    if (/^(-u|--user)$/.test(before) && word.includes(':')) return MASK;
  }
  const [, name] = /^([\w.-]+)=./s.exec(word) ?? [];
  if (name && classifyName(name)) return `${name}=${MASK}`;
  // A path such as auth.py::test_key is no `name:value` pair.
  if (/^[\w./-]+\.\w{1,4}(::\w+)*$/.test(word.slice(0, MAX_WORD)) && /\/|::/.test(word)) return word;
  return MAY_BE_SECRET.reduce((text, secret) => text.replace(secret, MASK), word.slice(0, MAX_WORD));
}

/** The words as one line, with `***` for each that may be a secret. */
export function scrubCommand(words: string[]): string {
  const [program = ''] = words;
  const takesPassword = TAKES_PASSWORD.test(program);
  const hasUser = words.some((word) => word.startsWith('-u'));
  const safe = words.map((word, index) => {
    const before = words[index - 1] ?? '';
    if (takesPassword && (/^-[pa]$/.test(before) || /^-p./.test(word))) return MASK;
    if (isAttachedPassword(word, program, hasUser)) return `-p${MASK}`;
    const text = scrubWord(word, before).replace(/[\p{Cc}\s]+/gu, ' ');
    return /[ |;&]/.test(text) && words.length > 1 ? `'${text}'` : text;
  });
  return scrubCommandLine(safe.join(' '));
}

export function scrubCommandLine(line: string): string {
  return SIGN_OF_SECRET.test(line) ? scrub(line, 'command.sh') : line;
}
