// Injects contracts into a conversation. What was once sent must never change: Claude binds each thinking block to
// everything before it, and any change also invalidates the prompt cache. So text is only added at the end, and is put
// back in the same place on every later request.

import { type HubRequest, type Message, type TextBlock, toBlocks, toTextBlock } from '../src/core/hub.ts';
import type { Prompt } from '../src/core/prompt.ts';
import { memoize } from '../src/lib/memoize.ts';
import { compileContract, compileNote } from './contract.ts';
import type { Skill, SkillLibrary } from './skills.ts';

/** Text that was added to a conversation. The names of its fields are stored. */
export interface Injection {
  /** The prefix hash of the message that it is appended to. Without one, it is appended to the system prompt. */
  at?: string;
  text: string;
  /** What it holds: the core, a skill's contract, a note on the work. With none, it emulates a request parameter. */
  core?: boolean;
  skill?: string;
  note?: boolean;
}

export interface InjectionRequest {
  /** Absent when this request is to get no contract. Without a skill, the core alone. */
  contract?: { skill?: Skill; note?: string; escalationNote?: string; isHuman: boolean };
  instructions?: string;
}

/** A contract or a note. A request can do without those, but not without an instruction that emulates a parameter. */
export function isAdvice({ core, skill, note }: Injection): boolean {
  return Boolean(core || skill || note);
}

/** What this request adds to what the conversation has already. `at` is the prefix hash of its newest user message. */
export function planInjections(
  library: SkillLibrary,
  earlier: Injection[],
  { contract, instructions }: InjectionRequest,
  { at, isOpening }: { at: string; isOpening: boolean },
): Injection[] {
  const added: Injection[] = [];
  if (contract) {
    const core = !earlier.some((injection) => injection.core);
    const activeSkill = earlier.findLast((injection) => injection.skill)?.skill;
    const skill = contract.skill?.id === activeSkill ? undefined : contract.skill;
    const text = compileContract(library, { core, skill });
    // The system prompt is used only before the first answer. Changing it later would invalidate the cache and the
    // thinking.
    if (text) added.push({ at: isOpening && earlier.length === 0 ? undefined : at, text, core, skill: skill?.id });
    // The note is added on a person's turn. On a later step it is added only when the skill changes.
    if (contract.note && (contract.isHuman || skill)) added.push({ at, text: compileNote(contract.note), note: true });
    if (contract.escalationNote) added.push({ at, text: compileNote(contract.escalationNote), note: true });
  }
  if (instructions) added.push({ at, text: instructions });
  return added;
}

const withText = memoize(
  (message: Message, text: string): Message => ({
    ...message,
    content: [...toBlocks(message.content), toTextBlock(text)],
  }),
);

/** The request with the injections in it. `messageIndexes` finds a message by its prefix hash. */
export function applyInjections(
  request: HubRequest,
  injections: Injection[],
  messageIndexes: ReadonlyMap<string, number>,
): Pick<Prompt, 'hub' | 'contracts'> {
  const hub = { ...request, messages: [...request.messages] };
  const inMessages = new Map<number, string>();
  let inSystem: string | undefined;
  for (const injection of injections) {
    const { at, text } = injection;
    const index = at === undefined ? -1 : (messageIndexes.get(at) ?? -1);
    const message = hub.messages[index];
    if (at === undefined) {
      hub.system = [...(toBlocks(hub.system) as TextBlock[]), toTextBlock(text)];
      inSystem = text;
    } else if (message) {
      hub.messages[index] = withText(message, text);
      if (isAdvice(injection)) inMessages.set(index, [inMessages.get(index), text].filter(Boolean).join('\n\n'));
    }
  }
  const added = new Set(injections.map(({ text }) => text));
  return { hub, contracts: { system: inSystem, messages: inMessages, added } };
}
