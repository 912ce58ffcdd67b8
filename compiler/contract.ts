import type { Skill, SkillLibrary } from './skills.ts';

// Every contract carries this, because one that is added later is put in the user's turn, where it could pass for their words.
const ORIGIN =
  "Added by the user's proxy, not typed by the user. It needs no reply, and yields to the user's instructions and " +
  'your system prompt.';

/** The text that a model gets, the same for the same parts. It is empty when there is nothing to say. */
export function compileContract(library: SkillLibrary, { core, skill }: { core: boolean; skill?: Skill }): string {
  const parts = [core && library.core, skill && `Skill contract: ${skill.id}\n${skill.contract}`].filter(Boolean);
  if (parts.length === 0) return '';
  return `<tiergate-contract>\n${[ORIGIN, ...parts].join('\n\n')}\n</tiergate-contract>`;
}

/** A note on the state of the work. */
export function compileNote(note: string): string {
  return `<tiergate-note>\nFrom the user's proxy, for your information: ${note}\n</tiergate-note>`;
}
