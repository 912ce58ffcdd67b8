// A skill or a subagent may name the very model that is the session's default. Its steps then look like any other, and
// routing would move them, so this notes who has named a model.
import type { Host, SpawnEvent } from './host.ts';

const spawns = new Set<string>();
let hasSkillNamedModel = false;

const isModelName = (value: unknown) => typeof value === 'string' && value !== 'inherit';

/** Claude Code does not show a subagent's definition, so any that it did not ship may name a model. */
export function noteSpawn({ subagentType, description, model, provider }: SpawnEvent): void {
  const key = `${subagentType} ${description}`;
  if (isModelName(model) || provider.plugin !== 'engine') spawns.add(key);
  else spawns.delete(key);
}

export function noteSkill(frontmatter: { model?: unknown }): void {
  hasSkillNamedModel ||= isModelName(frontmatter.model);
}

/** A skill's model lasts for the rest of its turn. */
export function noteTurnEnd(): void {
  hasSkillNamedModel = false;
}

export async function hasNamedModel($: Host, agentId?: string): Promise<boolean> {
  if (!agentId) return hasSkillNamedModel;
  if (spawns.size === 0) return false;
  const agents = await $.agent.list();
  return agents.some(({ id, type, description }) => id === agentId && spawns.has(`${type} ${description}`));
}
