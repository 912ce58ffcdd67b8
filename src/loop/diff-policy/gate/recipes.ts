// What a Makefile or a justfile runs for some targets.

const MAX_TEXT = 100_000;
const MAX_EXPANSIONS = 4;
const VARIABLE = /^(?:export |override )?([\w.-]+)\s*([:?+!]{0,2})=\s*(.*)/;
const RULE = /^@?([^\s#:][^#:]*)::?([^#;]*)(?:;(.*))?/;
const GLOBAL_SETTING = /^(export|set|SHELL|MAKEFLAGS|\.(IGNORE|ONESHELL|SHELLFLAGS|DEFAULT_GOAL))\b/;
const INCLUDE = /^-?(include|import) /;
const REFERENCE = /\$[({]([\w.-]+)[)}]|\{\{\s*([\w-]+)\s*\}\}/g;

export interface Recipes {
  /** The rules that the targets reach, and the lines that affect every rule. */
  used: string[];
  commands: string[];
  includes: string[];
}

interface RecipeRule {
  prerequisites: string[];
  commands: string[];
}

/** Expands references to `variables`. Its total output is limited, since nested references can grow exponentially. */
function createExpander(variables: Map<string, string>): (text: string) => string {
  let charsLeft = MAX_TEXT;
  function expand(text: string, depth: number): string {
    return text.slice(0, MAX_TEXT).replace(REFERENCE, (reference, makeName?: string, justName?: string) => {
      const value = variables.get(makeName ?? justName ?? '');
      charsLeft -= value?.length ?? 0;
      return value === undefined || depth > MAX_EXPANSIONS || charsLeft < 0 ? reference : expand(value, depth + 1);
    });
  }
  return (text) => expand(text, 0);
}

function parseRules(source: string) {
  const variables = new Map([['MAKE', 'make']]);
  const expand = createExpander(variables);
  const rules = new Map<string, RecipeRule[]>();
  const globalLines: string[] = [];
  const includes: string[] = [];
  let commands: string[] = [];
  for (const line of source.replaceAll('\\\n', ' ').split('\n')) {
    if (/^\s*(#|$)/.test(line)) continue;
    if (/^\s/.test(line)) commands.push(line.trim());
    else if (GLOBAL_SETTING.test(line)) globalLines.push(line);
    else if (INCLUDE.test(line)) includes.push(...expand(line).replace(/["']/g, '').split(/\s+/).slice(1));

    const [, variable, operator, value = ''] = VARIABLE.exec(line) ?? [];
    const [, names, prerequisites = '', inline] = RULE.exec(line) ?? [];
    if (variable) {
      const earlier = operator === '+' ? `${variables.get(variable) ?? ''} ` : '';
      variables.set(variable, earlier + value.replace(/^(["'])(.*)\1$/, '$2'));
    } else if (names) {
      commands = inline ? [inline.trim()] : [];
      const rule = { prerequisites: prerequisites.match(/\S+/g) ?? [], commands };
      for (const name of expand(names).match(/\S+/g) ?? []) {
        const sameTarget = rules.get(name) ?? [];
        sameTarget.push(rule);
        rules.set(name, sameTarget);
      }
    }
  }
  const defaultTarget = variables.get('.DEFAULT_GOAL') ?? [...rules.keys()].find((name) => !name.startsWith('.')) ?? '';
  return { rules, globalLines, includes, defaultTarget, expand };
}

export function parseRecipes(source: string, targets: string[]): Recipes {
  const { rules, globalLines, includes, defaultTarget, expand } = parseRules(source);
  const recipes: Recipes = { used: globalLines, commands: [], includes };
  // The loop also visits the prerequisites that it adds to the set.
  const reached = new Set(targets.length > 0 ? targets : [defaultTarget]);
  for (const target of reached) {
    for (const rule of rules.get(target) ?? []) {
      const lines = rule.commands.map(expand);
      recipes.used.push([target, ...lines].join('\n'));
      recipes.commands.push(...lines.map((line) => line.replace(/^[@+-]+/, '').replaceAll('$$', '$')));
      for (const name of rule.prerequisites.flatMap((text) => expand(text).split(' '))) reached.add(name);
    }
  }
  return recipes;
}
