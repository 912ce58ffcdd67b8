// What a Makefile or a justfile runs for some targets.

const MAX_TEXT = 100_000;
const MAX_EXPANSIONS = 4;
const VARIABLE = /^(?:export |override )?([\w.-]+)\s*([:?+!]{0,2})=\s*(.*)/;
const RULE = /^@?([^\s#:][^#:]*)::?([^#;]*)(?:;(.*))?/;
const REFERENCE = /\$[({]([\w.-]+)[)}]|\{\{\s*([\w-]+)\s*\}\}/g;

export interface Recipes {
  /** The rules that the targets reach, and the lines that affect every rule. */
  used: string[];
  commands: string[];
  includes: string[];
}

export function parseRecipes(source: string, targets: string[]): Recipes {
  const variables = new Map([['MAKE', 'make']]);
  const rules = new Map<string, { needs: string[]; commands: string[] }[]>();
  const result: Recipes = { used: [], commands: [], includes: [] };
  const expand = (text: string, depth = 0): string =>
    text.slice(0, MAX_TEXT).replace(REFERENCE, (written, make?: string, just?: string) => {
      const value = variables.get(make ?? just ?? '');
      budget -= value?.length ?? 0;
      return value === undefined || depth > MAX_EXPANSIONS || budget < 0 ? written : expand(value, depth + 1);
    });
  let budget = MAX_TEXT;
  let commands: string[] = [];
  for (const line of source.replaceAll('\\\n', ' ').split('\n')) {
    const [, variable, operator, value = ''] = VARIABLE.exec(line) ?? [];
    const [, names, needs = '', inline] = RULE.exec(line) ?? [];
    if (/^\s*(#|$)/.test(line)) continue;
    if (/^\s/.test(line)) commands.push(line.trim());
    else if (/^(export|set|SHELL|MAKEFLAGS|\.(IGNORE|ONESHELL|SHELLFLAGS|DEFAULT_GOAL))\b/.test(line))
      result.used.push(line);
    else if (/^-?(include|import) /.test(line))
      result.includes.push(...expand(line).replace(/["']/g, '').split(/\s+/).slice(1));
    if (variable) {
      const earlier = operator === '+' ? `${variables.get(variable) ?? ''} ` : '';
      variables.set(variable, earlier + value.replace(/^(["'])(.*)\1$/, '$2'));
    } else if (names) {
      commands = inline ? [inline.trim()] : [];
      const rule = { needs: needs.match(/\S+/g) ?? [], commands };
      for (const name of expand(names).match(/\S+/g) ?? []) {
        if (!rules.get(name)?.push(rule)) rules.set(name, [rule]);
      }
    }
  }

  const first = variables.get('.DEFAULT_GOAL') ?? [...rules.keys()].find((name) => !name.startsWith('.')) ?? '';
  const reached = new Set(targets.length > 0 ? targets : [first]);
  for (const target of reached) {
    for (const rule of rules.get(target) ?? []) {
      const lines = rule.commands.map((command) => expand(command));
      result.used.push([target, ...lines].join('\n'));
      result.commands.push(...lines.map((line) => line.replace(/^[@+-]+/, '').replaceAll('$$', '$')));
      for (const need of rule.needs.flatMap((text) => expand(text).split(' '))) reached.add(need);
    }
  }
  return result;
}
