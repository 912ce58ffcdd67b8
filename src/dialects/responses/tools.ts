// The hub has one flat list of tools that take JSON. Namespaces and free-form tools are folded into that, and back.
import type { Tool } from '../../core/hub.ts';
import { toHubName } from '../../core/responses.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';
import { webSearchTool } from '../search.ts';
import { each, object, optional, string, strings } from '../validate.ts';

/** How the client declared a tool, and so how it expects a call to it. */
export interface ToolDeclaration {
  kind: 'function' | 'custom' | 'tool_search';
  name: string;
  namespace?: string;
}

export interface ToolCollector {
  tools: Tool[];
  /** By the name in the hub form. */
  declared: Map<string, ToolDeclaration>;
  dropped: string[];
  /** The types of the tools that the provider defines. */
  providerTools: string[];
  /** Reads a list of declarations, and returns the hub names of those in it. */
  add(list: unknown, path: string): string[];
}

export const FREE_FORM = {
  type: 'object',
  properties: { input: { type: 'string', description: 'The whole input for this tool, as raw text.' } },
  required: ['input'],
};

export function describeGrammar(format: unknown): string | undefined {
  if (!isObject(format) || typeof format.definition !== 'string') return undefined;
  const syntax = typeof format.syntax === 'string' ? `${format.syntax} ` : '';
  return `The input must follow this ${syntax}grammar:\n${format.definition}`;
}

export function createToolCollector(cannotTranslate: (what: string) => void): ToolCollector {
  const tools: Tool[] = [];
  const declared = new Map<string, ToolDeclaration>();
  const dropped: string[] = [];
  const providerTools: string[] = [];
  let skipsDeferred = false;

  function declare(tool: JsonObject, path: string, kind: ToolDeclaration['kind'], group?: JsonObject): string {
    const name = kind === 'tool_search' ? kind : string(tool.name, `${path}.name`);
    const namespace = group && string(group.name, `${path}.namespace`);
    const flatName = toHubName(name, namespace);
    if (declared.has(flatName)) return flatName;
    const about = [
      group?.description,
      optional(tool.description, `${path}.description`, string),
      describeGrammar(tool.format),
    ];
    declared.set(flatName, { kind, name, namespace });
    tools.push({
      name: flatName,
      description: about.filter((text) => text && typeof text === 'string').join('\n\n') || undefined,
      input_schema: kind === 'custom' ? FREE_FORM : optional(tool.parameters, `${path}.parameters`, object),
      strict: tool.strict === true || undefined,
    });
    return flatName;
  }

  function read(tool: JsonObject, path: string, group?: JsonObject): string[] {
    const type = string(tool.type, `${path}.type`);
    if (type === 'namespace') return each(tool.tools, `${path}.tools`, (inner, at) => read(inner, at, tool)).flat();
    if (tool.defer_loading === true && skipsDeferred) return [];
    if (type === 'function' || type === 'custom') return [declare(tool, path, type, group)];
    if (type === 'tool_search' && tool.execution === 'client') return [declare(tool, path, type)];

    providerTools.push(type);
    if (type.startsWith('web_search') && tool.external_web_access !== false) {
      const filters = optional(tool.filters, `${path}.filters`, object);
      tools.push(webSearchTool(optional(filters?.allowed_domains, `${path}.filters.allowed_domains`, strings)));
    }
    // Agents offer these by default, and work without them. Tool search is not needed, since every tool is loaded.
    else if (/^(web_search|image_generation$|tool_search$)/.test(type)) dropped.push(`tools.${type}`);
    else cannotTranslate(`the hosted tool at \`${path}\``);
    return [];
  }

  function add(list: unknown, path: string): string[] {
    // A deferred tool waits for the client's own search. With none, nothing could load it later.
    const searches = each(list, path, ({ type, execution }) => type === 'tool_search' && execution === 'client');
    skipsDeferred = searches.includes(true);
    return each(list, path, read).flat();
  }

  return { tools, declared, dropped, providerTools, add };
}
