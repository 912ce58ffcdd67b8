import type { Tool } from '../core/hub.ts';

/** The hub form of another vendor's hosted web search. `max_uses` bounds its fees, so the budget can hold them. */
export function webSearchTool(allowedDomains?: string[]): Tool {
  const tool = { type: 'web_search_20250305', name: 'web_search', max_uses: 8 };
  return allowedDomains?.length ? Object.assign(tool, { allowed_domains: allowedDomains }) : tool;
}
