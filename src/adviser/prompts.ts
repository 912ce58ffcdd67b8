import { readFileSync } from 'node:fs';
import { shippedPath } from '../lib/package.ts';

export function loadPrompt(name: string): string {
  return readFileSync(shippedPath('policies', 'prompts', `${name}.md`), 'utf8').trim();
}

/** Wraps text in an XML-style tag for a prompt, escaping any closing tag inside it. */
export function wrapInTag(tag: string, text: string): string {
  return `<${tag}>\n${text.replace(new RegExp(`<(?=/${tag}\\s*>)`, 'gi'), '&lt;')}\n</${tag}>`;
}
