// Whether a name is one that secrets are kept under, and whether a value under such a name is one.

/** In `data`, such as YAML or a shell line, a bare word is a value. In `code` it is a variable. `text` may be either. */
export type TextSyntax = 'data' | 'code' | 'text';

/**
 * A `password` may be any word. A `token` is as often a lexer's, and a `key` a map's, so their values must look random.
 * A `qualified` name has more words after a secret's name, as `password_eu` has, and may be a setting about the secret.
 */
export type NameKind = 'password' | 'token' | 'key' | 'qualified';

const CODE_FILE =
  /\.(?:[cm]?[jt]sx?|pyi?|rb|go|rs|java|kts?|scala|swift|cs|fs|c|cc|cpp|h|hpp|m|php|exs?|erl|hs|ml|lua|dart|zig|pl|r|sql|tf|vue|svelte|html|proto|graphql|prisma|groovy|gradle)$/i;
const DATA_FILE =
  /(?:\.(?:ya?ml|json[c5]?|toml|ini|cfg|cnf|conf|config|properties|xml|plist|env|sh|bash|zsh|bat|mk|service|http)|(?:Docker|Make|Proc)file)(?:\.\w+)?$/i;

/** What may follow the telling word of a name, as in `DB_PASSWORD_PROD`. */
const SUFFIX =
  /_?(?:\d{1,2}|prod|production|staging|dev|test|local|old|new|admin|root|db|primary|replica|value|base|b64|base64|confirmation)$/;
/** Words that make a name one of something about a secret, as in `PASSWORD_FILE`. */
const PROPERTY =
  /^(?:file(?:name)?|path|dir|ur[il]|endpoint|host|port|name(?:space)?|id|ref|arn|env|var|command|cmd|header|field|column|param|attribute|label|hint|prompt|text|title|message|error|type|kind|mode|method|format|policy|strategy|provider|backend|store|manager|service|class|algorithm|hash(?:er)?|encoder|encryption|authentication|pattern|regex|prefix|reset|length|size|count|limit|min|max|ttl|timeout|lifetime|expir[a-z]+|version|md|txt|lock)s?$/;
const MAX_QUALIFIERS = 3;
const PASSWORD_NAME =
  /(?:pass(?:words?|wd|phrase|code)|secret|pwd|(?:^|_|db)pw|(?<!by|com|sur|tres|over|under|low|high|band|sub)pass|masterauth|(?:api|access|secret|private|signing|encryption|master|license|account|auth)_?key|(?:api|access|auth|refresh|bot|bearer)_?token)$/;
const TOKEN_NAME = /(?:token|(?:^|_)auth|authorization|credentials?|(?:^|_)sig)$/;
const SECRET_WORD = /pass|pwd|secret|token|key|credential/i;

