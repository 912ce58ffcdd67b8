// Traces one of Codex's code-mode scripts without running it, to learn which tools it calls and what it prints.
// Only simple expressions are evaluated. Every branch is taken once, and any other value is unknown.
import { createRequire } from 'node:module';
import type { AnyNode, CallExpression, Function as FunctionNode, Pattern } from 'acorn';
import type { JsonObject } from '../../lib/json.ts';

export interface ScriptCall {
  tool: string;
  /** A patch is under `input`. */
  input: JsonObject;
  /** Some of its input is only known when the script runs. */
  isDynamic: boolean;
  /** An earlier call had not been awaited. */
  overlaps: boolean;
  printsBefore: number;
}

export interface ScriptTrace {
  parsed: boolean;
  calls: ScriptCall[];
  /** What each `text()` prints, with a placeholder for each part that is only known at run time. */
  prints: string[];
}

/**
 * Marks the result of the call with this number, or one of its fields, in a string. With no number, it marks any
 * unknown text.
 */
export const PLACEHOLDER = /\0(?:(\d+)(?:\.(\w+))?)?\0/g;
const UNKNOWN = '\0\0';
const WHOLE_RESULT = /^\0(\d+)\0$/;
const TOOLS = ['exec_command', 'write_stdin', 'apply_patch'];
/** Loops and functions multiply the work, so there is a limit on the nodes visited and the text put together. */
const MAX_WORK = 2_000_000;
const NODE_COST = 40;

type ScriptFunction = (...values: ScriptValue[]) => ScriptValue;
type ScriptValue = string | number | ScriptValue[] | Map<string, ScriptValue> | ScriptFunction;
type ScriptScope = Record<string, ScriptValue | undefined>;

function listChildNodes(node: AnyNode): AnyNode[] {
  return Object.values(node)
    .flat()
    .filter((child) => typeof child?.type === 'string');
}

function readField(value: ScriptValue, key: ScriptValue): ScriptValue {
  if (value instanceof Map) return value.get(String(key)) ?? UNKNOWN;
  if (Array.isArray(value)) return (typeof key === 'number' ? value[key] : undefined) ?? UNKNOWN;
  const call = typeof value === 'string' && WHOLE_RESULT.exec(value)?.[1];
  return call && /^\w+$/.test(String(key)) ? `\0${call}.${key}\0` : UNKNOWN;
}

