// Codex asks OpenAI to encrypt the messages between its agents. Each agent is routed by itself, and no other provider
// could read such a message, nor could the router. So the request for encryption is taken out of the tools. OpenAI
// reserves their namespace for the unchanged schemas, so they are also offered under another name.
import { isObject, type JsonObject, mapChanged } from '../../lib/json.ts';
import { mapValues } from '../shared/json-schema.ts';

const RESERVED_NAMESPACE = 'collaboration';
const SENT_NAMESPACE = 'agent_collaboration';

function withoutEncryption(tool: unknown): unknown {
  if (!isObject(tool) || !isObject(tool.parameters) || !isObject(tool.parameters.properties)) return tool;
  const properties = mapValues(tool.parameters.properties, (property) =>
    isObject(property) ? { ...property, encrypted: undefined } : property,
  );
  return { ...tool, parameters: { ...tool.parameters, properties } };
}

function adaptTool(tool: unknown): unknown {
  if (!isObject(tool) || tool.type !== 'namespace') return isObject(tool) ? withPlainAgentMessages(tool) : tool;
  const tools = Array.isArray(tool.tools) ? tool.tools.map(withoutEncryption) : tool.tools;
  return { ...tool, name: tool.name === RESERVED_NAMESPACE ? SENT_NAMESPACE : tool.name, tools };
}

/** Adapts anything that lists tools or names a namespace: a body, an item or a tool choice. */
export function withPlainAgentMessages(holder: JsonObject): JsonObject {
  if (holder.namespace === RESERVED_NAMESPACE) return { ...holder, namespace: SENT_NAMESPACE };
  return Array.isArray(holder.tools) ? { ...holder, tools: mapChanged(holder.tools, adaptTool) } : holder;
}

export function toClientNamespace(namespace: string | null | undefined): string | null | undefined {
  return namespace === SENT_NAMESPACE ? RESERVED_NAMESPACE : namespace;
}
