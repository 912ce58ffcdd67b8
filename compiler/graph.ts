// The skills as a whole: their packs, the graph of what follows what, and the recipes through it.
import { z } from 'zod';
import { readTextFile } from '../src/lib/text-file.ts';
import { parseYaml, toYamlError } from '../src/lib/yaml/parse.ts';
import type { SkillLibrary } from './skills.ts';

const recipeSchema = z.strictObject({ name: z.string(), description: z.string(), steps: z.array(z.string()).min(2) });

export function loadRecipes(file: string, { skills }: SkillLibrary): z.infer<typeof recipeSchema>[] {
  const text = readTextFile(file);
  const { recipes } = parseYaml(text, z.strictObject({ recipes: z.array(recipeSchema) }), { file });
  for (const [index, { steps }] of recipes.entries()) {
    let allowed = [...skills.keys()];
    for (const [step, id] of steps.entries()) {
      if (!allowed.includes(id)) {
        const fix = allowed.length > 0 ? `Use one of: ${allowed.join(', ')}.` : 'End the recipe before it.';
        throw toYamlError(text, { file }, ['recipes', index, 'steps', step], `"${id}" cannot come here. ${fix}`);
      }
      allowed = skills.get(id)?.next ?? [];
    }
  }
  return recipes;
}

export function listPacks({ skills }: SkillLibrary): { name: string; skills: string[] }[] {
  const all = [...skills.values()];
  const names = [...new Set(all.map(({ pack }) => pack))].sort();
  return names.map((name) => ({ name, skills: all.filter(({ pack }) => pack === name).map(({ id }) => id) }));
}

export function buildSkillGraph({ skills }: SkillLibrary) {
  const nodes = [...skills.keys()];
  const edges = [...skills.values()].flatMap(({ id, next }) => next.map((to) => ({ from: id, to })));
  // Nodes are numbered, because a skill may be named `end` or `graph`, which are Mermaid's own words.
  const names = new Map(nodes.map((id, index) => [id, `s${index}`]));
  const mermaid = [
    'flowchart LR',
    ...nodes.map((id) => `  ${names.get(id)}["${id}"]`),
    ...edges.map(({ from, to }) => `  ${names.get(from)} --> ${names.get(to)}`),
  ].join('\n');
  return { nodes, edges, mermaid };
}
