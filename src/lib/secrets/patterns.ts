// Secrets that are known by their own shape or by the text around them, whatever they are called.
// To keep the time linear, each repetition is bounded, or cannot run over the start of the next match.

/** What issuers put at the start of their tokens, so that scanners can find them. */
const TOKEN_SHAPES = [
  /tiergate-key-[\w-]+/,
  // The id of a stored response, or of one of its items, decrypts it.
  /resp_[\da-f]{32}\b|[a-z]{2,3}_[\da-f]{32}_\d+\b/,
  /sk-(?:ant|proj|svcacct|admin|or)-[\w-]{20,}/,
  /(?:sk-|gsk_|xai-|pplx-|hf_|r8_|npm_|ntn_|lin_api_|whsec_|[sr]k_(?:live|test)_|shp(?:at|ca|pa|ss)_)[A-Za-z\d]{24,}/,
  /(?:gh[pousr]_|github_pat_|glsa_|do[opr]_v1_|cf(?:k|ut|at)_|vc[piark]_|[sr]k_live_)(?=[A-Za-z\d]{6})\w{20,}/,
  /(?:gl(?:pat|rt|dt|ptt)-|xox[abeoprs]-|xapp-|tskey-|dckr_pat_|figd_|GOCSPX-|pypi-AgE|hv[sbr]\.|ya29\.)[\w-]{20,}/,
  /(?:glc_|ops_)ey[\w+/=]{30,}/,
  /A[KS]IA[A-Z\d]{16}\b/,
  /AIza[\w-]{35}/,
  /dapi[\da-f]{32}/,
  /SG\.[\w-]{20,24}\.[\w-]{39,}/,
  /AGE-SECRET-KEY-1[A-Z\d]{58}/,
  /(?<!-)eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]+/,
  /hooks\.slack\.com\/services\/[\w/]{20,}/,
  /discord(?:app)?\.com\/api\/webhooks\/[\w/-]{20,}/,
];

export const TOKEN = new RegExp(`(?:\\b|(?<=\\\\n))(?:${TOKEN_SHAPES.map(({ source }) => source).join('|')})`, 'g');

/** The first group is the body. It takes in line breaks, escaped or not, and the signs of a diff. */
export const PRIVATE_KEY =
  /(?<=-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----)[\s\S]{0,200}?([A-Za-z\d+/]{60}(?:[\w+/=\s\\]|-(?!----))*)/g;

const WORD = String.raw`("[^"\n]+"|'[^'\n]+'|[^\s"'\`;|&-][^\s"'\`;|&]*)`;
/** Between two arguments, in a shell line or in a list of strings. */
const GAP = `(?:[ \\t=]{1,8}|["'], ?)`;

function toPasswordFlagPattern(programs: string, flag: string): RegExp {
  return new RegExp(String.raw`\b(?:${programs})\b(?:[^\n|;&]|(?<=\\)\n){0,200}?[ \t"']${flag}${WORD}`, 'g');
}

/** In each, the first group is the password, with its quotes if it has any. */
export const PASSWORD_PLACES = [
  // A password may hold `@`, `/` and `#` unescaped. A port with a path after it is none.
  /:\/\/[^\s/:"'`]{0,100}:(?!\d{1,5}[/?#,])((?:[^\s"`/]|\/(?!\/)){1,200})@(?=[\w[$%{/-])/g,
  /:\/\/(\w{20,200})(?::|:x-oauth-basic)?@/g,
  /:([^\s"'`:]{1,100})@(?:tcp|unix)\(/g,
  /\bjdbc:oracle:\w{1,10}:\w{1,100}\/([^\s"']{1,100})@/g,
  /authorization\\?["'\]]{0,2}[ \t]{0,8}(?:=>|[:=,])?[ \t]{0,8}\\?["'`]?(?:bearer|basic|token|apikey) ([^\s"'`\\]{6,})/gi,
  /\bBearer ((?=[\w.~+/-]{0,40}\d)[\w.~+/=-]{16,})/g,
  /\bcookie["']?: ?["']?([\w.-]{1,60}=[^\s"'=>][^\r\n"']*)/gi,
  /\b(?:identified (?:with \w{1,40} )?by|(?:with|encrypted|login|superuser|user \w{1,60}) password) ('[^'\n]+')/gi,
  // In an ODBC connection string, braces let a password hold a semicolon.
  /\b(?:pwd|password)=(\{[^\s;{}]{0,100};(?:[^}\n]|\}\}){0,100}\})/gi,
  /\b(?:auth ?= ?|BasicAuth|getConnection)\((?:[^,()\n]{1,200}, ?){1,2}("[^"\n]{1,200}"|'[^'\n]{1,200}')\)/g,
  /\bConvertTo-SecureString (?:-String )?("[^"\n]{1,200}"|'[^'\n]{1,200}')/gi,
  /\bvariable "\w{0,60}(?:password|secret|token|api_key)" \{[^{}]{0,400}?\bdefault {0,20}= ("[^"\n]{1,200}")/g,
  /\bclient-key-data: ([\w+/=]{20,})/g,
  new RegExp(String.raw`\becho (?:-n )?(?=[^\n|]{1,200}\|)${WORD}(?= ?\|[^\n|]{1,200} --password-stdin)`, 'g'),
  new RegExp(
    String.raw`\b(?:curl|wget|https?)\s[^|;&]{0,200}?(?<=[\s"'])(?:-[a-zA-Z]{0,5}[uU]|--(?:proxy-)?user|--auth)${GAP}?["']?[^\s:"']{0,100}:${WORD}`,
    'g',
  ),
  toPasswordFlagPattern('mysql[a-z]{0,10}|mariadb[a-z-]{0,10}', '-p(?!["\'][,\\]])'),
  toPasswordFlagPattern('sshpass|mongo[a-z]{0,10}|(?:docker|podman|az|oc|registry) login', `-p(?:${GAP}|(?!["']))`),
  toPasswordFlagPattern('redis-cli|valkey-cli', `-a${GAP}`),
  toPasswordFlagPattern('sqlcmd|bcp|mosquitto_[ps]ub', `-P${GAP}?`),
  toPasswordFlagPattern('ldap[a-z]{3,8}', `-w${GAP}`),
];
