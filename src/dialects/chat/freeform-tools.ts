// Cursor declares a freeform tool on the Chat route as Responses does. It takes the call back as a function's, with the
// raw text as the arguments, and repeats it so in the history.
import { isObject, type JsonObject } from '../../lib/json.ts';
import { memoize } from '../../lib/memoize.ts';
import { describeGrammar, FREE_FORM } from '../responses/tools.ts';

function isFreeformTool(tool: unknown): tool is JsonObject & { name: string } {
  return isObject(tool) && tool.type === 'custom' && typeof tool.name === 'string';
}

export function listFreeformTools({ tools }: JsonObject): string[] {
  return Array.isArray(tools) ? tools.filter(isFreeformTool).map(({ name }) => name) : [];
}

/** Anything of another shape is left for the decoder, which names the field. */
function mapObjects(list: unknown, change: (item: JsonObject) => JsonObject): unknown {
  return Array.isArray(list) ? list.map((item) => (isObject(item) ? change(item) : item)) : list;
}

const toFunctionTool = memoize((tool: JsonObject): JsonObject => {
  if (!isFreeformTool(tool)) return tool;
  const description = [tool.description, describeGrammar(tool.format)].filter(Boolean).join('\n\n');
  return { type: 'function', function: { name: tool.name, description, parameters: FREE_FORM } };
});

/** The body with each call of these tools as the model made it, with its text under `input`. */
export function withFreeformAsFunctions(body: JsonObject, names: string[]): JsonObject {
  const isFreeformCall = (call: unknown): call is JsonObject =>
    isObject(call) && names.includes(String(call.name)) && typeof call.arguments === 'string';
  const wrap = (call: JsonObject) => ({ ...call, arguments: JSON.stringify({ input: call.arguments }) });
  const wrapCalls = (message: JsonObject) => {
    const calls = message.tool_calls;
    if (!Array.isArray(calls) || !calls.some((call) => isObject(call) && isFreeformCall(call.function))) return message;
    const wrapOne = (call: JsonObject) =>
      isFreeformCall(call.function) ? { ...call, function: wrap(call.function) } : call;
    return { ...message, tool_calls: mapObjects(calls, wrapOne) };
  };
  return body.messages
    ? {
        ...body,
        tools: mapObjects(body.tools, (tool) => toFunctionTool(tool)),
        messages: mapObjects(body.messages, wrapCalls),
      }
    : { ...body, input: mapObjects(body.input, (item) => (isFreeformCall(item) ? wrap(item) : item)) };
}