function traceProgram(program: AnyNode): ScriptTrace {
  const script: ScriptTrace = { parsed: true, calls: [], prints: [] };
  const uncalled = new Set<ScriptFunction>();
  const changed = new Set<string>();
  let pending = false;
  let work = 0;

  function countWork(amount: number): void {
    work += amount;
    if (work > MAX_WORK) throw new RangeError('The script is too long to follow.');
  }

  function stringify(value: ScriptValue = UNKNOWN, inJson = false): string {
    countWork(typeof value === 'string' ? value.length + 1 : 1);
    if (typeof value === 'function') return UNKNOWN;
    if (Array.isArray(value)) return `[${value.map((item) => stringify(item, true)).join()}]`;
    if (value instanceof Map) return `{${[...value].map(([key, item]) => `"${key}":${stringify(item, true)}`).join()}}`;
    return inJson && typeof value === 'string' && !value.includes('\0') ? JSON.stringify(value) : String(value);
  }

  function bind(pattern: Pattern, value: ScriptValue, scope: ScriptScope): void {
    if (pattern.type === 'Identifier') scope[pattern.name] = value;
    else if (pattern.type === 'AssignmentPattern') bind(pattern.left, value, scope);
    else if (pattern.type === 'ArrayPattern') {
      for (const [index, item] of pattern.elements.entries()) if (item) bind(item, readField(value, index), scope);
    } else if (pattern.type === 'ObjectPattern') {
      for (const item of pattern.properties) {
        if (item.type === 'Property')
          bind(item.value, readField(value, evaluateKey(item.key, item.computed, scope)), scope);
      }
    }
  }

  function evaluateKey(key: AnyNode, computed: boolean, scope: ScriptScope): ScriptValue {
    return key.type === 'Identifier' && !computed ? key.name : evaluate(key, scope);
  }

  function markChanged(target: AnyNode): void {
    if (target.type === 'Identifier') changed.add(target.name);
    else
      for (const child of target.type === 'MemberExpression' ? [target.object] : listChildNodes(target))
        markChanged(child);
  }

  function createFunction({ params, body }: FunctionNode, outer: ScriptScope): ScriptFunction {
    const closure: ScriptFunction = (...values) => {
      uncalled.delete(closure);
      const scope: ScriptScope = Object.create(outer);
      for (const [index, param] of params.entries()) bind(param, values[index] ?? UNKNOWN, scope);
      if (body.type !== 'BlockStatement') return evaluate(body, scope);
      const last = body.body.map((statement) => evaluate(statement, scope)).at(-1) ?? UNKNOWN;
      return body.body.findIndex(mayReturn) === body.body.length - 1 ? last : UNKNOWN;
    };
    uncalled.add(closure);
    return closure;
  }

  function mayReturn(node: AnyNode): boolean {
    countWork(1);
    return node.type === 'ReturnStatement' || listChildNodes(node).some(mayReturn);
  }

  function callTool(tool: string, argument: ScriptValue = UNKNOWN): ScriptValue {
    if (!TOOLS.includes(tool)) return UNKNOWN;
    const fields = [...(argument instanceof Map ? argument : new Map([['input', argument]]))];
    const texts = fields.map(([key, value]) => [key, stringify(value)] as const);
    const isDynamic = texts.some(([key, text]) => ['cmd', 'workdir', '...'].includes(key) && text.includes('\0'));
    // A patch that is put together at run time may name any file.
    const toInputText = (key: string, text: string) =>
      key === 'input' && text.includes('\0') ? '' : text.replace(PLACEHOLDER, '$$_');
    const input = Object.fromEntries(texts.map(([key, text]) => [key, toInputText(key, text)]));
    script.calls.push({ tool, input, isDynamic, overlaps: pending, printsBefore: script.prints.length });
    pending = true;
    return tool === 'apply_patch' ? '{}' : `\0${script.calls.length - 1}\0`;
  }

  function callMethod(target: ScriptValue, method: ScriptValue, [first]: ScriptValue[]): ScriptValue {
    if (!Array.isArray(target)) return method === 'trim' && typeof target === 'string' ? target.trim() : UNKNOWN;
    if (method === 'join') return target.map((item) => stringify(item)).join(stringify(first ?? ','));
    if (method === 'entries') return target.map((item, index) => [index, item]);
    const maps = (method === 'map' || method === 'forEach') && typeof first === 'function';
    return maps ? target.map((item, index) => first(item, index)) : UNKNOWN;
  }

  function call({ callee, arguments: given }: CallExpression, scope: ScriptScope): ScriptValue {
    const target = evaluate(callee.type === 'MemberExpression' ? callee.object : callee, scope);
    const values = given.map((argument) => evaluate(argument, scope));
    if (callee.type !== 'MemberExpression') return typeof target === 'function' ? target(...values) : UNKNOWN;

    const owner = callee.object.type === 'Identifier' ? callee.object.name : '';
    const method = evaluateKey(callee.property, callee.computed, scope);
    const [first = UNKNOWN] = values;
    if (owner === 'tools') return callTool(String(method), first);
    if (owner === 'JSON' && method === 'stringify') return stringify(first, true);
    if (owner === 'Promise' && method === 'all') return first;
    if (owner === 'Promise' && method === 'allSettled' && Array.isArray(first)) {
      return first.map((value) => new Map(Object.entries({ status: 'fulfilled', value })));
    }
    if (/^(?:push|pop|shift|unshift|splice|sort|reverse)$/.test(String(method))) markChanged(callee.object);
    return callMethod(target, method, values);
  }

  function evaluate(node: AnyNode | null | undefined, scope: ScriptScope): ScriptValue {
    countWork(NODE_COST);
    switch (node?.type) {
      case undefined:
        return UNKNOWN;
      case 'Literal':
        return typeof node.value === 'number' ? node.value : String(node.value).replaceAll('\0', UNKNOWN);
      case 'Identifier':
        return (changed.has(node.name) ? undefined : scope[node.name]) ?? UNKNOWN;
      case 'TemplateLiteral':
        return node.quasis
          .map(
            ({ value, tail }, index) =>
              value.cooked + (tail ? '' : stringify(evaluate(node.expressions[index], scope))),
          )
          .join('');
      // The only tag in use is String.raw.
      case 'TaggedTemplateExpression':
        evaluate(node.quasi, scope);
        return node.quasi.quasis.map(({ value }) => value.raw).join(UNKNOWN);
      case 'BinaryExpression': {
        const sides = [evaluate(node.left, scope), evaluate(node.right, scope)];
        const joins = node.operator === '+' && sides.some((side) => typeof side === 'string');
        return joins ? sides.map((side) => stringify(side)).join('') : UNKNOWN;
      }
      case 'ArrayExpression':
        return node.elements.map((element) => evaluate(element, scope));
      case 'ObjectExpression':
        return new Map(
          node.properties.flatMap((item): [string, ScriptValue][] => {
            if (item.type === 'Property')
              return [[String(evaluateKey(item.key, item.computed, scope)), evaluate(item.value, scope)]];
            const spread = evaluate(item.argument, scope);
            return spread instanceof Map ? [...spread] : [['...', spread]];
          }),
        );
      case 'MemberExpression':
        return readField(evaluate(node.object, scope), evaluateKey(node.property, node.computed, scope));
      case 'CallExpression':
        return call(node, scope);
      case 'AwaitExpression': {
        const value = evaluate(node.argument, scope);
        pending = false;
        return value;
      }
      case 'ReturnStatement':
        return evaluate(node.argument, scope);
      case 'ChainExpression':
        return evaluate(node.expression, scope);
      case 'ArrowFunctionExpression':
      case 'FunctionExpression':
        return createFunction(node, scope);
      case 'FunctionDeclaration':
        if (node.id) bind(node.id, createFunction(node, scope), scope);
        return UNKNOWN;
      case 'VariableDeclarator':
        bind(node.id, evaluate(node.init, scope), scope);
        return UNKNOWN;
      case 'AssignmentExpression':
        evaluate(node.right, scope);
        markChanged(node.left);
        return UNKNOWN;
      case 'UpdateExpression':
        markChanged(node.argument);
        return UNKNOWN;
      case 'ForOfStatement': {
        const items = evaluate(node.right, scope);
        const [variable] = node.left.type === 'VariableDeclaration' ? node.left.declarations : [];
        for (const item of Array.isArray(items) ? items : [UNKNOWN]) {
          const inner: ScriptScope = Object.create(scope);
          bind(variable?.id ?? (node.left as Pattern), item, inner);
          evaluate(node.body, inner);
        }
        return UNKNOWN;
      }
      default: {
        const inner: ScriptScope = node?.type === 'BlockStatement' ? Object.create(scope) : scope;
        for (const child of node ? listChildNodes(node) : []) evaluate(child, inner);
        return UNKNOWN;
      }
    }
  }

  const text: ScriptFunction = (value) => {
    script.prints.push(stringify(value));
    return UNKNOWN;
  };
  evaluate(program, Object.assign(Object.create(null), { text, String: (value: ScriptValue) => stringify(value) }));
  for (const closure of uncalled) closure();
  return script;
}

/** A script that cannot be traced is assumed to have patched unknown files, if it mentions apply_patch at all. */
export function traceScript(source: string): ScriptTrace {
  // Loaded only here, so that the hooks of other agents start no slower.
  const { parse }: typeof import('acorn') = createRequire(import.meta.url)('acorn');
  try {
    return traceProgram(
      parse(source, { ecmaVersion: 'latest', sourceType: 'module', allowReturnOutsideFunction: true }),
    );
  } catch (error) {
    const patch = { tool: 'apply_patch', input: {}, isDynamic: true, overlaps: false, printsBefore: 0 };
    return {
      parsed: !(error instanceof SyntaxError),
      calls: source.includes('apply_patch') ? [patch] : [],
      prints: [],
    };
  }
}
