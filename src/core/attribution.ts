/**
 * Removes the billing line that Claude Code puts in its system prompt. It differs in each request, so it would defeat
 * another provider's prompt cache.
 */
export function withoutAttribution(text: string): string {
  return text.replace(/^x-anthropic-billing-header:.*\r?\n?/gm, '');
}
