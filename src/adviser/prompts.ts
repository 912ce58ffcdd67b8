import { readFileSync } from 'node:fs';
import { shippedPath } from '../lib/package.ts';

export function loadPrompt(name: string): string {
  return readFileSync(shippedPath('policies', 'prompts', `${name}.md`), 'utf8').trim();
}

/** Text as one element of a prompt, which the text cannot close. */
export function wrapInTag(tag: string, text: string): string {
  return `<${tag}>\n${text.replace(new RegExp(`<(?=/${tag}\\s*>)`, 'gi'), '&lt;')}\n</${tag}>`;
}