/** Stands for a value that is kept elsewhere, or has been taken out already. */
const PLACEHOLDER =
  /^(?:\$\$?[{(]|\$(?:[A-Z_][A-Z_\d]*|[a-z_][a-zA-Z_:]*|\d)(?:$|[\s/\\;])|[#%{]\{|\{[\w. ]*\}$|<[%?]|<[\w -]+(?:>|$)|%(?:[sdvq]\b|\(|\w+%)|@\w+@$|\[(?:redacted|key|password)\b|(?:[*.x…?-]|\\[nrt])+$)/;
const KEYWORD =
  /^(?:null|nil|none|undefined|true|false|yes|no|on|off|required|optional|~|[\^~]?\d+\.\d+\.[\dx]+|\d{1,3}|0x\w\w)$/i;
const TYPE =
  /^(?:str|string|text|number|object|function|symbol|bigint|bool|boolean|any|unknown|never|void|bytes\d*|buffer|[ui]\d+|u?int\d*(?:array)?|secretstr|securestring)$/i;
const PATH = /^(?:\.{0,2}|~)\/[\w.-]+(?:\/|$)/;
/** A call, an index, a member, a generic type, or what opens a list or a block. */
const EXPRESSION = /^[!&*@:$+-]{0,2}[A-Za-z_$][\w$]*(?:[([<]|!\(|(?:\??\.|::|->)[A-Za-z_#])|^[([{/'"`]|^\W+$/;
const IDENTIFIER = /^[!&*@:$]?[A-Za-z_$][\w$]*[?!]?$/;

export function detectSyntax(path: string): TextSyntax {
  if (CODE_FILE.test(path)) return 'code';
  return DATA_FILE.test(path) ? 'data' : 'text';
}

function classifyWords(words: string): NameKind | undefined {
  if (/^(?:has|is|show|use)_|(?:first|second|last|next|single|multi|render)_?pass$/.test(words)) return undefined;
  if (PASSWORD_NAME.test(words)) return 'password';
  if (TOKEN_NAME.test(words)) return 'token';
  return words.endsWith('key') ? 'key' : undefined;
}

function isQualified(words: string[]): boolean {
  for (let end = words.length - 1; end >= Math.max(1, words.length - MAX_QUALIFIERS); end--) {
    if (PROPERTY.test(words[end] ?? '')) return false;
    const start = words.slice(0, end).join('_');
    // At the start of a name, `pass` is a verb.
    if (start !== 'pass' && (classifyWords(start) === 'password' || start.endsWith('token'))) return true;
  }
  return false;
}

export function classifyName(name: string): NameKind | undefined {
  const words = name
    .replace(/([a-z\d])([A-Z])/g, '$1_$2')
    .replace(/[.-]/g, '_')
    .toLowerCase();
  const kind = classifyWords(words.replace(SUFFIX, ''));
  if (kind) return kind;
  const isFileName = detectSyntax(name) !== 'text';
  return !isFileName && isQualified(words.split('_').filter(Boolean)) ? 'qualified' : undefined;
}

export function isPlaceholder(value: string): boolean {
  return PLACEHOLDER.test(value);
}

function mixesLettersAndDigits(value: string): boolean {
  return /\d/.test(value) && /[a-z]/i.test(value);
}

function toAlphanumeric(text: string): string {
  return text.toLowerCase().replace(/[^a-z\d]/g, '');
}

/** Such as the label `Forgot your password?`, the field name `password` or the variable name `DB_PASSWORD`. */
function isAboutSecret(name: string, value: string, syntax: TextSyntax): boolean {
  if (!SECRET_WORD.test(value)) return false;
  if (syntax === 'code' && /^[A-Z]+(?:_[A-Z]+)*_(?:PASSWORD|SECRET|TOKEN|KEY)$|^\D+ \D/.test(value)) return true;
  const word = /password|secret|token|key/i.exec(name)?.[0].toLowerCase();
  if (word && /^\p{Lu}\D* \p{Ll}/u.test(value) && value.toLowerCase().includes(word)) return true;
  return toAlphanumeric(name).includes(toAlphanumeric(value));
}

/** For a value that is certainly a literal, and no variable. */
export function isSecretLiteral(name: string, kind: NameKind, value: string, syntax: TextSyntax): boolean {
  if (!/[\p{L}\d]/u.test(value) || isPlaceholder(value) || KEYWORD.test(value) || TYPE.test(value)) return false;
  if (/^https?:\/\//.test(value) || (syntax === 'code' && value.includes('${'))) return false;
  if (PATH.test(value) && (kind !== 'password' || /pwd$|key$/i.test(name) || value.includes('secrets/'))) return false;
  const isWeakPassword = syntax === 'data' && /^(?:password|secret)$/.test(value);
  if (isAboutSecret(name, value, syntax) && !isWeakPassword) return false;
  // A bare `pass` is as often a test's result.
  if (kind === 'password') return value.length > 2 && !(name === 'pass' && /\s/.test(value));
  // Words, or the colour of a lexer's token.
  if (/\s|^#[\da-f]{6}$/i.test(value)) return false;
  if (kind === 'key') return /_KEY$/.test(name) ? isRandom(value, 12) : !/public/i.test(name) && isRandom(value, 32);
  // A version or a port, as after the name of a package or a host.
  if (kind === 'qualified' && /^[\^~v]?\d+(?:[.:/]|$)/.test(value)) return false;
  if (syntax === 'data' && /token$|(?:pass(?:word|wd)?|pwd|secret)[_.]/i.test(name)) return value.length >= 6;
  return value.length >= 7 && mixesLettersAndDigits(value);
}

function isRandom(value: string, shortest: number): boolean {
  return (value.match(/[A-Za-z\d+/]+/g) ?? []).some((run) => run.length >= shortest && /\d[a-z]+\d/i.test(run));
}

/** Whether a bare word in code or free text can be a part of a program. `isSetting` says that it stands as settings do. */
export function mayBeCode(word: string, isSetting: boolean): boolean {
  if (EXPRESSION.test(word)) return !isSetting || !/\d/.test(word) || /[([]|^\W/.test(word);
  if (!IDENTIFIER.test(word)) return !isSetting && !mixesLettersAndDigits(word);
  if (/\d/.test(word)) return !isSetting && (word.length < 6 || SECRET_WORD.test(word));
  return !isSetting || /^[a-z]+(?:[A-Z_][a-z]+)*(?:[A-Z]|_[a-z])(?:assword|ecret|oken|ey)$/.test(word);
}
