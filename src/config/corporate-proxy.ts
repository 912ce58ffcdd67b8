import type { Config } from '../core/config.ts';
import { type Env, readVariable, type TextSetting } from './variables.ts';

function readInEitherCase(env: Env, name: string): TextSetting | undefined {
  return readVariable(env, name.toLowerCase()) ?? readVariable(env, name);
}

/** As in other tools, the scheme may be left out. */
function toProxyUrl(address: TextSetting | undefined): string {
  if (!address) return '';
  const url = (address.text.includes('://') ? address.text : `http://${address.text}`).replace(/^socks5h:/i, 'socks5:');
  const usable = URL.canParse(url) && /^(https?|socks5?):/i.test(url);
  return usable ? url : address.reject('must be the URL of a proxy, such as http://proxy.example.com:3128.');
}

export function readCorporateProxy(env: Env): Config['corporateProxy'] {
  return {
    httpProxy: toProxyUrl(readInEitherCase(env, 'HTTP_PROXY')),
    httpsProxy: toProxyUrl(readInEitherCase(env, 'HTTPS_PROXY')),
    noProxy: readInEitherCase(env, 'NO_PROXY')?.text ?? '',
  };
}
